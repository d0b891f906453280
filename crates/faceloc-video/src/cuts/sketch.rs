//! A frame reduced to a few thousand cells, and the patterns in its blocks.

use super::cells::Cells;
use super::grid::{BLOCK_SIDE, HEIGHT, Shift, WIDTH, block_corners};
use crate::error::Result;
use crate::frame_image::FrameImage;

const BLOCK_CELLS: f32 = (BLOCK_SIDE * BLOCK_SIDE) as f32;

/// A block's contrast is the standard deviation of its cells. With less than this it shows only
/// noise.
const LEAST_CONTRAST: f32 = 3.0;

/// More contrast gives a block no more weight, so that a few hard edges do not outweigh a face.
const FULL_CONTRAST: f32 = 16.0;

/// A frame is blank if all its blocks together weigh less than this.
pub const LEAST_WEIGHT: f32 = 3.0 * FULL_CONTRAST;

/// A colour is a frame's background if this share of its cells is within the tolerance of it.
const LEAST_BACKGROUND: f32 = 0.1;
const COLOR_TOLERANCE: u8 = 32;

/// A frame in [`WIDTH`] by [`HEIGHT`] cells, row by row.
#[derive(Clone)]
pub struct Sketch {
    colors: Vec<[u8; 3]>,
    grays: Vec<f32>,
}

/// A block's gray values less their mean.
pub struct Pattern {
    rows: [[f32; BLOCK_SIDE]; BLOCK_SIDE],
    /// The root of the sum of the values' squares.
    norm: f32,
}

impl Sketch {
    pub fn of(image: &FrameImage) -> Result<Self> {
        let Cells { colors, grays } = Cells::of(image)?;
        // Fine detail would not match after a movement by a part of a cell.
        let grays = softened_down(&softened_across(&grays));
        Ok(Self { colors, grays })
    }

    /// The mean gray, from 0 to 255.
    pub fn brightness(&self) -> f32 {
        self.grays.iter().sum::<f32>() / self.grays.len() as f32
    }

    /// Whether the frame has next to no pattern, as in the middle of a fade.
    pub fn is_blank(&self) -> bool {
        let weights = block_corners().map(|corner| self.pattern(corner).weight());
        weights.sum::<f32>() < LEAST_WEIGHT
    }

    pub fn mean_color(&self) -> [u8; 3] {
        std::array::from_fn(|channel| {
            let values = self.colors.iter().map(|color| usize::from(color[channel]));
            (values.sum::<usize>() / self.colors.len()) as u8
        })
    }

    /// Whether a fair part of the frame has about this colour.
    pub fn has_background(&self, background: [u8; 3]) -> bool {
        let is_like = |color: &&[u8; 3]| {
            (0..3).all(|channel| color[channel].abs_diff(background[channel]) <= COLOR_TOLERANCE)
        };
        let count = self.colors.iter().filter(is_like).count();
        count as f32 >= LEAST_BACKGROUND * self.colors.len() as f32
    }

    /// The pattern of a block that lies inside the sketch.
    pub fn pattern(&self, corner: Shift) -> Pattern {
        let mean = self.block_rows(corner).flatten().sum::<f32>() / BLOCK_CELLS;
        let mut rows = [[0.0; BLOCK_SIDE]; BLOCK_SIDE];
        for (row, values) in rows.iter_mut().zip(self.block_rows(corner)) {
            *row = std::array::from_fn(|x| values[x] - mean);
        }
        let squares = rows.as_flattened().iter().map(|value| value * value);
        let norm = squares.sum::<f32>().sqrt();
        Pattern { rows, norm }
    }

    /// How well the block at `corner` matches a pattern, from -1 to 1. A block that is not inside
    /// the sketch gets 0.
    pub fn correlation(&self, pattern: &Pattern, corner: Shift) -> f32 {
        if !corner.is_block_inside() {
            return 0.0;
        }
        // One sum for each column lets the compiler use vector instructions.
        let mut sums = [0.0; BLOCK_SIDE];
        let mut squares = [0.0; BLOCK_SIDE];
        let mut products = [0.0; BLOCK_SIDE];
        for (values, pattern_row) in self.block_rows(corner).zip(&pattern.rows) {
            for x in 0..BLOCK_SIDE {
                sums[x] += values[x];
                squares[x] += values[x] * values[x];
                products[x] += values[x] * pattern_row[x];
            }
        }
        let sum: f32 = sums.iter().sum();
        let sum_of_squares: f32 = squares.iter().sum();
        let product: f32 = products.iter().sum();
        // A flat block's only pattern is its rounding, which a tiny norm would blow up.
        let least_squared_norm = BLOCK_CELLS / 4.0;
        let squared_norm = (sum_of_squares - sum * sum / BLOCK_CELLS).max(least_squared_norm);
        product / (pattern.norm * squared_norm.sqrt())
    }

    fn block_rows(&self, corner: Shift) -> impl Iterator<Item = &[f32]> {
        let start = corner.y as usize * WIDTH + corner.x as usize;
        let rows = self.grays[start..].chunks(WIDTH).take(BLOCK_SIDE);
        rows.map(|row| &row[..BLOCK_SIDE])
    }
}

impl Pattern {
    /// How much the block counts when two frames are compared.
    pub fn weight(&self) -> f32 {
        let contrast = self.norm / BLOCK_SIDE as f32;
        if contrast < LEAST_CONTRAST {
            return 0.0;
        }
        contrast.min(FULL_CONTRAST)
    }
}

fn softened_across(grays: &[f32]) -> Vec<f32> {
    let soften = |at: usize| {
        let x = at % WIDTH;
        let left = if x == 0 { at } else { at - 1 };
        let right = if x == WIDTH - 1 { at } else { at + 1 };
        (grays[left] + 2.0 * grays[at] + grays[right]) / 4.0
    };
    (0..grays.len()).map(soften).collect()
}

fn softened_down(grays: &[f32]) -> Vec<f32> {
    let soften = |at: usize| {
        let y = at / WIDTH;
        let above = if y == 0 { at } else { at - WIDTH };
        let below = if y == HEIGHT - 1 { at } else { at + WIDTH };
        (grays[above] + 2.0 * grays[at] + grays[below]) / 4.0
    };
    (0..grays.len()).map(soften).collect()
}
