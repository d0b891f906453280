//! Tells whether a region still shows what it showed, or the photo has been replaced.
//!
//! The region is cut into cells, and each bit says whether one cell is brighter than the next.
//! Saving a photo again, scaling it or changing its exposure flips few bits. Another face at the
//! same place flips many.

use std::array::from_fn;

use faceloc::Rect;
use image::{Pixel, RgbImage};

use super::area::{Area, PhotoGeometry};

const ROWS: usize = 16;

/// A row has one cell more than it has bits.
const COLUMNS: usize = u16::BITS as usize + 1;

const HEX_DIGITS_IN_ROW: usize = 4;

/// Fingerprints of one picture differ in at most this many of their 256 bits. Those of two frontal
/// portraits differ in about 100.
const MOST_DIFFERENT_BITS: u32 = 36;

/// A cell counts as brighter only by more than this share of the cells' standard deviation, so that
/// noise flips no bit.
const LEAST_STEP: f64 = 0.03;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fingerprint([u16; ROWS]);

impl Fingerprint {
    /// The cells are laid out in the stored image, so giving the photo another orientation changes
    /// nothing.
    pub fn of(area: Area, upright: &RgbImage, geometry: PhotoGeometry) -> Self {
        let brightness = |column: usize, row: usize| {
            let cell = geometry.upright_box(area.box_at(cell_offsets(column, row)));
            mean_brightness(upright, cell)
        };
        let cells: [[f64; COLUMNS]; ROWS] =
            from_fn(|row| from_fn(|column| brightness(column, row)));
        let least_step = LEAST_STEP * standard_deviation(cells.as_flattened());
        Self(cells.map(|row| bits_of_row(&row, least_step)))
    }

    pub fn is_like(self, other: Self) -> bool {
        let different_bits = |row: usize| (self.0[row] ^ other.0[row]).count_ones();
        (0..ROWS).map(different_bits).sum::<u32>() <= MOST_DIFFERENT_BITS
    }

    pub fn to_hex(self) -> String {
        self.0.iter().map(|row| format!("{row:04x}")).collect()
    }

    pub fn from_hex(mut text: &str) -> Option<Self> {
        let mut rows = [0; ROWS];
        for row in &mut rows {
            let (digits, rest) = text.split_at_checked(HEX_DIGITS_IN_ROW)?;
            *row = u16::from_str_radix(digits, 16).ok()?;
            text = rest;
        }
        Some(Self(rows))
    }
}

/// A cell's edges, counted from the region's middle in the region's widths and heights.
fn cell_offsets(column: usize, row: usize) -> Rect<f64> {
    let cell = Rect {
        left: column,
        top: row,
        right: column + 1,
        bottom: row + 1,
    };
    cell.map_axes(
        |x| x as f64 / COLUMNS as f64 - 0.5,
        |y| y as f64 / ROWS as f64 - 0.5,
    )
}

/// The highest bit is that of the first two cells.
fn bits_of_row(cells: &[f64], least_step: f64) -> u16 {
    let mut bits = 0;
    for pair in cells.windows(2) {
        let is_brighter = pair[0] > pair[1] + least_step;
        bits = (bits << 1) | u16::from(is_brighter);
    }
    bits
}

fn standard_deviation(values: &[f64]) -> f64 {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares = values.iter().map(|value| (value - mean).powi(2));
    (squares.sum::<f64>() / count).sqrt()
}

/// The mean within a box, in which a pixel counts by the share of it that is inside.
fn mean_brightness(image: &RgbImage, cell: Rect<f64>) -> f64 {
    let mut sum = 0.0;
    let mut total_share = 0.0;
    for (y, height) in covered_pixels(cell.top, cell.bottom, image.height()) {
        for (x, width) in covered_pixels(cell.left, cell.right, image.width()) {
            let share = width * height;
            sum += share * f64::from(image[(x, y)].to_luma()[0]);
            total_share += share;
        }
    }
    if total_share > 0.0 {
        sum / total_share
    } else {
        0.0
    }
}

/// The pixels from `start` to `end` along a side, each with the share of it that lies between them.
fn covered_pixels(start: f64, end: f64, side: u32) -> impl Iterator<Item = (u32, f64)> {
    let pixels = start as u32..side.min(end.ceil() as u32);
    pixels.map(move |pixel| {
        let share = end.min(f64::from(pixel + 1)) - start.max(f64::from(pixel));
        (pixel, share)
    })
}

#[cfg(test)]
mod tests {
    use image::{Rgb, imageops};

    use super::*;

    const MIDDLE: Area = Area {
        middle_x: 0.5,
        middle_y: 0.5,
        width: 0.8,
        height: 0.8,
    };

    fn waves() -> RgbImage {
        RgbImage::from_fn(120, 80, |x, y| {
            let wave = (f64::from(x) / 5.0 + f64::from(y * y) / 300.0).sin();
            Rgb([(120.0 + 80.0 * wave) as u8; 3])
        })
    }

    fn fingerprint(image: &RgbImage, orientation: u8) -> Fingerprint {
        let geometry = PhotoGeometry {
            upright_size: [image.width(), image.height()],
            orientation,
        };
        Fingerprint::of(MIDDLE, image, geometry)
    }

    #[test]
    fn a_fingerprint_outlasts_edits_but_not_another_picture() {
        let original = fingerprint(&waves(), 1);
        let scaled = imageops::resize(&waves(), 90, 60, imageops::Triangle);
        assert!(original.is_like(fingerprint(&imageops::brighten(&scaled, 30), 1)));
        assert!(original.is_like(fingerprint(&imageops::rotate90(&waves()), 6)));
        assert!(!original.is_like(fingerprint(&imageops::flip_vertical(&waves()), 1)));
    }

    #[test]
    fn a_fingerprint_is_read_back_only_from_its_whole_text() {
        let original = fingerprint(&waves(), 1);
        assert_eq!(Fingerprint::from_hex(&original.to_hex()), Some(original));
        assert_eq!(Fingerprint::from_hex(&original.to_hex()[1..]), None);
    }
}
