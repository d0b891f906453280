//! How a window slides along one axis of a map.

use std::ops::Range;

/// A convolution's or a pool's geometry along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The number of taps, which is the side of the window.
    pub kernel: usize,
    /// The input cells from one output to the next.
    pub stride: usize,
    /// The zeros that are added on each side.
    pub pad: usize,
}

impl Axis {
    /// Takes the number of taps, the stride and the padding.
    pub const fn new(kernel: usize, stride: usize, pad: usize) -> Self {
        Self {
            kernel,
            stride,
            pad,
        }
    }

    /// Fails unless the window moves, and always touches the input. Kernels rely on both.
    pub(super) fn check(self) -> Result<(), String> {
        let Self {
            kernel,
            stride,
            pad,
        } = self;
        if stride == 0 || pad >= kernel {
            return Err(format!(
                "a window of {kernel} cells cannot have a stride of {stride} and a padding of {pad}"
            ));
        }
        Ok(())
    }

    /// The number of outputs for `input` cells: none if the kernel does not fit.
    pub fn output(self, input: usize) -> usize {
        match (input + 2 * self.pad).checked_sub(self.kernel) {
            Some(room) if input > 0 => room / self.stride + 1,
            _ => 0,
        }
    }

    /// The input cells that `outputs` read. Those outside the input are padding.
    pub fn reads(self, outputs: Range<isize>) -> Range<isize> {
        let first = |output: isize| output * self.stride as isize - self.pad as isize;
        first(outputs.start)..first(outputs.end - 1) + self.kernel as isize
    }

    /// The input cell in the middle of what `output` reads.
    pub fn center(self, output: i64) -> i64 {
        output * self.stride as i64 - self.pad as i64 + self.kernel as i64 / 2
    }

    /// The taps of `output` that lie inside an input of `len` cells, each with its cell.
    pub(super) fn taps(self, output: usize, len: usize) -> impl Iterator<Item = (usize, usize)> {
        (0..self.kernel).filter_map(move |tap| {
            let cell = (output * self.stride + tap).checked_sub(self.pad)?;
            (cell < len).then_some((tap, cell))
        })
    }
}
