//! The instructions that multiply in bf16 and sum in f32.
//!
//! A bf16 is the upper half of an f32. Both instructions take two of them in a *word* of 32 bits,
//! and add both products to one sum. Words are kept in the same buffers and vectors as floats.

#[cfg(test)]
pub mod emulated;
#[cfg(target_arch = "x86_64")]
pub mod x86;

use crate::buffer::LINE;
use crate::simd::{Simd, Vector};

/// The rows of an AMX tile.
pub const TILE_ROWS: usize = 16;

/// So many tiles from the first on hold sums.
pub const SUM_TILES: usize = 3;
pub const PIXEL_TILE: u8 = 3;
pub const WEIGHT_TILE: u8 = 4;

/// The dot product of AVX-512 BF16. A value can only be made on hardware that runs it.
pub trait Dot<S: Simd>: Copy + Send + Sync + 'static {
    fn simd(self) -> S;

    /// Works like [`Simd::enable`], with these instructions too.
    fn enable<R>(self, work: impl FnOnce() -> R) -> R;

    /// Rounds the floats of two vectors to the nearest bf16, and keeps their order.
    fn narrow(self, first: Vector<S>, second: Vector<S>) -> Vector<S>;

    /// Rounds one vector in the same way, and stores the words, which are half a vector.
    ///
    /// # Safety
    /// There is room for them.
    unsafe fn store_narrowed(self, floats: Vector<S>, to: *mut f32);

    /// Adds the two products of each word of `a` and `b` to the sum in the same lane.
    fn plus_dot(self, sums: Vector<S>, a: Vector<S>, b: Vector<S>) -> Vector<S>;
}

/// The sizes of the tiles. One of sums has `rows` vectors, that of pixels has `rows` slices of
/// `depth` words, and that of weights has `depth` vectors.
#[derive(Clone, Copy)]
pub struct TileShape {
    /// From 1 to [`TILE_ROWS`].
    pub rows: usize,
    /// From 1 to the lanes of a vector.
    pub depth: usize,
}

impl TileShape {
    /// The rows of a tile, and the words in each, where a vector has so many `lanes`.
    pub fn of_tile(self, tile: u8, lanes: usize) -> (usize, usize) {
        match tile {
            PIXEL_TILE => (self.rows, self.depth),
            WEIGHT_TILE => (self.depth, lanes),
            _ => (self.rows, lanes),
        }
    }
}

/// AMX, whose registers are called *tiles*.
///
/// # Safety
/// The methods that name a tile may only be called within [`Tiles::with_tiles`].
pub trait Tiles<S: Simd>: Dot<S> {
    /// Works like [`Dot::enable`], and gives this thread its tiles meanwhile.
    fn with_tiles(self, shape: TileShape, work: impl FnOnce());

    /// # Safety
    /// See the trait.
    unsafe fn zero<const TILE: u8>(self);

    /// Reads the rows, which are `step` floats apart. `STREAMED` rows are not needed again soon.
    ///
    /// # Safety
    /// See the trait. Those rows can be read.
    unsafe fn load<const TILE: u8, const STREAMED: bool>(self, from: *const f32, step: usize);

    /// Writes the rows end to end.
    ///
    /// # Safety
    /// See the trait. There is room for them.
    unsafe fn store<const TILE: u8>(self, to: *mut f32);

    /// Adds the product of the pixels and the weights to `SUMS`. Word `k` of a pixel meets row `k`
    /// of the weights.
    ///
    /// # Safety
    /// See the trait.
    unsafe fn add_product<const SUMS: u8>(self);
}

/// The words that [`narrow`] writes for so many floats.
pub fn narrowed_len<S: Simd>(floats: usize) -> usize {
    floats.div_ceil(2 * S::LANES) * S::LANES
}

/// Rounds floats into words, and fills the last vector of those with zeros.
///
/// # Safety
/// `len` floats can be read at `from`, and [`narrowed_len`] words written at `to`. The two may be
/// the same place.
#[inline(always)]
pub unsafe fn narrow<S: Simd>(dot: impl Dot<S>, from: *const f32, len: usize, to: *mut f32) {
    let simd = dot.simd();
    let whole = len / (2 * S::LANES) * 2 * S::LANES;
    // SAFETY: the caller's promise. Each word is written behind the floats that are yet to be read.
    unsafe {
        for at in (0..whole).step_by(2 * S::LANES) {
            let words = dot.narrow(simd.load(from.add(at)), simd.load(from.add(at + S::LANES)));
            words.store(to.add(at / 2));
        }
        let rest = len - whole;
        if rest == S::LANES {
            let words = dot.narrow(simd.load(from.add(whole)), simd.splat(0.0));
            words.store(to.add(whole / 2));
        } else if rest > 0 {
            let mut last = [0.0; 2 * LINE];
            from.add(whole)
                .copy_to_nonoverlapping(last.as_mut_ptr(), rest);
            let words = dot.narrow(simd.read(&last), simd.read(&last[S::LANES..]));
            words.store(to.add(whole / 2));
        }
    }
}

/// Rounds some vectors, and stores their words end to end.
///
/// # Safety
/// There is room for those.
#[inline(always)]
pub unsafe fn store_words<S: Simd, const N: usize>(
    dot: impl Dot<S>,
    floats: [Vector<S>; N],
    to: *mut f32,
) {
    // SAFETY: the caller's promise.
    unsafe {
        for pair in 0..N / 2 {
            let words = dot.narrow(floats[2 * pair], floats[2 * pair + 1]);
            words.store(to.add(pair * S::LANES));
        }
        if N % 2 == 1 {
            dot.store_narrowed(floats[N - 1], to.add(N / 2 * S::LANES));
        }
    }
}

/// The words of an even number of floats, on any processor.
pub fn as_words(floats: &[f32]) -> Vec<f32> {
    let bits = |float: f32| u32::from(half::bf16::from_f32(float).to_bits());
    let word = |&[low, high]: &[f32; 2]| f32::from_bits((bits(high) << 16) | bits(low));
    floats.as_chunks().0.iter().map(word).collect()
}

/// Rounds one more weight of a filter to bf16, and returns its bits.
///
/// `owed` is how far the filter's rounded weights fall short of the true ones so far. Each weight
/// makes up for as much of that as its own last digit allows. The inputs after a ReLU are all
/// positive, so the errors then cancel in the sum.
#[inline(always)]
pub fn round_weight(weight: f32, owed: &mut f32) -> u32 {
    let last_digit = weight.abs() / 256.0;
    let bits = (weight + owed.max(-last_digit).min(last_digit)).to_bits();
    let rounded = bits.wrapping_add(0x8000) & 0xffff_0000;
    *owed += weight - f32::from_bits(rounded);
    rounded >> 16
}

/// Rounds the weights that some outputs have for two inputs in turn, into a word for each output.
#[inline(always)]
pub fn round_pairs(first: &[f32], second: &[f32], owed: &mut [f32], words: &mut [f32]) {
    for (((&first, &second), owed), word) in first.iter().zip(second).zip(owed).zip(words) {
        let low = round_weight(first, owed);
        let high = round_weight(second, owed);
        *word = f32::from_bits((high << 16) | low);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_keeps_the_sum_of_a_filter_and_each_weight_close() {
        let mut owed = 0.0;
        let mut sum = 0.0;
        let weights = [1.003, 0.0, 1e-6].repeat(100);
        for &weight in &weights {
            let rounded = f32::from_bits(round_weight(weight, &mut owed) << 16);
            assert!((rounded - weight).abs() <= weight / 128.0, "{rounded}");
            sum += rounded;
        }
        // Plain rounding would lose 0.3.
        assert!((sum - 100.3).abs() < 0.01, "{sum}");
    }
}
