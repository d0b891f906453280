//! dlib's `extract_image_chip`: halves the image around a square until the square is nearly a
//! chip's size, and then samples it.

use faceloc_cpu::RgbBuffer;
use faceloc_tensor::{Pixels, Size};

use super::buffer::{black, copy_of};
use super::halve::halve;
use super::sample;
use super::square::{SIDE, Square, Window};
use crate::error::Error;
use crate::similarity::minus;

/// The pixels that dlib keeps around the square, at each size that the image goes through.
const MARGIN: f64 = 2.0;

/// The chip that shows `square`. What lies outside the image is black.
pub fn cut(image: Pixels<'_>, mut square: Square) -> Result<RgbBuffer, Error> {
    let mut chip = black(Size::new(SIDE, SIDE))?;
    let halvings = square.halvings();
    let Window { columns, rows } = square.window(full_size_margin(halvings), image.size());
    if columns.is_empty() || rows.is_empty() {
        return Ok(chip);
    }
    square.centre = minus(square.centre, [columns.start as f64, rows.start as f64]);
    let strip = image.columns(columns);

    // The first halving reads the image in place, which spares a copy at the full size.
    let mut source = if halvings == 0 {
        copy_of(strip, rows)?
    } else {
        square = square.halved();
        halve(strip, rows)?
    };
    for _ in 1..halvings {
        square = square.halved();
        let pixels = source.pixels();
        source = halve(pixels, 0..pixels.size().height)?;
    }
    sample::fill(&mut chip, &source, square.corners());
    Ok(chip)
}

/// All the margins together, in the image's own pixels. This has to be dlib's number: it decides
/// where the window starts, and so which pixels a halving keeps.
fn full_size_margin(halvings: u32) -> f64 {
    let mut margin = MARGIN;
    for _ in 0..halvings {
        margin = 2.0 * margin + MARGIN;
    }
    margin
}
