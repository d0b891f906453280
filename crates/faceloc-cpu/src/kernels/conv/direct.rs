//! Any layer, directly: each input value is read where it lies and multiplied by vectors of output
//! channels.

use faceloc_tensor::{Axis, Conv};

use crate::buffer::Buffer;
use crate::kernels::epilogue::Epilogue;
use crate::kernels::interface::{RowKernel, Span};
use crate::kernels::loops::{even_parts, with_constant};
use crate::kernels::product::{Blocks, add_channel, most_rows};
use crate::rows::{InputRows, OutputRows};
use crate::simd::Simd;

pub struct Direct<S: Simd> {
    simd: S,
    blocks: Blocks,
    rows: Axis,
    columns: Axis,
    inputs: usize,
    /// The weights, by block, row, column and input channel.
    weights: Buffer,
    epilogue: Epilogue,
}

impl<S: Simd> Direct<S> {
    pub fn new(simd: S, conv: &Conv) -> Self {
        let blocks = Blocks::new::<S>(conv.outputs());
        let rows = conv.rows;
        let columns = conv.columns;
        let inputs = conv.inputs();
        let shape = (
            blocks.channels / blocks.width,
            rows.kernel,
            columns.kernel,
            inputs,
            blocks.width,
        );
        let weights =
            ndarray::indices(shape)
                .into_iter()
                .map(|(block, row, column, input, output)| {
                    conv.weight(block * blocks.width + output, input, row, column)
                });
        let epilogue = Epilogue::new(conv, blocks.channels);
        Self {
            simd,
            blocks,
            rows,
            columns,
            inputs,
            weights: weights.collect::<Vec<_>>().into(),
            epilogue,
        }
    }

    /// Computes `PIXELS` pixels of a span, from its pixel `first` on, into the row at `to`.
    ///
    /// # Safety
    /// `rows` are the kernel's rows of `input` and hold what those pixels read, `to` has room for
    /// them, and `VECTORS` is that of `blocks`.
    unsafe fn multiply<const VECTORS: usize, const PIXELS: usize>(
        &self,
        input: &InputRows,
        rows: &[*const f32],
        first: usize,
        to: *mut f32,
    ) {
        let simd = self.simd;
        let channels = self.blocks.channels;
        let mut weights = self.weights.as_ptr();
        let step = self.columns.stride * input.pixel_step();
        simd.enable(
            #[inline(always)]
            move || {
                for block in (0..channels).step_by(VECTORS * S::LANES) {
                    // SAFETY: these loops are those that packed the weights; the caller vouches for
                    // the rows.
                    unsafe {
                        let mut bias = [simd.splat(0.0); VECTORS];
                        for (vector, bias) in bias.iter_mut().enumerate() {
                            *bias = self.epilogue.finisher(simd).bias(block + vector * S::LANES);
                        }
                        let mut sums = [bias; PIXELS];
                        for row in rows {
                            for column in 0..self.columns.kernel {
                                let values = row.add(first * step + column * input.pixel_step());
                                for channel in 0..self.inputs {
                                    add_channel(
                                        simd,
                                        &mut sums,
                                        values.add(channel * input.channel_step()),
                                        step,
                                        weights,
                                    );
                                    weights = weights.add(VECTORS * S::LANES);
                                }
                            }
                        }
                        for (pixel, sums) in sums.iter().enumerate() {
                            for (vector, sum) in sums.iter().enumerate() {
                                let at = (first + pixel) * channels + block + vector * S::LANES;
                                self.epilogue
                                    .finisher(simd)
                                    .activate(*sum, block + vector * S::LANES)
                                    .store(to.add(at));
                            }
                        }
                    }
                }
            },
        );
    }
}

impl<S: Simd> RowKernel for Direct<S> {
    fn channels(&self) -> usize {
        self.blocks.channels
    }

    fn run(&self, input: &InputRows, output: &mut OutputRows, span: &Span, _: &mut Buffer) {
        let input_channels = if input.channel_step() == 1 {
            input.pixel_step()
        } else {
            3
        };
        assert!(input_channels >= self.inputs && output.pixel_step() == self.blocks.channels);
        assert_eq!(span.input_columns, self.columns.reads(span.columns.clone()));
        let rows = input.window(span.input_y, self.rows.kernel, &span.input_columns);
        let [to] = output.pointers_mut(span.y, &span.columns);
        for part in even_parts(span.columns.len(), self.blocks.rows) {
            with_constant!(VECTORS = self.blocks.vectors, 3, {
                // SAFETY: both rings were checked to hold the span.
                with_constant!(PIXELS = part.len(), most_rows::<S>(VECTORS), unsafe {
                    self.multiply::<VECTORS, PIXELS>(input, &rows, part.start, to)
                })
            });
        }
    }
}
