//! Any layer that keeps the channels apart: a depthwise convolution or a pool, of any shape.

use faceloc_tensor::{Axis, Conv, Pool, Size};

use super::{Kernel, Span};
use crate::buffer::{Buffer, Rows};
use crate::simd::Simd;

pub struct Window<S> {
    simd: S,
    rows: Axis,
    columns: Axis,
    /// What each channel starts from.
    start: Vec<f32>,
    /// By row, column and channel. A pool has none.
    weights: Option<Vec<f32>>,
    floor: f32,
}

impl<S: Simd> Window<S> {
    pub fn filters(simd: S, conv: &Conv) -> Self {
        let rows = conv.rows;
        let columns = conv.columns;
        let channels = conv.outputs().next_multiple_of(S::LANES);
        let taps = ndarray::indices((rows.kernel, columns.kernel, channels)).into_iter();
        let weights = Some(
            taps.map(|(row, column, channel)| conv.weight(channel, 0, row, column))
                .collect(),
        );
        Self {
            simd,
            rows,
            columns,
            start: conv.padded_bias(channels),
            weights,
            floor: conv.floor(),
        }
    }

    /// `channels` are whole vectors.
    pub fn largest(simd: S, pool: Pool, channels: usize) -> Self {
        let axis = pool.axis();
        let floor = f32::NEG_INFINITY;
        Self {
            simd,
            rows: axis,
            columns: axis,
            start: vec![floor; channels],
            weights: None,
            floor,
        }
    }
}

impl<S: Simd> Kernel for Window<S> {
    fn tile(&self) -> Size {
        Size::new(1, 1)
    }

    fn channels(&self) -> usize {
        self.start.len()
    }

    fn run(&self, input: &Rows, output: &mut Rows, span: &Span, _: &mut Buffer) {
        let simd = self.simd;
        let channels = self.channels();
        let step = input.pixel_step;
        assert!(input.channel_step == 1 && step >= channels && output.pixel_step == channels);
        let row = |tap: usize| input.span(span.input_y + tap as isize, span.input_columns.clone());
        let rows: Vec<&[f32]> = (0..self.rows.kernel).map(row).collect();
        let output = output.span_mut(span.y, span.columns.clone());
        simd.enable(
            #[inline(always)]
            || {
                for (x, pixel) in output.chunks_exact_mut(channels).enumerate() {
                    for channel in (0..channels).step_by(S::LANES) {
                        let mut result = simd.read(&self.start[channel..]);
                        let mut tap = channel;
                        for row in &rows {
                            for column in 0..self.columns.kernel {
                                let value = simd.read(
                                    &row[(x * self.columns.stride + column) * step + channel..],
                                );
                                result = match &self.weights {
                                    Some(weights) => {
                                        result.plus_product(value, simd.read(&weights[tap..]))
                                    }
                                    None => result.max(value),
                                };
                                tap += channels;
                            }
                        }
                        result
                            .max(simd.splat(self.floor))
                            .write(&mut pixel[channel..]);
                    }
                }
            },
        );
    }
}
