//! A chain of convolutions, as data.

use std::ops::Range;

use ndarray::Array4;

use crate::Size;

/// A convolution's geometry along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// Number of taps.
    pub kernel: usize,
    /// Input cells from one output to the next.
    pub stride: usize,
    /// Zeros added on each side.
    pub pad: usize,
}

impl Axis {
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
}

/// Cross-correlation with zero padding, a bias, and perhaps a ReLU.
#[derive(Clone, Debug)]
pub struct Conv {
    /// Indexed by output channel, input channel, row and column.
    pub weights: Array4<f32>,
    /// One for each output channel.
    pub bias: Vec<f32>,
    /// Vertical geometry.
    pub rows: Axis,
    /// Horizontal geometry.
    pub columns: Axis,
    /// Whether negative results become zero.
    pub relu: bool,
}

impl Conv {
    /// Number of output channels.
    pub fn outputs(&self) -> usize {
        self.weights.dim().0
    }

    /// Number of input channels.
    pub fn inputs(&self) -> usize {
        self.weights.dim().1
    }

    /// A weight, or zero outside the filters, so that kernels can round their blocks up.
    pub fn weight(&self, output: usize, input: usize, row: usize, column: usize) -> f32 {
        self.weights.get([output, input, row, column]).copied().unwrap_or(0.0)
    }

    /// The biases, followed by zeros up to `channels`.
    pub fn padded_bias(&self, channels: usize) -> Vec<f32> {
        (0..channels).map(|channel| self.bias.get(channel).copied().unwrap_or(0.0)).collect()
    }

    /// The least value that the layer gives: the ReLU is a maximum with this.
    pub fn floor(&self) -> f32 {
        if self.relu { 0.0 } else { f32::NEG_INFINITY }
    }

    /// Kernel, stride and padding, if both axes have the same.
    pub fn square(&self) -> Option<(usize, usize, usize)> {
        (self.rows == self.columns).then_some((self.rows.kernel, self.rows.stride, self.rows.pad))
    }

    /// The size of the output for an input of this size.
    pub fn output(&self, input: Size) -> Size {
        Size { width: self.columns.output(input.width), height: self.rows.output(input.height) }
    }
}

/// The layers that turn a canvas into a score map.
#[derive(Clone, Debug)]
pub struct Network {
    /// Red, green and blue enter the canvas as `(value - mean) / 256`.
    pub mean: [f32; 3],
    /// From the input up. There is at least one, and the first has three inputs.
    pub layers: Vec<Conv>,
}

impl Network {
    /// The size of the score map for a canvas. Its area is zero if the canvas is too small.
    pub fn output(&self, canvas: Size) -> Size {
        self.layers.iter().fold(canvas, |size, layer| layer.output(size))
    }

    /// The number of channels in the score map.
    pub fn outputs(&self) -> usize {
        self.layers.last().map_or(0, Conv::outputs)
    }

    /// Multiply-adds of a direct convolution over a canvas, for each layer.
    pub fn multiply_adds(&self, canvas: Size) -> impl Iterator<Item = u64> {
        self.layers.iter().scan(canvas, |size, layer| {
            *size = layer.output(*size);
            Some(size.area() as u64 * layer.weights.len() as u64)
        })
    }
}
