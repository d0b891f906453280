//! A depthwise 3×3 layer at a stride of 1 or 2, with its activation, and with the 2×2 pool after it
//! if there is one. The layer's groups are single channels, or pairs of them.
// Indexing by constants is what lets the compiler keep the arrays in registers.
#![allow(clippy::needless_range_loop)]

use faceloc_tensor::{Conv, Size};

use super::any_shape::PARTNERS;
use crate::buffer::Buffer;
use crate::kernels::epilogue::Epilogue;
use crate::kernels::interface::{RowKernel, Span};
use crate::kernels::loops::covering;
use crate::kernels::precision::Product;
use crate::kernels::product::load_vectors;
use crate::rows::{InputRows, OutputRows};
use crate::simd::{Simd, Vector};

/// The vectors that are packed for one vector of channels: the bias, and nine weights. Pairs have a
/// second filter, for the outputs in the partners' lanes.
const FILTER: usize = 10;

/// Makes `ROWS` rows at a time, which share their input while it is in the nearest cache. With
/// `POOL` those are two, and only the largest value of each 2×2 block leaves the registers.
/// `GROUP` is the number of channels in a group. The results are stored as the words that `P`
/// multiplies.
pub struct Depthwise3x3<
    S,
    P,
    const STRIDE: usize,
    const ROWS: usize,
    const POOL: bool,
    const GROUP: usize = 1,
> {
    simd: S,
    product: P,
    channels: usize,
    weights: Buffer,
    epilogue: Epilogue,
}

impl<
    S: Simd,
    P: Product<S>,
    const STRIDE: usize,
    const ROWS: usize,
    const POOL: bool,
    const GROUP: usize,
> Depthwise3x3<S, P, STRIDE, ROWS, POOL, GROUP>
{
    pub fn new(product: P, conv: &Conv) -> Self {
        let channels = conv.outputs().next_multiple_of(S::LANES);
        let mut weights = Vec::new();
        for (vector, bias) in conv.padded_bias(channels).chunks(S::LANES).enumerate() {
            for to_partner in 0..GROUP {
                weights.extend(
                    bias.iter()
                        .map(|&bias| if to_partner == 0 { bias } else { 0.0 }),
                );
                for (row, column, lane) in ndarray::indices((3, 3, S::LANES)) {
                    let input = vector * S::LANES + lane;
                    weights.push(conv.weight(input ^ to_partner, input % GROUP, row, column));
                }
            }
        }
        Self {
            simd: product.simd(),
            product,
            channels,
            weights: weights.into(),
            epilogue: Epilogue::new(conv, channels),
        }
    }

    /// One vector of channels in `N` neighbouring pixels, before the activation.
    ///
    /// # Safety
    /// Their inputs, `step` floats apart, are readable from `at` floats into each of three
    /// `rows`, and `GROUP` filters are at `weights`.
    #[inline(always)]
    unsafe fn sums<const N: usize>(
        simd: S,
        rows: &[*const f32],
        place: (usize, usize),
        weights: *const f32,
    ) -> [[Vector<S>; 1]; N] {
        // SAFETY: the caller's promise.
        let mut sums = unsafe { Self::sums_of_filter::<N>(simd, rows, place, weights) };
        if GROUP == 2 {
            let second = weights.wrapping_add(FILTER * S::LANES);
            // SAFETY: the caller's promise.
            let for_partners = unsafe { Self::sums_of_filter::<N>(simd, rows, place, second) };
            for pixel in 0..N {
                sums[pixel][0] = sums[pixel][0] + simd.pick([for_partners[pixel][0]; 2], &PARTNERS);
            }
        }
        sums
    }

    /// What one filter adds to [`Self::sums`].
    ///
    /// # Safety
    /// The inputs can be read as there, and the filter is at `weights`.
    #[inline(always)]
    unsafe fn sums_of_filter<const N: usize>(
        simd: S,
        rows: &[*const f32],
        (at, step): (usize, usize),
        weights: *const f32,
    ) -> [[Vector<S>; 1]; N] {
        // SAFETY: the caller's promise.
        unsafe {
            let mut sums = [[simd.load(weights)]; N];
            for row in 0..3 {
                let values = rows[row].add(at);
                add_strided_taps::<S, N, STRIDE>(
                    simd,
                    &mut sums,
                    values,
                    step,
                    weights.add((1 + 3 * row) * S::LANES),
                );
            }
            sums
        }
    }

    /// Computes `count` pixels before any pool, which are at least `N`, in tiles of `N`. With a
    /// pool both are even. `STEP` is the floats in a pixel of both maps, or 0 for any other shape.
    ///
    /// # Safety
    /// `ROWS + 2` of `rows` hold the inputs, in pixels of `input_step` floats, and the rows of `to`
    /// have room.
    unsafe fn filter<const N: usize, const STEP: usize>(
        &self,
        rows: [*const f32; 4],
        input_step: usize,
        count: usize,
        to: [*mut f32; 2],
    ) {
        let simd = self.simd;

        let weights = self.weights.as_ptr();
        let channels = self.channels;
        let product = self.product;
        product.enable(
            #[inline(always)]
            move || {
                let (step, channels) = if STEP == 0 {
                    (input_step, channels)
                } else {
                    (STEP, STEP)
                };
                let finisher = self.epilogue.finisher(simd);
                for first in covering(count, N) {
                    for channel in (0..channels).step_by(S::LANES) {
                        let place = (first * STRIDE * step + channel, step);
                        let weights = weights.wrapping_add(channel * FILTER * GROUP);
                        let mut largest = [simd.splat(f32::NEG_INFINITY); N];
                        // SAFETY: `new` packed a filter for each vector; the caller vouches for the
                        // rows.
                        unsafe {
                            let both_rows = const { ROWS == 2 && GROUP == 1 && S::SUMS >= 24 };
                            let mut together = [[[simd.splat(0.0)]; N]; 2];
                            if both_rows {
                                together = sums_of_two_rows::<S, N>(simd, rows, place, weights);
                            }
                            for row in 0..ROWS {
                                let mut sums = if both_rows {
                                    together[row]
                                } else {
                                    Self::sums::<N>(simd, &rows[row..], place, weights)
                                };
                                if POOL {
                                    for pixel in 0..N {
                                        largest[pixel / 2] = largest[pixel / 2].max(sums[pixel][0]);
                                    }
                                    continue;
                                }
                                finisher.activate_tile(&mut sums, channel);
                                for pixel in 0..N {
                                    let at = (first + pixel) * channels + channel;
                                    product.store(sums[pixel][0], to[row], at);
                                }
                            }
                            for pixel in 0..if POOL { N / 2 } else { 0 } {
                                let at = (first / 2 + pixel) * channels + channel;
                                product.store(
                                    finisher.activate(largest[pixel], channel),
                                    to[0],
                                    at,
                                );
                            }
                        }
                    }
                }
            },
        );
    }

    /// Calls the copy of [`Self::filter`] that suits the shape.
    ///
    /// # Safety
    /// The caller makes the promises that [`Self::filter`] needs.
    unsafe fn filter_wide<const N: usize>(
        &self,
        rows: [*const f32; 4],
        step: usize,
        count: usize,
        to: [*mut f32; 2],
    ) {
        // SAFETY: the caller's promise, and each constant is checked before it is used.
        unsafe {
            match (step, self.channels) {
                _ if const { !POOL && ROWS == 1 } && count.is_multiple_of(7) => {
                    self.filter::<7, 0>(rows, step, count, to)
                }
                _ if count < N && POOL => self.filter::<2, 0>(rows, step, count, to),
                _ if count < N => self.filter::<1, 0>(rows, step, count, to),
                (16, 16) if const { GROUP == 1 } => self.filter::<N, 16>(rows, step, count, to),
                (64, 64) if const { GROUP == 1 } => self.filter::<N, 64>(rows, step, count, to),
                _ => self.filter::<N, 0>(rows, step, count, to),
            }
        }
    }
}

impl<
    S: Simd,
    P: Product<S>,
    const STRIDE: usize,
    const ROWS: usize,
    const POOL: bool,
    const GROUP: usize,
> RowKernel for Depthwise3x3<S, P, STRIDE, ROWS, POOL, GROUP>
{
    fn tile(&self) -> Size {
        Size::new(1, if POOL { 1 } else { ROWS })
    }

    fn channels(&self) -> usize {
        self.channels / P::PER_WORD
    }

    fn run(&self, input: &InputRows, output: &mut OutputRows, span: &Span, _: &mut Buffer) {
        const { assert!((ROWS == 2 && STRIDE == 1) || (ROWS == 1 && !POOL)) };
        let count = span.columns.len() * if POOL { 2 } else { 1 };
        assert!(
            input.channel_step() == 1
                && input.pixel_step() >= self.channels
                && output.pixel_step() == self.channels()
        );
        assert_eq!(span.input_columns.len(), (count - 1) * STRIDE + 3);
        let rows = input.pointers(span.input_y, &span.input_columns);
        let to = output.pointers_mut(span.y, self.tile().height, &span.columns);
        // SAFETY: both sets of rows were checked to hold the span.
        unsafe {
            // Beside its sums a tile holds three weights, three inputs, and the pool's largest
            // values.
            if const { S::SUMS >= 24 } {
                self.filter_wide::<8>(rows, input.pixel_step(), count, to)
            } else {
                self.filter_wide::<6>(rows, input.pixel_step(), count, to)
            }
        }
    }
}

/// Adds three neighbouring taps to `N` neighbouring outputs, and loads each input once.
///
/// # Safety
/// Their inputs can be read from `values` on, `step` floats apart, and three vectors at `weights`.
#[inline(always)]
unsafe fn add_strided_taps<S: Simd, const N: usize, const STRIDE: usize>(
    simd: S,
    sums: &mut [[Vector<S>; 1]; N],
    mut values: *const f32,
    step: usize,
    weights: *const f32,
) {
    // SAFETY: the caller's promise. `values` moves on once for each input.
    unsafe {
        let weights = load_vectors::<S, 3>(simd, weights);
        let mut window = [simd.splat(0.0); 3];
        for pixel in 0..N {
            for _ in 0..if pixel == 0 { 3 } else { STRIDE } {
                window = [window[1], window[2], simd.load(values)];
                values = values.wrapping_add(step);
            }
            for tap in 0..3 {
                sums[pixel][0] = sums[pixel][0].plus_product(window[tap], weights[tap]);
            }
        }
    }
}

/// One vector of channels in `N` neighbouring pixels of two rows, at a stride of 1. Each input is
/// loaded once, which takes 32 registers.
///
/// # Safety
/// The inputs, `step` floats apart, are readable from `at` floats into each of the `rows`, and a
/// filter is at `weights`.
#[inline(always)]
unsafe fn sums_of_two_rows<S: Simd, const N: usize>(
    simd: S,
    rows: [*const f32; 4],
    (at, step): (usize, usize),
    weights: *const f32,
) -> [[[Vector<S>; 1]; N]; 2] {
    // SAFETY: the caller's promise.
    unsafe {
        let taps = |row: usize| weights.add((1 + 3 * row) * S::LANES);
        let mut upper = [[simd.load(weights)]; N];
        let mut lower = upper;
        add_strided_taps::<S, N, 1>(simd, &mut upper, rows[0].add(at), step, taps(0));
        for row in 1..3 {
            let of_upper = load_vectors::<S, 3>(simd, taps(row));
            let of_lower = load_vectors::<S, 3>(simd, taps(row - 1));
            let values = rows[row].add(at);
            let mut window = [
                simd.splat(0.0),
                simd.load(values),
                simd.load(values.add(step)),
            ];
            for pixel in 0..N {
                window = [
                    window[1],
                    window[2],
                    simd.load(values.add((pixel + 2) * step)),
                ];
                for tap in 0..3 {
                    upper[pixel][0] = upper[pixel][0].plus_product(window[tap], of_upper[tap]);
                    lower[pixel][0] = lower[pixel][0].plus_product(window[tap], of_lower[tap]);
                }
            }
        }
        add_strided_taps::<S, N, 1>(simd, &mut lower, rows[3].add(at), step, taps(2));
        [upper, lower]
    }
}
