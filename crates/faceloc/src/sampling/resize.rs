//! Draws an image on a canvas, to the very pixels of OpenCV's bilinear `resize` for 8 bits.
//!
//! That samples the source without smoothing it first. Its weights have 11 bits, and it drops low
//! bits between the pass across and the pass down.

use faceloc_tensor::{Blend, Channels, PixelFormat, Pixels, Resized, Size};

/// The sum of a blend's two weights.
const WHOLE: f32 = 2048.0;

/// The cut that takes an image to another size. Both have at least one pixel.
pub fn between(old: Size, new: Size) -> Resized {
    let column = |x: usize| {
        let (first, fraction) = position(x, old.width, new.width);
        // Beyond the middle of an outer pixel, that pixel has all the weight.
        match usize::try_from(first) {
            Ok(first) if first + 1 < old.width => blend([first, first + 1], fraction),
            Ok(_) if old.width > 1 => blend([old.width - 2, old.width - 1], 1.0),
            _ => blend([0, 1.min(old.width - 1)], 0.0),
        }
    };
    let row = |y: usize| {
        let (first, fraction) = position(y, old.height, new.height);
        let inside = |y: isize| y.clamp(0, old.height as isize - 1) as usize;
        blend([first, first + 1].map(inside), fraction)
    };
    Resized {
        columns: (0..new.width).map(column).collect(),
        rows: (0..new.height).map(row).collect(),
    }
}

/// Draws the result's rows from `first_row` on, at the start of each of the canvas's `rows`.
pub fn draw<'a>(
    image: Pixels<'_>,
    cut: &Resized,
    first_row: usize,
    rows: impl Iterator<Item = &'a mut [u8]>,
) {
    let source = Source::new(image);
    let row_bytes = 3 * cut.columns.len();
    let mut lines = [Line::new(row_bytes), Line::new(row_bytes)];
    let mut spare = Vec::new();
    for (&Blend { sources, weights }, row) in cut.rows[first_row..].iter().zip(rows) {
        if lines[1].source == Some(sources[0]) {
            lines.swap(0, 1);
        }
        for ((line, y), weight) in lines.iter_mut().zip(sources).zip(weights) {
            if weight > 0 && line.source != Some(y) {
                blend_across(
                    source.row(y as usize, &mut spare),
                    &cut.columns,
                    &mut line.values,
                );
                line.source = Some(y);
            }
        }
        let row = &mut row[..row_bytes];
        blend_down(&lines, weights, row);
        source.put_red_first(row);
    }
}

struct Source<'a> {
    image: Pixels<'a>,
    /// The order of the colours, if the rows are read as they are.
    own_order: Option<Channels>,
}

impl<'a> Source<'a> {
    fn new(image: Pixels<'a>) -> Self {
        let own_order = match image.format() {
            PixelFormat::Packed(channels) if channels.bytes == 3 && image.size().width > 1 => {
                Some(channels)
            }
            _ => None,
        };
        Self { image, own_order }
    }

    /// A row of at least two pixels, with three bytes for each.
    fn row<'b>(&'b self, y: usize, spare: &'b mut Vec<u8>) -> &'b [u8] {
        if self.own_order.is_some() {
            return self.image.row(y);
        }
        let bytes = 3 * self.image.size().width;
        spare.resize(bytes + 3, 0);
        self.image.copy_rgb_row(y, &mut spare[..bytes]);
        spare
    }

    /// The colours are put in order last, since the result usually has far fewer pixels.
    fn put_red_first(&self, row: &mut [u8]) {
        match self.own_order {
            None | Some(Channels::RGB) => {}
            Some(Channels { offsets, .. }) => {
                for pixel in row.as_chunks_mut::<3>().0 {
                    *pixel = offsets.map(|offset| pixel[offset]);
                }
            }
        }
    }
}

/// The two sources of a column are neighbours, unless the second has no weight.
fn blend_across(row: &[u8], columns: &[Blend], line: &mut [u16]) {
    for (blended, column) in line.as_chunks_mut::<3>().0.iter_mut().zip(columns) {
        let pair = &row[3 * column.sources[0] as usize..][..6];
        let [left, right] = column.weights.map(u32::from);
        for colour in 0..3 {
            let sum = u32::from(pair[colour]) * left + u32::from(pair[colour + 3]) * right;
            blended[colour] = (sum >> 4) as u16;
        }
    }
}

/// A row of the source that has been blended across.
struct Line {
    source: Option<u32>,
    values: Vec<u16>,
}

impl Line {
    fn new(values: usize) -> Self {
        Self {
            source: None,
            values: vec![0; values],
        }
    }
}

fn blend_down([upper, lower]: &[Line; 2], weights: [u16; 2], row: &mut [u8]) {
    let weighted = |value: u16, weight: u16| ((u32::from(value) * u32::from(weight)) >> 16) as u16;
    for ((byte, &upper), &lower) in row.iter_mut().zip(&upper.values).zip(&lower.values) {
        let quarters = weighted(upper, weights[0]).wrapping_add(weighted(lower, weights[1]));
        *byte = (quarters.wrapping_add(2) >> 2) as u8;
    }
}

/// The source pixel at or before the middle of a new one, and how far that middle is beyond it.
fn position(place: usize, old_side: usize, new_side: usize) -> (isize, f32) {
    // Each rounding here is OpenCV's.
    let step = (new_side as f64 / old_side as f64).recip();
    let middle = ((place as f64 + 0.5) * step - 0.5) as f32;
    (middle.floor() as isize, middle - middle.floor())
}

fn blend(sources: [usize; 2], fraction: f32) -> Blend {
    Blend {
        sources: sources.map(|source| source as u32),
        weights: [1.0 - fraction, fraction].map(|share| (share * WHOLE).round_ties_even() as u16),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::weights::sha256;

    /// A width and a height.
    type Sides = [usize; 2];

    /// Old and new sizes, and the start of the hash of OpenCV's result, as `make_scrfd.py` prints
    /// them.
    const CASES: [(Sides, Sides, &str); 7] = [
        ([200, 100], [100, 50], "d8daf1dd5e63b38e"),
        ([192, 108], [64, 36], "1bf63891f3da7d11"),
        ([333, 217], [128, 83], "ab418fffa55ea879"),
        ([45, 27], [640, 384], "48bc7319caf7fb25"),
        ([64, 48], [64, 48], "f54f08dcedc26157"),
        ([1, 9], [3, 31], "3c078f4a939a7ad5"),
        ([700, 1], [128, 1], "dd2d6ffd7e4fed04"),
    ];

    /// One pattern, with its colours wherever `channels` has them.
    fn pattern(size: Size, channels: Channels) -> Vec<u8> {
        let mut bytes = vec![0; size.area() * channels.bytes];
        for place in 0..3 * size.area() {
            let value = (place * place / 7 + place * 37) as u8;
            bytes[place / 3 * channels.bytes + channels.offsets[place % 3]] = value;
        }
        bytes
    }

    #[test]
    fn each_order_of_colours_gives_opencvs_pixels() {
        let orders = [(3, [0, 1, 2]), (3, [2, 1, 0]), (4, [3, 2, 1])];
        for ([width, height], [new_width, new_height], hash) in CASES {
            for (bytes, offsets) in orders {
                let channels = Channels { bytes, offsets };
                let size = Size::new(width, height);
                let source = pattern(size, channels);
                let source =
                    Pixels::new(&source, size, width * bytes, PixelFormat::Packed(channels))
                        .unwrap();
                let cut = between(size, Size::new(new_width, new_height));
                let mut result = vec![0; 3 * new_width * new_height];
                for (band, rows) in result.chunks_mut(5 * 3 * new_width).enumerate() {
                    draw(source, &cut, 5 * band, rows.chunks_mut(3 * new_width));
                }
                assert_eq!(&sha256(&result)[..16], hash, "{size:?}, {channels:?}");
            }
        }
    }
}
