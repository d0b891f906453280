//! One channel of a photo or of a video's frame.

use std::ops::{Range, RangeFrom};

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
    /// From a value to the end of the image.
    fn rest(&self, x: usize, y: usize) -> RangeFrom<usize> {
        (y * self.size[0] + x) * self.stride..
    }

    /// The sum of some values of a row.
    pub fn sum(&self, y: usize, columns: Range<usize>) -> u64 {
        let rest = &self.values[self.rest(columns.start, y)];
        match self.stride {
            1 => rest[..columns.len()]
                .iter()
                .map(|&value| u32::from(value))
                .sum::<u32>()
                .into(),
            stride => rest
                .iter()
                .step_by(stride)
                .take(columns.len())
                .map(|&value| u64::from(value))
                .sum(),
        }
    }

    /// Puts `values` into a row, from `x` on.
    pub fn write(&mut self, x: usize, y: usize, values: &[u8]) {
        let place = self.rest(x, y);
        let rest = &mut self.values[place];
        match self.stride {
            1 => rest[..values.len()].copy_from_slice(values),
            stride => rest
                .iter_mut()
                .step_by(stride)
                .zip(values)
                .for_each(|(to, &value)| *to = value),
        }
    }
}
