//! Tells whether a region still shows what it showed, or the photo has been replaced.
//!
//! The region is cut into cells, and each bit says whether one cell is brighter than the next. Saving a photo again,
//! scaling it or changing its exposure flips few bits, and another face at the same place flips many.

use std::array::from_fn;

use image::{Pixel, RgbImage};

use super::area::{Area, Layout};

const ROWS: usize = 16;
const BITS_IN_ROW: usize = u16::BITS as usize;

/// Fingerprints of one picture differ in at most this many of their 256 bits. Two frontal portraits differ in about 100.
const MOST_DIFFERENT_BITS: u32 = 36;

/// A cell counts as brighter only by more than this share of the cells' standard deviation, so that noise flips no bit.
const LEAST_STEP: f64 = 0.03;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fingerprint([u16; ROWS]);

impl Fingerprint {
    /// The cells lie in the stored image, so turning the photo by its orientation changes nothing.
    pub fn of(area: Area, upright: &RgbImage, layout: Layout) -> Self {
        let corner = |column: usize, row: usize| {
            let shares = [
                column as f64 / (BITS_IN_ROW + 1) as f64,
                row as f64 / ROWS as f64,
            ];
            layout.upright_point(
                [0, 1].map(|axis| area.middle[axis] + (shares[axis] - 0.5) * area.size[axis]),
            )
        };
        let cell = |column: usize, row: usize| {
            brightness(upright, corner(column, row), corner(column + 1, row + 1))
        };
        let cells: [[f64; BITS_IN_ROW + 1]; ROWS] =
            from_fn(|row| from_fn(|column| cell(column, row)));
        let least_step = LEAST_STEP * standard_deviation(cells.as_flattened());
        let bit = |pair: &[f64]| u16::from(pair[0] > pair[1] + least_step);
        Self(cells.map(|row| row.windows(2).fold(0, |bits, pair| bits << 1 | bit(pair))))
    }

    pub fn is_like(self, other: Self) -> bool {
        let different_bits = self
            .0
            .iter()
            .zip(other.0)
            .map(|(a, b)| (a ^ b).count_ones());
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

fn standard_deviation(values: &[f64]) -> f64 {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    (values
        .iter()
        .map(|value| (value - mean).powi(2))
        .sum::<f64>()
        / count)
        .sqrt()
}

/// The mean within the rectangle between two corners. A pixel counts by the share of it that is inside.
fn brightness(image: &RgbImage, corner: [f64; 2], opposite: [f64; 2]) -> f64 {
    let shares = |axis: usize, side: u32| {
        let start = corner[axis].min(opposite[axis]);
        let end = corner[axis].max(opposite[axis]);
        let share = move |pixel: u32| end.min(f64::from(pixel + 1)) - start.max(f64::from(pixel));
        (start as u32..side.min(end.ceil() as u32)).map(move |pixel| (pixel, share(pixel)))
    };
    let mut sum = 0.0;
    let mut area = 0.0;
    for (y, height) in shares(1, image.height()) {
        for (x, width) in shares(0, image.width()) {
            sum += width * height * f64::from(image[(x, y)].to_luma()[0]);
            area += width * height;
        }
    }
    if area > 0.0 { sum / area } else { 0.0 }
}
