//! A depthwise 1×1 layer that can give words. Such a layer is a batch normalisation which comes
//! before a padded layer, and so cannot be folded into that.

use faceloc_tensor::Conv;

use crate::bf16::Dot;
use crate::buffer::Buffer;
use crate::kernels::epilogue::Epilogue;
use crate::kernels::interface::{Kernel, RowKernel, Span};
use crate::rows::{InputRows, OutputRows};
use crate::simd::Simd;

pub struct Scale<S, D> {
    simd: S,
    dot: D,
    factors: Buffer,
    epilogue: Epilogue,
}

impl<S: Simd, D: Dot<S>> Scale<S, D> {
    pub fn kernel(dot: D, conv: &Conv) -> Kernel {
        let channels = conv.outputs().next_multiple_of(S::LANES);
        let factors: Vec<f32> = (0..channels).map(|at| conv.weight(at, 0, 0, 0)).collect();
        let kernel = Self {
            simd: dot.simd(),
            dot,
            factors: factors.into(),
            epilogue: Epilogue::new(conv, channels),
        };
        Kernel::window(kernel, conv.rows, conv.columns)
    }
}

impl<S: Simd, D: Dot<S>> RowKernel for Scale<S, D> {
    fn channels(&self) -> usize {
        self.epilogue.channels()
    }

    fn run(&self, input: &InputRows, output: &mut OutputRows, span: &Span, _: &mut Buffer) {
        let Self { simd, dot, .. } = *self;
        let channels = self.channels();
        let gives_words = output.holds_words_of(channels);
        let output_step = output.pixel_step();
        assert!(input.pixel_step() >= channels);
        let row = input.span(span.input_y, span.input_columns.clone());
        let pixels = row.chunks_exact(input.pixel_step());
        let results = output.span_mut(span.y, span.columns.clone());
        let factors = self.factors.as_ptr();
        dot.enable(
            #[inline(always)]
            move || {
                let finisher = self.epilogue.finisher(simd);
                for (pixel, result) in pixels.zip(results.chunks_exact_mut(output_step)) {
                    for channel in (0..channels).step_by(S::LANES) {
                        // SAFETY: the pixel, the result and the layer's own have so many channels.
                        unsafe {
                            let value = simd.load(pixel.as_ptr().add(channel));
                            let factor = simd.load(factors.add(channel));
                            let sum = finisher.bias(channel).plus_product(value, factor);
                            let value = finisher.activate(sum, channel);
                            if gives_words {
                                dot.store_narrowed(value, result.as_mut_ptr().add(channel / 2));
                            } else {
                                value.store(result.as_mut_ptr().add(channel));
                            }
                        }
                    }
                }
            },
        );
    }
}
