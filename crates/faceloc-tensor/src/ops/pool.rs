//! The largest value, or the mean, of each window.

use ndarray::{Array3, ArrayView2, ArrayView3, s};

use super::Axis;
use crate::Size;

/// A square window with no padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pool {
    /// Cells along a side of the window.
    pub kernel: usize,
    /// Input cells from one output to the next.
    pub stride: usize,
}

impl Pool {
    /// Blocks of 2×2.
    pub const HALVING: Self = Self {
        kernel: 2,
        stride: 2,
    };

    /// The geometry along either axis.
    pub fn axis(self) -> Axis {
        Axis {
            kernel: self.kernel,
            stride: self.stride,
            pad: 0,
        }
    }

    /// The size of the output for an input of this size.
    pub fn output(self, input: Size) -> Size {
        Size::new(
            self.axis().output(input.width),
            self.axis().output(input.height),
        )
    }

    /// `reduce` makes one value of a window's.
    pub(super) fn reference(
        self,
        input: ArrayView3<'_, f32>,
        reduce: fn(ArrayView2<'_, f32>) -> f32,
    ) -> Array3<f32> {
        let (channels, height, width) = input.dim();
        let size = self.output(Size::new(width, height));
        let window = |at: usize| at * self.stride..at * self.stride + self.kernel;
        Array3::from_shape_fn((channels, size.height, size.width), |(channel, y, x)| {
            reduce(input.slice(s![channel, window(y), window(x)]))
        })
    }
}
