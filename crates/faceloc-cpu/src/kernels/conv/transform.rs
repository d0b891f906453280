//! Winograd's transforms in one dimension, on the eight points 0, ±1, ±2, ±1/2 and infinity.
//!
//! Eight products give `M` outputs of a filter with `9 - M` taps: four of a 5-tap filter, or six of
//! a 3-tap one. A 5-tap filter at stride 2 is a 3-tap filter on the even inputs plus a 2-tap filter
//! on the odd ones. Both phases use the same points, so their products are summed before one output
//! transform, and the odd phase has no weight at infinity.

use crate::kernels::epilogue::Epilogue;
use crate::simd::{Simd, Vector};

pub const POINTS: usize = 8;

const FINITE: [f64; POINTS - 1] = [0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5];

/// The most input rows that a tile reads: seven points in two phases, and infinity in one.
pub const MOST_INPUTS: usize = 15;

/// How many phases have a weight at `point`.
pub const fn phases(point: usize, stride: usize) -> usize {
    if point == POINTS - 1 { 1 } else { stride }
}

/// How much each of a filter's `taps` adds to its weight at one of `points` points, of which the
/// last is infinity.
pub fn filter_factors(points: usize, taps: usize, point: usize) -> Vec<f64> {
    let finite = &FINITE[..points - 1];
    let Some(&at) = finite.get(point) else {
        return (0..taps).map(|tap| f64::from(tap + 1 == taps)).collect();
    };
    let others = finite.iter().filter(|&&other| other != at);
    let denominator: f64 = others.map(|other| at - other).product();
    (0..taps)
        .map(|tap| at.powi(tap as i32) / denominator)
        .collect()
}

/// How much each tap of a filter at some `stride` adds to the weight of one phase at one point.
pub fn phase_factors(kernel: usize, stride: usize, phase: usize, point: usize) -> Vec<f64> {
    let factors = filter_factors(POINTS, kernel.div_ceil(stride), point);
    let factor = |tap: usize| {
        if tap % stride == phase {
            factors[tap / stride]
        } else {
            0.0
        }
    };
    (0..kernel).map(factor).collect()
}

/// Transforms one phase of a tile: input `n` is read at `from(n)`, and point `n` written at
/// `to(n)`. With `infinity` false there are seven of each.
///
/// # Safety
/// A vector can be read or written at each of those addresses.
#[inline(always)]
pub unsafe fn forward<S: Simd>(
    simd: S,
    infinity: bool,
    from: impl Fn(usize) -> *const f32,
    to: impl Fn(usize) -> *mut f32,
) {
    // SAFETY: the caller's promise, with `n` below 7, or below 8 if `infinity`.
    unsafe {
        let mut d = [simd.splat(0.0); 7];
        for (n, input) in d.iter_mut().enumerate() {
            *input = simd.load(from(n));
        }
        if infinity {
            (simd.load(from(7)) - d[1])
                .plus(5.25, d[3] - d[5])
                .store(to(7));
        }
        (d[6] - d[0]).plus(5.25, d[2] - d[4]).store(to(0));
        let even = (d[2] + d[6]).plus(-4.25, d[4]);
        let odd = (d[1] + d[5]).plus(-4.25, d[3]);
        (even + odd).store(to(1));
        (even - odd).store(to(2));
        let even = d[6].plus(0.25, d[2]).plus(-1.25, d[4]);
        let odd = d[5].plus(0.25, d[1]).plus(-1.25, d[3]);
        even.plus(2.0, odd).store(to(3));
        even.plus(-2.0, odd).store(to(4));
        let even = d[6].plus(4.0, d[2]).plus(-5.0, d[4]);
        let odd = d[5].plus(4.0, d[1]).plus(-5.0, d[3]);
        even.plus(0.5, odd).store(to(5));
        even.plus(-0.5, odd).store(to(6));
    }
}

/// The `M` outputs of eight products that lie `step` floats apart.
///
/// # Safety
/// A vector can be read at each product.
#[inline(always)]
pub unsafe fn backward<S: Simd, const M: usize>(
    simd: S,
    products: *const f32,
    step: usize,
) -> [Vector<S>; M] {
    let mut m = [simd.splat(0.0); POINTS];
    for (n, product) in m.iter_mut().enumerate() {
        // SAFETY: the caller's promise.
        *product = unsafe { simd.load(products.add(n * step)) };
    }
    let sums = [m[1] + m[2], m[3] + m[4], m[5] + m[6]];
    let differences = [m[1] - m[2], m[3] - m[4], m[5] - m[6]];
    let mut outputs = [(m[0] + sums[0]) + (sums[1] + sums[2]); M];
    for (n, output) in outputs.iter_mut().enumerate().skip(1) {
        let [one, two, half] = if n % 2 == 0 { sums } else { differences };
        let power = (1 << n) as f32;
        *output = one.plus(power, two).plus(1.0 / power, half);
    }
    outputs[M - 1] = outputs[M - 1] + m[7];
    outputs
}

/// Transforms `len` floats of each input row down the columns. Line `point * STRIDE + phase` of the
/// result starts at that multiple of `pitch` from `lines`.
///
/// # Safety
/// The first `7 * STRIDE + 1` rows and lines hold `len` floats rounded up to whole vectors.
pub unsafe fn down<S: Simd, const STRIDE: usize>(
    simd: S,
    rows: [*const f32; MOST_INPUTS],
    len: usize,
    lines: *mut f32,
    pitch: usize,
) {
    simd.enable(
        #[inline(always)]
        move || {
            for phase in 0..STRIDE {
                for x in (0..len).step_by(S::LANES) {
                    // SAFETY: only phase 0 has an eighth input, so `n * STRIDE + phase` is at most
                    // `7 * STRIDE`.
                    unsafe {
                        let to = |n: usize| lines.add((n * STRIDE + phase) * pitch + x);
                        forward(simd, phase == 0, |n| rows[n * STRIDE + phase].add(x), to);
                    }
                }
            }
        },
    );
}

/// Transforms eight lines of products, `pitch` apart, back into `M` output rows, and applies the
/// epilogue.
///
/// # Safety
/// Each line and row holds `pixels` pixels of the epilogue's channels.
pub unsafe fn up<S: Simd, const M: usize>(
    simd: S,
    epilogue: &Epilogue,
    lines: *const f32,
    pitch: usize,
    pixels: usize,
    rows: [*mut f32; M],
) {
    let channels = epilogue.channels();
    simd.enable(
        #[inline(always)]
        move || {
            let finisher = epilogue.finisher(simd);
            for pixel in 0..pixels {
                for channel in (0..channels).step_by(S::LANES) {
                    let x = pixel * channels + channel;
                    // SAFETY: the vector at `x` is within the pixels that the caller vouches for.
                    unsafe {
                        let bias = finisher.bias(channel);
                        let outputs = backward::<S, M>(simd, lines.add(x), pitch);
                        for n in 0..M {
                            finisher
                                .activate(outputs[n] + bias, channel)
                                .store(rows[n].add(x));
                        }
                    }
                }
            }
        },
    );
}
