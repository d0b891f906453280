//! The layers without weights: pools, and sums of any two maps.

use faceloc_tensor::{Pool, Size};

use super::pictures::{Layer, Operands};
use crate::buffer::Buffer;
use crate::simd::Simd;

pub struct Pooling<S> {
    pub simd: S,
    pub pool: Pool,
    /// The mean of a window, and not its largest value.
    pub mean: bool,
}

impl<S: Simd> Layer for Pooling<S> {
    fn run(
        &self,
        Operands {
            chips,
            input,
            shape,
            output,
            ..
        }: Operands<'_>,
        _: &mut Buffer,
    ) {
        let Self {
            simd,
            pool: Pool { kernel, stride },
            mean,
        } = *self;
        let (start, factor) = if mean {
            (0.0, 1.0 / (kernel * kernel) as f32)
        } else {
            (f32::NEG_INFINITY, 1.0)
        };
        simd.enable(
            #[inline(always)]
            move || {
                for (chip, y, x) in ndarray::indices((chips, shape.size.height, shape.size.width)) {
                    let window = &input.values[input.shape.at(chip, y * stride, x * stride)..];
                    let pixel = &mut output[shape.at(chip, y, x)..];
                    for channel in (0..shape.step).step_by(S::LANES) {
                        let mut result = simd.splat(start);
                        for row in 0..kernel {
                            for column in 0..kernel {
                                let value = simd.read(
                                    &window[row * input.shape.pitch()
                                        + column * shape.step
                                        + channel..],
                                );
                                result = if mean {
                                    result + value
                                } else {
                                    result.max(value)
                                };
                            }
                        }
                        (result * simd.splat(factor)).write(&mut pixel[channel..]);
                    }
                }
            },
        );
    }
}

pub struct Sum<S> {
    pub simd: S,
    pub floor: f32,
}

impl<S: Simd> Layer for Sum<S> {
    fn run(
        &self,
        Operands {
            chips,
            input,
            other,
            shape,
            output,
        }: Operands<'_>,
        _: &mut Buffer,
    ) {
        self.simd.enable(
            #[inline(always)]
            move || {
                for (chip, y, x) in ndarray::indices((chips, shape.size.height, shape.size.width)) {
                    let pixel = &mut output[shape.at(chip, y, x)..][..shape.step];
                    pixel.fill(0.0);
                    for term in std::iter::once(input).chain(other) {
                        let Size { width, height } = term.shape.size;
                        if y < height && x < width {
                            pixel
                                .iter_mut()
                                .zip(term.pixel(chip, y, x))
                                .for_each(|(sum, value)| *sum += value);
                        }
                    }
                    pixel.iter_mut().for_each(|sum| *sum = sum.max(self.floor));
                }
            },
        );
    }
}
