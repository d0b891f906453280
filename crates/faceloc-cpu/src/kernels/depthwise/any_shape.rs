//! A depthwise convolution of any shape.

use faceloc_tensor::{Axis, Conv};

use crate::buffer::Buffer;
use crate::kernels::interface::{RowKernel, Span};
use crate::rows::{InputRows, OutputRows};
use crate::simd::{Simd, Vector};

pub struct AnyDepthwise<S> {
    simd: S,
    rows: Axis,
    columns: Axis,
    /// One bias for each channel, in whole vectors.
    bias: Vec<f32>,
    /// The weights, by row, column and channel.
    weights: Vec<f32>,
    floor: f32,
}

impl<S: Simd> AnyDepthwise<S> {
    pub fn new(simd: S, conv: &Conv) -> Self {
        let channels = conv.outputs().next_multiple_of(S::LANES);
        let taps = ndarray::indices((conv.rows.kernel, conv.columns.kernel, channels));
        let weight = |(row, column, channel)| conv.weight(channel, 0, row, column);
        Self {
            simd,
            rows: conv.rows,
            columns: conv.columns,
            bias: conv.padded_bias(channels),
            weights: taps.into_iter().map(weight).collect(),
            floor: conv.floor(),
        }
    }

    /// One vector of channels from `channel` on, for the window whose first pixel starts `first`
    /// floats into each of `rows`. The input has `step` floats in a pixel.
    #[inline(always)]
    fn filter(&self, rows: &[&[f32]], first: usize, step: usize, channel: usize) -> Vector<S> {
        let simd = self.simd;
        let mut sum = simd.read(&self.bias[channel..]);
        let mut tap = channel;
        for row in rows {
            for column in 0..self.columns.kernel {
                let value = simd.read(&row[first + column * step + channel..]);
                sum = sum.plus_product(value, simd.read(&self.weights[tap..]));
                tap += self.bias.len();
            }
        }
        sum.max(simd.splat(self.floor))
    }
}

impl<S: Simd> RowKernel for AnyDepthwise<S> {
    fn channels(&self) -> usize {
        self.bias.len()
    }

    fn run(&self, input: &InputRows, output: &mut OutputRows, span: &Span, _: &mut Buffer) {
        let channels = self.channels();
        let step = input.pixel_step();
        assert!(input.channel_step() == 1 && step >= channels && output.pixel_step() == channels);
        let rows = span.input_rows(input, self.rows.kernel);
        let output = output.span_mut(span.y, span.columns.clone());
        self.simd.enable(
            #[inline(always)]
            || {
                for (x, pixel) in output.chunks_exact_mut(channels).enumerate() {
                    let first = x * self.columns.stride * step;
                    for channel in (0..channels).step_by(S::LANES) {
                        self.filter(&rows, first, step, channel)
                            .write(&mut pixel[channel..]);
                    }
                }
            },
        );
    }
}
