//! The first layer: 5×5 at stride 2, on the canvas's three planes.
//!
//! With only three input channels a transform along the rows would cost what it saves. The
//! transform down the columns is cheap, since it runs along whole planes, and halves the products.

use faceloc_tensor::{Conv, Size};

use super::transform::{self, MOST_INPUTS, POINTS, phases};
use crate::buffer::{Buffer, pitch};
use crate::kernels::epilogue::Epilogue;
use crate::kernels::interface::{RowKernel, Span};
use crate::kernels::loops::{even_parts, with_constant};
use crate::kernels::product::{add_taps, most_sliding};
use crate::rows::{InputRows, OutputRows};
use crate::simd::Simd;

const TILE_ROWS: usize = 6;

/// The output pixels whose transformed input is made at a time.
const CHUNK: usize = 120;

/// The taps of a row as they are used: those on even pixels, then those on odd ones.
const TAP_ORDER: [usize; 5] = [0, 2, 4, 1, 3];

pub struct Stem<S: Simd> {
    simd: S,
    /// The weights, by output vector, point, phase, input channel and tap.
    weights: Buffer,
    epilogue: Epilogue,
}

impl<S: Simd> Stem<S> {
    pub fn new(simd: S, conv: &Conv) -> Self {
        let channels = conv.outputs().next_multiple_of(S::LANES);
        let mut weights = Vec::new();
        for first in (0..channels).step_by(S::LANES) {
            for line in 0..MOST_INPUTS {
                let factors = transform::phase_factors(5, 2, line % 2, line / 2);
                for (input, column) in
                    (0..3).flat_map(|input| TAP_ORDER.map(|column| (input, column)))
                {
                    let weight = |output| transformed_column(conv, &factors, output, input, column);
                    weights.extend((first..first + S::LANES).map(weight));
                }
            }
        }
        Self {
            simd,
            weights: weights.into(),
            epilogue: Epilogue::new(conv, channels),
        }
    }

    /// Writes the products of `PIXELS` pixels, by point, pixel and channel.
    ///
    /// # Safety
    /// 45 planes, `plane` floats apart, hold `2 * PIXELS + 3` floats from `lines` on, and `to` has
    /// room.
    unsafe fn multiply<const PIXELS: usize>(&self, lines: *const f32, plane: usize, to: *mut f32) {
        let simd = self.simd;
        let channels = self.channels();
        simd.enable(
            #[inline(always)]
            move || {
                let mut weights = self.weights.as_ptr();
                for first in (0..channels).step_by(S::LANES) {
                    let mut values = lines;
                    for point in 0..POINTS {
                        let mut sums = [simd.splat(0.0); PIXELS];
                        // SAFETY: these loops are those that packed the weights, and visit each
                        // plane once.
                        unsafe {
                            for _ in 0..phases(point, 2) * 3 {
                                add_taps::<S, PIXELS, 3>(
                                    simd,
                                    &mut sums,
                                    #[inline(always)]
                                    |n| simd.splat(*values.add(2 * n)),
                                    weights,
                                );
                                add_taps::<S, PIXELS, 2>(
                                    simd,
                                    &mut sums,
                                    #[inline(always)]
                                    |n| simd.splat(*values.add(2 * n + 1)),
                                    weights.add(3 * S::LANES),
                                );
                                values = values.wrapping_add(plane);
                                weights = weights.add(5 * S::LANES);
                            }
                            for (pixel, sum) in sums.iter().enumerate() {
                                sum.store(to.add((point * PIXELS + pixel) * channels + first));
                            }
                        }
                    }
                }
            },
        );
    }
}

impl<S: Simd> RowKernel for Stem<S> {
    fn tile(&self) -> Size {
        Size::new(1, TILE_ROWS)
    }

    fn channels(&self) -> usize {
        self.epilogue.channels()
    }

    fn run(&self, input: &InputRows, output: &mut OutputRows, span: &Span, scratch: &mut Buffer) {
        let channels = self.channels();
        let group = most_sliding::<S>();
        let plane = pitch(2 * CHUNK + 3);
        assert!(input.pixel_step() == 1 && output.pixel_step() == channels);
        assert_eq!(span.input_columns.len(), 2 * span.columns.len() + 3);
        let input_rows = input.pointers::<MOST_INPUTS>(span.input_y, &span.input_columns);
        let output_rows =
            output.pointers_mut::<TILE_ROWS>(span.y, self.tile().height, &span.columns);
        let [lines, products] = scratch.parts([MOST_INPUTS * 3 * plane, POINTS * group * channels]);

        for first in (0..span.columns.len()).step_by(CHUNK) {
            let pixels = CHUNK.min(span.columns.len() - first);
            // SAFETY: the rows were checked to hold the span, and planar ones have room for a last
            // vector to run over; the scratch holds `CHUNK` pixels of input and `group` pixels of
            // products.
            unsafe {
                for channel in 0..3 {
                    let rows =
                        input_rows.map(|row| row.add(channel * input.channel_step() + 2 * first));
                    transform::down::<S, 2>(
                        self.simd,
                        rows,
                        2 * pixels + 3,
                        lines.add(channel * plane),
                        3 * plane,
                    );
                }
                for part in even_parts(pixels, group) {
                    with_constant!(PIXELS = part.len(), most_sliding::<S>(), {
                        self.multiply::<PIXELS>(lines.add(2 * part.start), plane, products)
                    });
                    let rows = output_rows.map(|row| row.add((first + part.start) * channels));
                    transform::up(
                        self.simd,
                        &self.epilogue,
                        products,
                        part.len() * channels,
                        part.len(),
                        rows,
                    );
                }
            }
        }
    }
}

/// The weight that one column of a filter has at the point whose `factors` are given.
fn transformed_column(
    conv: &Conv,
    factors: &[f64],
    output: usize,
    input: usize,
    column: usize,
) -> f32 {
    let term =
        |(row, factor): (usize, &f64)| factor * f64::from(conv.weight(output, input, row, column));
    factors.iter().enumerate().map(term).sum::<f64>() as f32
}
