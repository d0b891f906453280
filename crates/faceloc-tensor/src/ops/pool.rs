//! The largest value, or the mean, of each window.

use std::fmt;

use ndarray::{Array3, ArrayView2, ArrayView3, s};

use super::axis::Axis;
use crate::size::Size;

/// A square window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pool {
    /// The cells along a side of the window.
    pub kernel: usize,
    /// The input cells from one output to the next.
    pub stride: usize,
    /// The zeros that are added on each side. They count toward a window's mean, and toward its
    /// largest value too.
    pub pad: usize,
}

impl Pool {
    /// Blocks of 2×2.
    pub const HALVING: Self = Self::unpadded(2, 2);

    /// A pool whose windows all lie inside the map.
    pub const fn unpadded(kernel: usize, stride: usize) -> Self {
        Self {
            kernel,
            stride,
            pad: 0,
        }
    }

    /// The geometry along either axis.
    pub fn axis(self) -> Axis {
        Axis {
            kernel: self.kernel,
            stride: self.stride,
            pad: self.pad,
        }
    }

    /// The size of the output for an input of this size.
    pub fn output(self, input: Size) -> Size {
        Size::new(
            self.axis().output(input.width),
            self.axis().output(input.height),
        )
    }

    pub(super) fn max_reference(self, input: ArrayView3<'_, f32>) -> Array3<f32> {
        self.reference(input, |window| {
            window.fold(f32::NEG_INFINITY, |largest, &value| largest.max(value))
        })
    }

    pub(super) fn mean_reference(self, input: ArrayView3<'_, f32>) -> Array3<f32> {
        self.reference(input, |window| window.sum() / window.len() as f32)
    }

    /// `reduce` turns the values of a window into one.
    fn reference(
        self,
        input: ArrayView3<'_, f32>,
        reduce: fn(ArrayView2<'_, f32>) -> f32,
    ) -> Array3<f32> {
        let (channels, height, width) = input.dim();
        let size = self.output(Size::new(width, height));
        let pad = self.pad;
        let mut padded = Array3::zeros((channels, height + 2 * pad, width + 2 * pad));
        padded
            .slice_mut(s![.., pad..pad + height, pad..pad + width])
            .assign(&input);
        let window = |at: usize| at * self.stride..at * self.stride + self.kernel;
        Array3::from_shape_fn((channels, size.height, size.width), |(channel, y, x)| {
            reduce(padded.slice(s![channel, window(y), window(x)]))
        })
    }
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            kernel,
            stride,
            pad,
        } = self;
        write!(f, "{kernel}x{kernel}, stride {stride}")?;
        if *pad > 0 {
            write!(f, ", padding {pad}")?;
        }
        Ok(())
    }
}
