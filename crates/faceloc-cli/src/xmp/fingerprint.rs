//! Tells whether a region still shows what it showed, or the photo has been replaced.
//!
//! The region is cut into cells, and each bit says whether one cell is brighter than the next. Saving a photo again,
//! scaling it or changing its exposure flips few bits, and another face at the same place flips many.

use image::{Pixel, RgbImage};

use super::area::{Area, Layout};

const ROWS: usize = 16;
const BITS_IN_ROW: usize = u16::BITS as usize;

/// Fingerprints of one picture differ in at most this many of their 256 bits. Halving a photo flips about 15.
/// Two frontal portraits differ in about 107, and the nearest of 4,950 pairs in 45.
const MOST_DIFFERENT_BITS: u32 = 36;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fingerprint([u16; ROWS]);

impl Fingerprint {
    /// The cells lie in the stored image, so turning the photo by its orientation changes nothing.
    pub fn of(area: Area, upright: &RgbImage, layout: Layout) -> Self {
        let corner = |column: usize, row: usize| {
            let shares = [column as f64 / (BITS_IN_ROW + 1) as f64, row as f64 / ROWS as f64];
            layout.upright_point([0, 1].map(|axis| area.middle[axis] + (shares[axis] - 0.5) * area.size[axis]))
        };
        Self(std::array::from_fn(|row| {
            let cell = |column: usize| brightness(upright, corner(column, row), corner(column + 1, row + 1));
            let cells: [f64; BITS_IN_ROW + 1] = std::array::from_fn(cell);
            cells.windows(2).fold(0, |bits, pair| bits << 1 | u16::from(pair[0] > pair[1]))
        }))
    }

    pub fn is_like(self, other: Self) -> bool {
        let different_bits = self.0.iter().zip(other.0).map(|(a, b)| (a ^ b).count_ones());
        different_bits.sum::<u32>() <= MOST_DIFFERENT_BITS
    }

    pub fn to_hex(self) -> String {
        self.0.iter().map(|row| format!("{row:04x}")).collect()
    }

    pub fn from_hex(text: &str) -> Option<Self> {
        let mut rows = [0; ROWS];
        for (index, row) in rows.iter_mut().enumerate() {
            *row = u16::from_str_radix(text.get(4 * index..4 * index + 4)?, 16).ok()?;
        }
        Some(Self(rows))
    }
}

/// The mean of the pixels that the rectangle between two corners touches.
fn brightness(image: &RgbImage, corner: [f64; 2], opposite: [f64; 2]) -> f64 {
    let pixels = |axis: usize, side: u32| {
        let first = (corner[axis].min(opposite[axis]) as u32).min(side - 1);
        let end = (corner[axis].max(opposite[axis]).ceil() as u32).clamp(first + 1, side);
        first..end
    };
    let columns = pixels(0, image.width());
    let rows = pixels(1, image.height());
    let count = columns.len() * rows.len();
    let values = rows.flat_map(|y| columns.clone().map(move |x| u64::from(image[(x, y)].to_luma()[0])));
    values.sum::<u64>() as f64 / count as f64
}
