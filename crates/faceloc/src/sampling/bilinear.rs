//! Bilinear sampling as dlib does it: in f64, rounded down, and black unless all four neighbours
//! are in the image.

use faceloc_cpu::RgbBuffer;
use faceloc_tensor::Halved;

use super::buffer::rows_mut;

/// The numbers 0 to 255 as floats. Looking one up is faster than converting it.
static VALUES: [f64; 256] = {
    let mut values = [0.0; 256];
    let mut byte = 0;
    while byte < 256 {
        values[byte] = byte as f64;
        byte += 1;
    }
    values
};

/// Fills a black chip, of at most 256 pixels on a side, from the last of a cut's halves.
pub fn fill(chip: &mut RgbBuffer, source: &RgbBuffer, cut: &Halved) {
    let Halved {
        origin,
        across,
        down,
        ..
    } = *cut;
    let source = source.pixels();
    let (pixels, _) = source.as_packed_rgb().unwrap_or_default().as_chunks::<3>();
    let width = source.size().width;
    // A place in these ranges has a neighbour to its right and one below it.
    let columns = 0.0..width as f64 - 1.0;
    let rows = 0.0..source.size().height as f64 - 1.0;

    for (chip_row, &row) in rows_mut(chip).zip(&VALUES) {
        for (out, &column) in chip_row.iter_mut().zip(&VALUES) {
            let x = across[0] * column + down[0] * row + origin[0];
            let y = across[1] * column + down[1] * row + origin[1];
            if !(columns.contains(&x) && rows.contains(&y)) {
                continue;
            }
            let left = x as u32;
            let top = y as u32;
            let right_share = x - f64::from(left);
            let lower_share = y - f64::from(top);
            let at = top as usize * width + left as usize;
            let upper = mix_pixels(&pixels[at..][..2], right_share);
            let lower = mix_pixels(&pixels[at + width..][..2], right_share);
            for channel in 0..3 {
                out[channel] = mix(upper[channel], lower[channel], lower_share) as u8;
            }
        }
    }
}

/// Mixes two neighbouring pixels, of which the second has `share`.
fn mix_pixels(pair: &[[u8; 3]], share: f64) -> [f64; 3] {
    let value = |pixel: usize, channel: usize| VALUES[usize::from(pair[pixel][channel])];
    std::array::from_fn(|channel| mix(value(0, channel), value(1, channel), share))
}

fn mix(first: f64, second: f64, share_of_second: f64) -> f64 {
    (1.0 - share_of_second) * first + share_of_second * second
}
