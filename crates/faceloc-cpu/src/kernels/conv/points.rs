//! Winograd's transforms in one dimension, on `N` points: 4, 5, 6 or 8. They are the first of 0,
//! ±1, ±2 and ±1/2, and infinity. `N` products give `M` outputs of a filter with `N + 1 - M` taps.

use super::transform;
use crate::simd::{Simd, Vector};

/// Transforms the `N` vectors that lie `from_step` floats apart into `N` that lie `to_step` apart.
///
/// # Safety
/// A vector can be read or written at each of those places.
#[inline(always)]
pub unsafe fn forward<S: Simd, const N: usize>(
    simd: S,
    (from, from_step): (*const f32, usize),
    (to, to_step): (*mut f32, usize),
) {
    // SAFETY: the caller's promise, with `n` below `N`.
    unsafe {
        let from = |n: usize| from.add(n * from_step);
        let to = |n: usize| to.add(n * to_step);
        if N == 8 {
            return transform::forward(simd, true, from, to);
        }
        let d0 = simd.load(from(0));
        let d1 = simd.load(from(1));
        let d2 = simd.load(from(2));
        let d3 = simd.load(from(3));
        if N == 4 {
            (d2 - d0).store(to(0));
            (d2 + d1).store(to(1));
            (d2 - d1).store(to(2));
            return (d3 - d1).store(to(3));
        }
        let d4 = simd.load(from(4));
        if N == 5 {
            let odd = d3 - d1;
            odd.plus(2.0, d0 - d2).store(to(0));
            (d3 - d2).plus(-2.0, d1).store(to(1));
            d3.plus(-3.0, d2).plus(2.0, d1).store(to(2));
            odd.store(to(3));
            return (d4 - d2).plus(-2.0, odd).store(to(4));
        }
        let d5 = simd.load(from(5));
        d4.plus(-5.0, d2).plus(4.0, d0).store(to(0));
        let even = d4.plus(-4.0, d2);
        let odd = d3.plus(-4.0, d1);
        (even + odd).store(to(1));
        (even - odd).store(to(2));
        let even = d4 - d2;
        let odd = d3 - d1;
        even.plus(2.0, odd).store(to(3));
        even.plus(-2.0, odd).store(to(4));
        d5.plus(-5.0, d3).plus(4.0, d1).store(to(5));
    }
}

/// The `M` outputs of `N` products that lie `step` floats apart.
///
/// # Safety
/// A vector can be read at each product.
#[inline(always)]
pub unsafe fn backward<S: Simd, const N: usize, const M: usize>(
    simd: S,
    from: *const f32,
    step: usize,
) -> [Vector<S>; M] {
    // SAFETY: the caller's promise, with each multiple of `step` below `N`.
    unsafe {
        if N == 8 {
            return transform::backward::<S, M>(simd, from, step);
        }
        let plus = simd.load(from.add(step));
        let minus = simd.load(from.add(2 * step));
        let mut outputs = [plus + minus; M];
        for odd in outputs.iter_mut().skip(1).step_by(2) {
            *odd = plus - minus;
        }
        if N == 5 {
            let at_two = simd.load(from.add(3 * step));
            for (n, output) in outputs.iter_mut().enumerate() {
                *output = output.plus((1 << n) as f32, at_two);
            }
        }
        if N == 6 {
            let plus = simd.load(from.add(3 * step));
            let minus = simd.load(from.add(4 * step));
            for (n, output) in outputs.iter_mut().enumerate() {
                *output = output.plus(
                    (1 << n) as f32,
                    if n % 2 == 0 {
                        plus + minus
                    } else {
                        plus - minus
                    },
                );
            }
        }
        outputs[0] = outputs[0] + simd.load(from);
        outputs[M - 1] = outputs[M - 1] + simd.load(from.add((N - 1) * step));
        outputs
    }
}
