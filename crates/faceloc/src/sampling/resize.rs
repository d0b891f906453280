//! Draws an image on a canvas, to the very pixels of OpenCV's bilinear `resize` for 8 bits.
//!
//! That samples the source without smoothing it first. Its weights have 11 bits, and it drops low
//! bits between the pass across and the pass down.

use faceloc_cpu::Isa;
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
    let width = cut.columns.len();
    if image.size() == Size::new(width, cut.rows.len()) {
        for (y, row) in (first_row..cut.rows.len()).zip(rows) {
            image.copy_rgb_row(y, &mut row[..3 * width]);
        }
        return;
    }
    // The arithmetic is in whole numbers, so every instruction set gives the same bytes.
    Isa::fastest_in_f32().enable(
        #[inline(always)]
        || blend_rows(Source::new(image), cut, first_row, rows),
    );
}

#[inline(always)]
fn blend_rows<'a>(
    source: Source<'_>,
    cut: &Resized,
    first_row: usize,
    rows: impl Iterator<Item = &'a mut [u8]>,
) {
    let width = cut.columns.len();
    let mut across = Across::new(&cut.columns);
    let mut lines = [Line::new(width), Line::new(width)];
    let mut pixels = vec![0; width];
    let mut spare = Vec::new();
    for (&Blend { sources, weights }, row) in cut.rows[first_row..].iter().zip(rows) {
        if lines[1].source == Some(sources[0]) {
            lines.swap(0, 1);
        }
        for ((line, y), weight) in lines.iter_mut().zip(sources).zip(weights) {
            if weight > 0 && line.source != Some(y) {
                across.blend(source.row(y as usize, &mut spare), line);
                line.source = Some(y);
            }
        }
        blend_down(&lines, source.offsets(), weights, &mut pixels);
        for (place, pixel) in row.as_chunks_mut::<3>().0.iter_mut().zip(&pixels) {
            place.copy_from_slice(&pixel.to_le_bytes()[..3]);
        }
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

    /// Where red, green and blue are among the three bytes of a pixel.
    fn offsets(&self) -> [usize; 3] {
        self.own_order.unwrap_or(Channels::RGB).offsets
    }
}

/// Blends rows across. The two sources of a column are neighbours, unless the second has no weight.
/// They are first gathered into one number, so that the arithmetic is made of whole vectors.
struct Across {
    starts: Vec<usize>,
    weights: Vec<[u16; 2]>,
    pairs: Vec<u64>,
}

/// A row of the source that has been blended across.
struct Line {
    source: Option<u32>,
    /// The values of each of a pixel's three bytes.
    planes: [Vec<u16>; 3],
}

impl Across {
    fn new(columns: &[Blend]) -> Self {
        Self {
            starts: columns
                .iter()
                .map(|column| 3 * column.sources[0] as usize)
                .collect(),
            weights: columns.iter().map(|column| column.weights).collect(),
            pairs: vec![0; columns.len()],
        }
    }

    #[inline(always)]
    fn blend(&mut self, row: &[u8], line: &mut Line) {
        for (pair, &start) in self.pairs.iter_mut().zip(&self.starts) {
            *pair = match row.get(start..start + size_of::<u64>()) {
                Some(bytes) => u64::from_le_bytes(bytes.try_into().expect("there are eight")),
                None => last_pair(&row[start..]),
            };
        }
        for (byte, plane) in line.planes.iter_mut().enumerate() {
            for ((value, &pair), &[left, right]) in
                plane.iter_mut().zip(&self.pairs).zip(&self.weights)
            {
                let both = (pair >> (8 * byte)) as u32;
                let sum = (both & 0xff) * u32::from(left) + (both >> 24) * u32::from(right);
                *value = (sum >> 4) as u16;
            }
        }
    }
}

#[cold]
fn last_pair(bytes: &[u8]) -> u64 {
    let mut padded = [0; size_of::<u64>()];
    padded[..6].copy_from_slice(&bytes[..6]);
    u64::from_le_bytes(padded)
}

impl Line {
    fn new(width: usize) -> Self {
        Self {
            source: None,
            planes: [(); 3].map(|()| vec![0; width]),
        }
    }
}

/// Gives each pixel its red, green and blue, from its lowest byte up.
#[inline(always)]
fn blend_down(
    [upper, lower]: &[Line; 2],
    offsets: [usize; 3],
    weights: [u16; 2],
    pixels: &mut [u32],
) {
    let weighted = |value: u16, weight: u16| ((u32::from(value) * u32::from(weight)) >> 16) as u16;
    pixels.fill(0);
    for (colour, offset) in offsets.into_iter().enumerate() {
        let values = upper.planes[offset].iter().zip(&lower.planes[offset]);
        for (pixel, (&upper, &lower)) in pixels.iter_mut().zip(values) {
            let quarters = weighted(upper, weights[0]).wrapping_add(weighted(lower, weights[1]));
            *pixel |= u32::from((quarters.wrapping_add(2) >> 2) as u8) << (8 * colour);
        }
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
