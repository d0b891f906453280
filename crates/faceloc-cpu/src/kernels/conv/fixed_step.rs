//! A dense layer whose taps in a row lie end to end: a 1×1 layer, or the first one on red, green
//! and blue.
//!
//! The distance between pixels is a constant of each copy of the loop, so a tile's values need no
//! address of their own.
// Indexing by constants is what lets the compiler keep the arrays in registers.
#![allow(clippy::needless_range_loop)]

use faceloc_tensor::Conv;

use crate::buffer::Buffer;
use crate::kernels::epilogue::Epilogue;
use crate::kernels::interface::{Kernel, RowKernel, Span};
use crate::kernels::loops::covering;
use crate::kernels::product::add_channel;
use crate::rows::{InputRows, OutputRows};
use crate::simd::Simd;

/// The kernel for a layer whose input has `pixel_step` floats in a pixel, if it has one of the
/// shapes compiled here.
pub fn kernel<S: Simd>(simd: S, conv: &Conv, pixel_step: usize) -> Option<Kernel> {
    match (
        conv.rows.kernel,
        conv.columns.kernel,
        conv.columns.stride,
        conv.inputs(),
        pixel_step,
    ) {
        (3, 3, 2, 3, 3) => Some(with_tile::<S, 3, 9, 6>(simd, conv)),
        (1, 1, 1, 16, 16) => Some(with_tile::<S, 1, 16, 16>(simd, conv)),
        (1, 1, 1, 32, 32) => Some(with_tile::<S, 1, 32, 32>(simd, conv)),
        (1, 1, 1, 64, 64) => Some(with_tile::<S, 1, 64, 64>(simd, conv)),
        _ => None,
    }
}

/// Picks the widest tile of sums that the outputs fill and the registers hold.
fn with_tile<S: Simd, const ROWS: usize, const RUN: usize, const STEP: usize>(
    simd: S,
    conv: &Conv,
) -> Kernel {
    let vectors = conv.outputs().div_ceil(S::LANES);
    if const { S::SUMS >= 24 } && vectors.is_multiple_of(4) {
        FixedStep::<S, ROWS, RUN, STEP, 4, 6>::kernel(simd, conv)
    } else if const { S::SUMS < 12 } {
        FixedStep::<S, ROWS, RUN, STEP, 2, 5>::kernel(simd, conv)
    } else if vectors.is_multiple_of(2) {
        FixedStep::<S, ROWS, RUN, STEP, 2, 6>::kernel(simd, conv)
    } else {
        FixedStep::<S, ROWS, RUN, STEP, 1, 12>::kernel(simd, conv)
    }
}

/// An output reads `RUN` floats in each of `ROWS` rows, and the next one starts `STEP` floats on. A
/// tile is `VECTORS` vectors of channels in `PIXELS` pixels.
struct FixedStep<
    S,
    const ROWS: usize,
    const RUN: usize,
    const STEP: usize,
    const VECTORS: usize,
    const PIXELS: usize,
> {
    simd: S,
    /// The weights, by block of channels, row and place in the run.
    weights: Buffer,
    epilogue: Epilogue,
}

impl<
    S: Simd,
    const ROWS: usize,
    const RUN: usize,
    const STEP: usize,
    const VECTORS: usize,
    const PIXELS: usize,
> FixedStep<S, ROWS, RUN, STEP, VECTORS, PIXELS>
{
    const BLOCK: usize = VECTORS * S::LANES;

    fn kernel(simd: S, conv: &Conv) -> Kernel {
        let channels = conv.outputs().next_multiple_of(Self::BLOCK);
        let inputs = conv.inputs();
        let mut weights = Vec::new();
        for block in 0..channels / Self::BLOCK {
            for (row, at, output) in ndarray::indices((ROWS, RUN, Self::BLOCK)) {
                weights.push(conv.weight(
                    block * Self::BLOCK + output,
                    at % inputs,
                    row,
                    at / inputs,
                ));
            }
        }
        let kernel = Self {
            simd,
            weights: weights.into(),
            epilogue: Epilogue::new(conv, channels),
        };
        Kernel::window(kernel, conv.rows, conv.columns)
    }

    /// Computes `count` pixels, which are at least `N`, in tiles of `N`.
    ///
    /// # Safety
    /// Each of `rows` holds what those pixels read, and `to` has room for them.
    unsafe fn multiply<const N: usize>(
        &self,
        rows: [*const f32; ROWS],
        count: usize,
        to: *mut f32,
    ) {
        let simd = self.simd;
        let channels = self.epilogue.channels();
        let all_weights = self.weights.as_ptr();
        simd.enable(
            #[inline(always)]
            move || {
                let finisher = self.epilogue.finisher(simd);
                for first in covering(count, N) {
                    let mut weights = all_weights;
                    for block in (0..channels).step_by(Self::BLOCK) {
                        // SAFETY: these loops are those that packed the weights; the caller vouches
                        // for the rows.
                        unsafe {
                            let mut sums = [finisher.biases::<VECTORS>(block); N];
                            for row in rows {
                                let values = row.add(first * STEP);
                                for at in 0..RUN {
                                    add_channel(simd, &mut sums, values.add(at), STEP, weights);
                                    weights = weights.add(Self::BLOCK);
                                }
                            }
                            finisher.activate_tile(&mut sums, block);
                            let mut to = to.add(first * channels + block);
                            for pixel in 0..N {
                                for vector in 0..VECTORS {
                                    sums[pixel][vector].store(to.add(vector * S::LANES));
                                }
                                to = to.wrapping_add(channels);
                            }
                        }
                    }
                }
            },
        );
    }
}

impl<
    S: Simd,
    const ROWS: usize,
    const RUN: usize,
    const STEP: usize,
    const VECTORS: usize,
    const PIXELS: usize,
> RowKernel for FixedStep<S, ROWS, RUN, STEP, VECTORS, PIXELS>
{
    fn channels(&self) -> usize {
        self.epilogue.channels()
    }

    fn run(&self, input: &InputRows, output: &mut OutputRows, span: &Span, _: &mut Buffer) {
        let count = span.columns.len();
        assert!(input.channel_step() == 1 && output.pixel_step() == self.channels());
        assert_eq!(
            span.input_columns.len() * input.pixel_step(),
            (count - 1) * STEP + RUN
        );
        let rows = input.pointers::<ROWS>(span.input_y, &span.input_columns);
        let [to] = output.pointers_mut(span.y, self.tile().height, &span.columns);
        // SAFETY: both sets of rows were checked to hold the span.
        unsafe {
            if count >= PIXELS {
                self.multiply::<PIXELS>(rows, count, to)
            } else {
                self.multiply::<1>(rows, count, to)
            }
        }
    }
}
