//! Bilinear sampling as OpenCV's `warpAffine` does it: the image is not smoothed first, and it
//! fades to black beyond its edges.

use faceloc_cpu::RgbBuffer;
use faceloc_tensor::{Channels, Pixels, Plane, Warp};

use super::buffer::rows_mut;

const FRACTION_BITS: usize = Warp::FRACTION_BITS;
const WEIGHT_BITS: usize = Warp::WEIGHT_BITS;
const WHOLE_WEIGHT: u64 = 1 << WEIGHT_BITS;

/// Every other byte of two pixels. Each then has 16 bits, which hold it times a weight.
const EVEN_BYTES: u64 = 0x00ff_00ff_00ff;

/// Gives each pixel of `chip` the colour that `image` has at its place.
pub fn fill(chip: &mut RgbBuffer, image: Pixels<'_>, warp: &Warp) {
    let source = Source::new(image);
    for (row, index) in rows_mut(chip).zip(0..) {
        let [mut x, mut y] = [0, 1].map(|axis| warp.origin[axis] + index * warp.down[axis]);
        for pixel in row.iter_mut() {
            *pixel = source.sample(x, y);
            x += warp.across[0];
            y += warp.across[1];
        }
        source.put_in_rgb_order(row);
    }
}

/// An image that is read two pixels at a time. A pair is the six low bytes of a `u64`.
struct Source<'a> {
    image: Pixels<'a>,
    /// Pixels of three bytes are sampled in the order in which they are stored, which is faster.
    triples: Option<(Plane<'a>, Channels)>,
    width: u64,
    height: u64,
}

impl<'a> Source<'a> {
    fn new(image: Pixels<'a>) -> Self {
        Self {
            image,
            triples: image
                .as_packed()
                .filter(|(_, channels)| channels.bytes == 3),
            width: image.size().width as u64,
            height: image.size().height as u64,
        }
    }

    fn put_in_rgb_order(&self, samples: &mut [[u8; 3]]) {
        if let Some((_, channels)) = self.triples
            && channels != Channels::RGB
        {
            for sample in samples {
                *sample = channels.offsets.map(|offset| sample[offset]);
            }
        }
    }

    #[inline(always)]
    fn sample(&self, x: i64, y: i64) -> [u8; 3] {
        // A place before the image becomes a huge number, and so is outside like one after it.
        let left = (x >> FRACTION_BITS) as u64;
        let top = (y >> FRACTION_BITS) as u64;
        let [upper, lower] = match self.pairs_inside(left, top) {
            Some(pairs) => pairs,
            None => self.pairs_anywhere(left, top),
        };
        let weight = |place: i64| (place >> (FRACTION_BITS - WEIGHT_BITS)) as u64 % WHOLE_WEIGHT;

        let lower_weight = weight(y);
        let down = |shift: u32| {
            let bytes = |pair: u64| (pair >> shift) & EVEN_BYTES;
            mix(bytes(upper), bytes(lower), lower_weight)
        };
        let even = down(0);
        let odd = down(8);

        let right_weight = weight(x);
        let across = |left: u64, right: u64| {
            let sum = mix(left & 0xffff, right & 0xffff, right_weight);
            ((sum + WHOLE_WEIGHT * WHOLE_WEIGHT / 2) >> (2 * WEIGHT_BITS)) as u8
        };
        // The left pixel has the bytes 0, 1 and 2 of a pair, and the right one 3, 4 and 5.
        [
            across(even, odd >> 16),
            across(odd, even >> 32),
            across(even >> 16, odd >> 32),
        ]
    }

    /// The pair at a place and the pair below it, if each can be read in one load.
    #[inline(always)]
    fn pairs_inside(&self, left: u64, top: u64) -> Option<[u64; 2]> {
        let is_inside = left < self.width.saturating_sub(1) && top < self.height.saturating_sub(1);
        if !is_inside {
            return None;
        }
        let (Plane { bytes, stride }, _) = self.triples?;
        let load = |at: usize| Some(u64::from_le_bytes(*bytes.get(at..)?.first_chunk()?));
        let at = top as usize * stride + 3 * left as usize;
        Some([load(at)?, load(at + stride)?])
    }

    #[inline(never)]
    fn pairs_anywhere(&self, left: u64, top: u64) -> [u64; 2] {
        let pair = |row| self.pixel(left, row) | (self.pixel(left.wrapping_add(1), row) << 24);
        [pair(top), pair(top.wrapping_add(1))]
    }

    /// One pixel in the three low bytes, which are black outside the image.
    #[inline(always)]
    fn pixel(&self, column: u64, row: u64) -> u64 {
        if column >= self.width || row >= self.height {
            return 0;
        }
        let [first, second, third] = match self.triples {
            Some((Plane { bytes, stride }, _)) => {
                let at = row as usize * stride + 3 * column as usize;
                [bytes[at], bytes[at + 1], bytes[at + 2]]
            }
            None => self.image.pixel(column as usize, row as usize),
        };
        u32::from_le_bytes([first, second, third, 0]).into()
    }
}

#[inline(always)]
fn mix(first: u64, second: u64, weight_of_second: u64) -> u64 {
    first * (WHOLE_WEIGHT - weight_of_second) + second * weight_of_second
}

#[cfg(test)]
mod tests {
    use faceloc_tensor::Size;
    use faceloc_tensor::testing::FORMATS;

    use super::*;
    use crate::similarity::Similarity;

    const SIZE: Size = Size::new(13, 9);
    const CHIP_SIDE: usize = 24;

    /// One colour at a place, by the definition.
    fn exact(image: Pixels<'_>, [x, y]: [f64; 2], channel: usize) -> f64 {
        let mut row = vec![0; 3 * SIZE.width];
        let mut sum = 0.0;
        for row_index in 0..SIZE.height {
            image.copy_rgb_row(row_index, &mut row);
            for (column, pixel) in row.chunks(3).enumerate() {
                let across = (1.0 - (x - column as f64).abs()).max(0.0);
                let down = (1.0 - (y - row_index as f64).abs()).max(0.0);
                sum += across * down * f64::from(pixel[channel]);
            }
        }
        sum
    }

    #[test]
    fn every_layout_is_sampled_by_the_definition_up_to_and_beyond_the_edges() {
        let mut random = fastrand::Rng::with_seed(1);
        let corners = [([0.0, 0.0], [-1.3, -5.1]), ([23.0, 23.0], [12.2, 15.7])];
        let chip_to_image = Similarity::between(corners.into_iter());
        for format in FORMATS {
            let stride = format.plane_size(0, SIZE).width + 5;
            let planes = format.planes() * SIZE.height;
            let noise: Vec<u8> = (0..planes * stride - 5).map(|_| random.u8(..)).collect();
            let image = Pixels::new(&noise, SIZE, stride, format).unwrap();
            let mut chip = RgbBuffer::black(Size::new(CHIP_SIDE, CHIP_SIDE)).unwrap();
            fill(&mut chip, image, &chip_to_image.as_warp());

            for (index, &value) in chip.into_bytes().iter().enumerate() {
                let pixel = [index / 3 % CHIP_SIDE, index / 3 / CHIP_SIDE];
                let place = chip_to_image.apply(pixel.map(|number| number as f64));
                // Rounding each of the two weights, and then the result, costs half a level each.
                let error = f64::from(value) - exact(image, place, index % 3);
                assert!(error.abs() <= 1.5, "{error} at {pixel:?} with {format:?}");
            }
        }
    }
}
