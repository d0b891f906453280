//! The largest value, or the mean, of each window.

use faceloc_tensor::Pool;

use super::interface::{Kernel, RowKernel, Span};
use super::site::Site;
use crate::buffer::Buffer;
use crate::rows::{InputRows, OutputRows, RowLayout};
use crate::simd::{Simd, Vector};

pub fn largest<S: Simd>(simd: S, pool: Pool, site: &Site<'_>) -> Kernel {
    Pooling::<S, false>::kernel(simd, pool, site)
}

pub fn mean<S: Simd>(simd: S, pool: Pool, site: &Site<'_>) -> Kernel {
    Pooling::<S, true>::kernel(simd, pool, site)
}

struct Pooling<S, const MEAN: bool> {
    simd: S,
    pool: Pool,
    /// The floats in a pixel of both maps, which are whole vectors.
    step: usize,
}

impl<S: Simd, const MEAN: bool> Pooling<S, MEAN> {
    fn kernel(simd: S, pool: Pool, site: &Site<'_>) -> Kernel {
        let RowLayout::Interleaved(step) = site.input else {
            unreachable!("only a dense convolution is given the canvas itself");
        };
        Kernel::window(Self { simd, pool, step }, pool.axis(), pool.axis())
    }

    /// One vector of the result, for the window that starts `first` floats into each of `rows`.
    #[inline(always)]
    fn reduce(&self, rows: &[&[f32]], first: usize) -> Vector<S> {
        let simd = self.simd;
        let side = self.pool.kernel;
        let mut result = simd.splat(if MEAN { 0.0 } else { f32::NEG_INFINITY });
        for row in rows {
            for column in 0..side {
                let value = simd.read(&row[first + column * self.step..]);
                result = if MEAN {
                    result + value
                } else {
                    result.max(value)
                };
            }
        }
        if MEAN {
            result * simd.splat(1.0 / (side * side) as f32)
        } else {
            result
        }
    }
}

impl<S: Simd, const MEAN: bool> RowKernel for Pooling<S, MEAN> {
    fn channels(&self) -> usize {
        self.step
    }

    fn run(&self, input: &InputRows, output: &mut OutputRows, span: &Span, _: &mut Buffer) {
        let step = self.step;
        assert!(input.pixel_step() == step && output.pixel_step() == step);
        let rows = span.input_rows(input, self.pool.kernel);
        let output = output.span_mut(span.y, span.columns.clone());
        self.simd.enable(
            #[inline(always)]
            || {
                for (x, pixel) in output.chunks_exact_mut(step).enumerate() {
                    let first = x * self.pool.stride * step;
                    for channel in (0..step).step_by(S::LANES) {
                        self.reduce(&rows, first + channel)
                            .write(&mut pixel[channel..]);
                    }
                }
            },
        );
    }
}
