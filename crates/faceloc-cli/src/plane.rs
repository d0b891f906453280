//! One channel of a photo or of a video's frame.

use std::ops::Range;

pub struct Plane<'a> {
    /// Rows that lie end to end, starting with this channel's first value.
    pub values: &'a mut [u8],
    /// From one of its values to the next.
    pub stride: usize,
    /// Its values along a row and a column.
    pub size: [usize; 2],
    /// The image's pixels to a value, along each side.
    pub step: usize,
    /// What it has in opaque black.
    pub black: u8,
}

impl Plane<'_> {
    pub fn row(&mut self, y: usize, columns: Range<usize>) -> impl Iterator<Item = &mut u8> {
        let first = (y * self.size[0] + columns.start) * self.stride;
        self.values[first..].iter_mut().step_by(self.stride).take(columns.len())
    }
}
