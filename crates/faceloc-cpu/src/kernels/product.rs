//! The innermost loops: a tile of sums held in registers.
// Indexing by constants is what lets the compiler keep the arrays in registers.
#![allow(clippy::needless_range_loop)]

use crate::simd::{Simd, Vector};

/// The most pixels or tiles in one tile of registers.
const MOST_ROWS: usize = 12;

/// How a layer's output channels are cut into blocks that are summed together.
#[derive(Clone, Copy)]
pub struct Blocks {
    /// The vectors in a block, from 1 to 3.
    pub vectors: usize,
    /// The channels in a block.
    pub width: usize,
    /// The channels in all blocks.
    pub channels: usize,
    /// The most pixels whose blocks fit in the registers at once.
    pub rows: usize,
}

impl Blocks {
    pub fn new<S: Simd>(outputs: usize) -> Self {
        let vectors = match outputs.div_ceil(S::LANES) {
            1 => 1,
            // Three vectors of weights and a value leave 16 registers none to spare, and the
            // compiler then spills a sum.
            all if all % 3 == 0 && (all % 2 == 1 || S::SUMS > 16) => 3,
            _ => 2,
        };
        let width = vectors * S::LANES;
        Self {
            vectors,
            width,
            channels: outputs.next_multiple_of(width),
            rows: most_rows::<S>(vectors),
        }
    }
}

pub const fn most_rows<S: Simd>(vectors: usize) -> usize {
    if S::SUMS / vectors < MOST_ROWS {
        S::SUMS / vectors
    } else {
        MOST_ROWS
    }
}

/// # Safety
/// `VECTORS` vectors are readable at `from`.
#[inline(always)]
pub unsafe fn load_vectors<S: Simd, const VECTORS: usize>(
    simd: S,
    from: *const f32,
) -> [Vector<S>; VECTORS] {
    let mut loaded = [simd.splat(0.0); VECTORS];
    for vector in 0..VECTORS {
        // SAFETY: the caller's promise.
        loaded[vector] = unsafe { simd.load(from.add(vector * S::LANES)) };
    }
    loaded
}

/// Adds `factor` times each of `vectors` to the sum in the same place.
#[inline(always)]
pub fn add_scaled<S: Simd, const VECTORS: usize>(
    sums: &mut [Vector<S>; VECTORS],
    factor: Vector<S>,
    vectors: [Vector<S>; VECTORS],
) {
    for vector in 0..VECTORS {
        sums[vector] = sums[vector].plus_product(factor, vectors[vector]);
    }
}

/// Adds one input channel to a tile: `ROWS` values `step` apart, each times `VECTORS` vectors of
/// weights.
///
/// # Safety
/// Those values and weights are readable.
#[inline(always)]
pub unsafe fn add_channel<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    sums: &mut [[Vector<S>; VECTORS]; ROWS],
    values: *const f32,
    step: usize,
    weights: *const f32,
) {
    // SAFETY: the caller's promise.
    let loaded = unsafe { load_vectors(simd, weights) };
    for row in 0..ROWS {
        // SAFETY: the caller's promise.
        let value = simd.splat(unsafe { *values.add(row * step) });
        add_scaled(&mut sums[row], value, loaded);
    }
}

/// Adds `TAPS` neighbouring taps to `ROWS` neighbouring outputs, loading each input once for all
/// the taps that meet it. Output `n` reads `input(n)` to `input(n + TAPS - 1)`.
///
/// # Safety
/// `TAPS` vectors are readable at `weights`.
#[inline(always)]
pub unsafe fn add_taps<S: Simd, const ROWS: usize, const TAPS: usize>(
    simd: S,
    sums: &mut [Vector<S>; ROWS],
    input: impl Fn(usize) -> Vector<S>,
    weights: *const f32,
) {
    let mut loaded = [simd.splat(0.0); TAPS];
    let mut window = [simd.splat(0.0); TAPS];
    for tap in 0..TAPS {
        // SAFETY: the caller's promise.
        loaded[tap] = unsafe { simd.load(weights.add(tap * S::LANES)) };
    }
    for tap in 1..TAPS {
        window[tap] = input(tap - 1);
    }
    for row in 0..ROWS {
        for tap in 0..TAPS {
            window[tap] = if tap + 1 < TAPS {
                window[tap + 1]
            } else {
                input(row + tap)
            };
            sums[row] = sums[row].plus_product(window[tap], loaded[tap]);
        }
    }
}

/// The most outputs for [`add_taps`], which holds three weights and three inputs beside them.
pub const fn most_sliding<S: Simd>() -> usize {
    if S::SUMS - 2 < MOST_ROWS {
        S::SUMS - 2
    } else {
        MOST_ROWS
    }
}
