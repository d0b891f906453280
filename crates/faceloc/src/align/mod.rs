//! dlib's face chip: a face turned upright and scaled to the square that the encoder takes, with dlib's own bytes.

mod halve;
mod jitter;
mod sample;
mod template;

use std::ops::Range;

use faceloc_tensor::{Pixels, Size};
pub use jitter::Jitter;

use crate::Error;
use crate::face::Point;
use crate::similarity::{Similarity, minus};

/// A chip's width and height.
pub const SIDE: usize = 150;

/// Packed red, green and blue.
pub struct Picture {
    pub bytes: Vec<u8>,
    size: Size,
}

impl Picture {
    fn black(size: Size) -> Result<Self, Error> {
        let bytes = bytemuck::allocation::try_zeroed_vec(3 * size.area())
            .map_err(|()| Error::no_memory_for(size))?;
        Ok(Self { bytes, size })
    }

    /// A copy of some rows of an image that is at least one pixel wide.
    fn copy(image: Pixels<'_>, rows: Range<usize>) -> Result<Self, Error> {
        let mut copy = Self::black(Size::new(image.size().width, rows.len()))?;
        for (row, y) in copy.bytes.chunks_exact_mut(3 * copy.size.width).zip(rows) {
            image.copy_rgb_row(y, row);
        }
        Ok(copy)
    }

    pub fn pixels(&self) -> Pixels<'_> {
        Pixels::rgb(&self.bytes, self.size).expect("the bytes were made for this size")
    }
}

/// The chip of the face with these 5 or 68 points. What lies outside the image is black.
pub fn chip(image: Pixels<'_>, points: &[[i32; 2]]) -> Result<Picture, Error> {
    let fit = Similarity::between(template::pairs(points).into_iter());
    let centre = fit.apply([SIDE as f64 / 2.0; 2]);
    let side = SIDE as f64 * fit.cos.hypot(fit.sin);
    cut(
        image,
        Square {
            centre,
            reach: (side - 1.0) / 2.0,
            angle: fit.sin.atan2(fit.cos),
        },
    )
}

/// The part of an image that becomes a chip.
#[derive(Clone, Copy)]
struct Square {
    centre: Point,
    /// From the centre to the middle of the outermost pixels, before the turn.
    reach: f64,
    /// In radians.
    angle: f64,
}

impl Square {
    /// Top left, top right, bottom left and bottom right.
    fn corners(self) -> [Point; 4] {
        let [x, y] = self.centre;
        let turn = Similarity::turn(self.centre, self.angle);
        let corners = [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]];
        corners.map(|[right, down]| turn.apply([x + right * self.reach, y + down * self.reach]))
    }

    /// Where dlib takes the square to be in a halved image. Its offsets are not those of the filter, nor equal.
    fn halved(self) -> Self {
        let [x, y] = self.centre;
        Self {
            centre: [x / 2.0 - 1.25, y / 2.0 - 0.75],
            reach: self.reach / 2.0,
            ..self
        }
    }

    /// How often the image is halved before it is sampled: as long as the square stays larger than a chip.
    fn halvings(self) -> u32 {
        let smaller = std::iter::successors(Some(self.halved()), |square| Some(square.halved()));
        smaller
            .take_while(|square| 2.0 * square.reach + 1.0 > SIDE as f64)
            .count() as u32
    }

    /// The columns and rows of an image that lie within `margin` of the upright box around the square.
    fn window(self, margin: f64, image: Size) -> [Range<usize>; 2] {
        let corners = self.corners();
        let along = |axis: usize, len: usize| {
            let places = corners.map(|corner| corner[axis]);
            let first = (places.into_iter().fold(f64::INFINITY, f64::min) - margin).max(0.0);
            let last = (places.into_iter().fold(f64::NEG_INFINITY, f64::max) + margin)
                .min(len as f64 - 1.0);
            if first > last {
                0..0
            } else {
                first.round() as usize..last.round() as usize + 1
            }
        };
        [along(0, image.width), along(1, image.height)]
    }
}

fn cut(image: Pixels<'_>, mut square: Square) -> Result<Picture, Error> {
    let mut chip = Picture::black(Size::new(SIDE, SIDE))?;
    let halvings = square.halvings();
    // The margin is 2 pixels at each level. It decides where the window starts, and so which pixels a halving keeps.
    let margin = (0..halvings).fold(2.0, |margin, _| 2.0 * margin + 2.0);
    let [columns, rows] = square.window(margin, image.size());
    if columns.is_empty() || rows.is_empty() {
        return Ok(chip);
    }
    square.centre = minus(square.centre, [columns.start as f64, rows.start as f64]);

    let window = image.columns(columns);
    let mut level = if halvings == 0 {
        Picture::copy(window, rows)?
    } else {
        halve::halve(window, rows)?
    };
    for _ in 1..halvings {
        level = halve::halve(level.pixels(), 0..level.size.height)?;
    }
    let square = (0..halvings).fold(square, |square, _| square.halved());
    sample::fill(&mut chip, &level, square.corners());
    Ok(chip)
}
