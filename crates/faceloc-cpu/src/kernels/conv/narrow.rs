//! A last layer with few outputs. They would leave a vector nearly empty, so the lanes hold input
//! channels instead, and are summed at the end.

use faceloc_tensor::{Activation, Conv, Size};

use crate::buffer::Buffer;
use crate::kernels::interface::{RowKernel, Span};
use crate::kernels::loops::{even_parts, with_constant};
use crate::kernels::product::{add_taps, most_sliding};
use crate::rows::{InputRows, OutputRows};
use crate::simd::{Simd, Vector};

pub const MOST_OUTPUTS: usize = 8;

/// The taps that share their loads.
const TAPS: usize = 3;

pub struct Narrow<S: Simd> {
    simd: S,
    kernel: Size,
    /// The number of vectors that hold the input channels.
    vectors: usize,
    /// The weights, by output, row, group of taps, input vector and tap.
    weights: Buffer,
    bias: Vec<f32>,
    activation: Activation,
}

impl<S: Simd> Narrow<S> {
    pub fn new(simd: S, conv: &Conv) -> Self {
        let kernel = Size::new(conv.columns.kernel, conv.rows.kernel);
        let vectors = conv.inputs().div_ceil(S::LANES);
        let shape = (
            conv.outputs(),
            kernel.height,
            kernel.width.div_ceil(TAPS),
            vectors,
            TAPS,
            S::LANES,
        );
        let weights =
            ndarray::indices(shape)
                .into_iter()
                .map(|(output, row, group, vector, tap, lane)| {
                    conv.weight(output, vector * S::LANES + lane, row, group * TAPS + tap)
                });
        let weights = weights.collect::<Vec<_>>().into();
        Self {
            simd,
            kernel,
            vectors,
            weights,
            bias: conv.bias.clone(),
            activation: conv.activation.clone(),
        }
    }

    /// For each of `PIXELS` pixels from `first` on, the products of one output, which are still
    /// spread over the lanes. The input has `pixel` floats in a pixel.
    ///
    /// # Safety
    /// `rows` are as [`Self::multiply`] needs them, and one output's weights start at `weights`.
    #[inline(always)]
    unsafe fn sums<const PIXELS: usize>(
        &self,
        rows: &[*const f32],
        first: usize,
        pixel: usize,
        mut weights: *const f32,
    ) -> [Vector<S>; PIXELS] {
        let simd = self.simd;
        let mut sums = [simd.splat(0.0); PIXELS];
        for row in rows {
            for column in (0..self.kernel.width).step_by(TAPS) {
                for vector in 0..self.vectors {
                    // SAFETY: these loops are those that packed the weights.
                    unsafe {
                        let values = row.add((first + column) * pixel + vector * S::LANES);
                        add_taps::<S, PIXELS, TAPS>(
                            simd,
                            &mut sums,
                            #[inline(always)]
                            |n| simd.load(values.add(n * pixel)),
                            weights,
                        );
                        weights = weights.add(TAPS * S::LANES);
                    }
                }
            }
        }
        sums
    }

    /// Computes `PIXELS` pixels into `to`, from `first` pixels into each of `rows`.
    ///
    /// # Safety
    /// There is a row for each of the kernel's, and it holds what those pixels read, overhang
    /// included.
    unsafe fn multiply<const PIXELS: usize>(
        &self,
        rows: &[*const f32],
        first: usize,
        pixel: usize,
        to: &mut [f32],
    ) {
        let groups = self.kernel.width.div_ceil(TAPS);
        let weights_per_output = self.kernel.height * groups * self.vectors * TAPS * S::LANES;
        self.simd.enable(
            #[inline(always)]
            move || {
                for (output, bias) in self.bias.iter().enumerate() {
                    // SAFETY: each output has its own part of the weights, and the caller vouches
                    // for the rows.
                    let sums = unsafe {
                        let weights = self.weights.as_ptr().add(output * weights_per_output);
                        self.sums::<PIXELS>(rows, first, pixel, weights)
                    };
                    for (x, sum) in sums.into_iter().enumerate() {
                        to[x * self.bias.len() + output] =
                            self.activation.apply(sum.sum() + bias, output);
                    }
                }
            },
        );
    }
}

impl<S: Simd> RowKernel for Narrow<S> {
    fn channels(&self) -> usize {
        self.bias.len()
    }

    fn overhang(&self) -> usize {
        self.kernel.width.next_multiple_of(TAPS) - self.kernel.width
    }

    fn run(&self, input: &InputRows, output: &mut OutputRows, span: &Span, _: &mut Buffer) {
        assert!(input.pixel_step() >= self.vectors * S::LANES);
        assert_eq!(
            span.input_columns.len() + 1,
            span.columns.len() + self.kernel.width + self.overhang()
        );
        let rows = input.window(span.input_y, self.kernel.height, &span.input_columns);
        let output = output.span_mut(span.y, span.columns.clone());
        for part in even_parts(span.columns.len(), most_sliding::<S>()) {
            let to = &mut output[part.start * self.bias.len()..];
            // SAFETY: `rows` were checked to hold all that the span reads.
            with_constant!(PIXELS = part.len(), most_sliding::<S>(), unsafe {
                self.multiply::<PIXELS>(&rows, part.start, input.pixel_step(), to)
            });
        }
    }
}
