//! The geometry of a sketch: its size, its blocks, and shifts within it.

use std::ops::{Add, Neg};

/// The size of every sketch, in cells, whatever the frame's shape is.
pub const WIDTH: usize = 96;
pub const HEIGHT: usize = 64;

/// The side of the square blocks that are compared, in cells.
pub const BLOCK_SIDE: usize = 8;

/// A shift to the right and downward, in cells. A block is named by the shift from the sketch's top
/// left corner to its own.
#[derive(Clone, Copy, PartialEq)]
pub struct Shift {
    pub x: isize,
    pub y: isize,
}

impl Shift {
    pub const NONE: Self = Self { x: 0, y: 0 };

    /// Whether a block with its corner here lies wholly inside the sketch.
    pub fn is_block_inside(self) -> bool {
        let last_x = (WIDTH - BLOCK_SIDE) as isize;
        let last_y = (HEIGHT - BLOCK_SIDE) as isize;
        (0..=last_x).contains(&self.x) && (0..=last_y).contains(&self.y)
    }

    /// The shifts that differ from this one by at most `reach` along each axis.
    pub fn neighbours(self, reach: isize) -> impl Iterator<Item = Self> {
        let farthest = Self { x: reach, y: reach };
        shifts_up_to(farthest, 1).map(move |shift| self + shift)
    }
}

impl Add for Shift {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            x: self.x + other.x,
            y: self.y + other.y,
        }
    }
}

impl Neg for Shift {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            x: -self.x,
            y: -self.y,
        }
    }
}

/// The corners of the blocks that tile a sketch, row by row.
pub fn block_corners() -> impl Iterator<Item = Shift> {
    let starts = |side: usize| (0..side as isize).step_by(BLOCK_SIDE);
    starts(HEIGHT).flat_map(move |y| starts(WIDTH).map(move |x| Shift { x, y }))
}

/// The shifts from `-farthest` to `farthest`, `step` apart, row by row.
pub fn shifts_up_to(farthest: Shift, step: usize) -> impl Iterator<Item = Shift> {
    let steps = move |reach: isize| (-reach..=reach).step_by(step);
    steps(farthest.y).flat_map(move |y| steps(farthest.x).map(move |x| Shift { x, y }))
}
