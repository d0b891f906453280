//! One channel of a photo or of a video's frame.

use std::ops::Range;

/// One channel of an image, which may be interleaved with the others or have fewer values than the
/// image has pixels.
#[derive(Debug)]
pub struct Plane<'a> {
    /// The rows, end to end, starting with this channel's first value.
    pub values: &'a mut [u8],
    /// The distance from one of the channel's values to the next: 3 in packed RGB, or else 1.
    pub stride: usize,
    /// The number of the channel's values in a row.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
    /// How many of the image's pixels share a value, along each side: 2 for the colours of 4:2:0.
    pub subsampling: usize,
    /// The channel's value in a pixel of opaque black.
    pub black: u8,
}

impl Plane<'_> {
    /// The rounded mean of the values in a rectangle.
    pub(super) fn mean(&self, columns: Range<usize>, rows: Range<usize>) -> u8 {
        let count = (columns.len() * rows.len()).max(1) as u64;
        let sum: u64 = rows.map(|y| self.sum_in_row(y, columns.clone())).sum();
        ((sum + count / 2) / count) as u8
    }

    /// Puts `values` into the row `y`, from the column `x` on.
    pub(super) fn write(&mut self, x: usize, y: usize, values: &[u8]) {
        let start = self.index_of(x, y);
        let rest = &mut self.values[start..];
        if self.stride == 1 {
            rest[..values.len()].copy_from_slice(values);
            return;
        }
        for (target, &value) in rest.iter_mut().step_by(self.stride).zip(values) {
            *target = value;
        }
    }

    /// Lays `values` over the row `y`, from the column `x` on. Each column has an opacity from 0 to
    /// 1.
    pub(super) fn lay_over(
        &mut self,
        x: usize,
        y: usize,
        values: &[u8],
        opacity: impl Fn(usize) -> f64,
    ) {
        for (column, &value) in (x..).zip(values) {
            let target = &mut self.values[self.index_of(column, y)];
            let change = opacity(column) * (f64::from(value) - f64::from(*target));
            *target = (f64::from(*target) + change).round() as u8;
        }
    }

    fn sum_in_row(&self, y: usize, columns: Range<usize>) -> u64 {
        let rest = &self.values[self.index_of(columns.start, y)..];
        // The compiler turns this case into vector instructions.
        if self.stride == 1 {
            let values = &rest[..columns.len()];
            let sum: u32 = values.iter().map(|&value| u32::from(value)).sum();
            return sum.into();
        }
        let values = rest.iter().step_by(self.stride).take(columns.len());
        values.map(|&value| u64::from(value)).sum()
    }

    fn index_of(&self, x: usize, y: usize) -> usize {
        (y * self.width + x) * self.stride
    }
}
