//! The two types that a matrix product can multiply in.

use crate::bf16::{Dot, narrow, narrowed_len, round_pairs};
use crate::buffer::Buffer;
use crate::simd::{Simd, Vector};

/// The type that a matrix product multiplies in. Its sums are always f32.
pub trait Product<S: Simd>: Copy + Send + Sync + 'static {
    /// The values in a word of 32 bits.
    const PER_WORD: usize;

    fn simd(self) -> S;

    /// Works like [`Simd::enable`].
    fn enable<R>(self, work: impl FnOnce() -> R) -> R;

    /// Adds the products of the words in each lane of `a` and `b`.
    fn add(self, sums: Vector<S>, a: Vector<S>, b: Vector<S>) -> Vector<S>;

    /// Stores a vector of floats as words, for the values from number `at` on.
    ///
    /// # Safety
    /// `words` has room for them.
    unsafe fn store(self, floats: Vector<S>, words: *mut f32, at: usize);

    /// Turns floats into words, which then lie at the start of the same memory.
    fn to_words(self, floats: &mut [f32]);

    /// Turns blocks of weights into words. A block has `depth` rows of `width` outputs, and `depth`
    /// is a whole number of words.
    fn pack(self, weights: Buffer, depth: usize, width: usize) -> Buffer;
}

#[derive(Clone, Copy)]
pub struct InF32<S>(pub S);

#[derive(Clone, Copy)]
pub struct InBf16<D>(pub D);

impl<S: Simd> Product<S> for InF32<S> {
    const PER_WORD: usize = 1;

    #[inline(always)]
    fn simd(self) -> S {
        self.0
    }

    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.enable(work)
    }

    #[inline(always)]
    fn add(self, sums: Vector<S>, a: Vector<S>, b: Vector<S>) -> Vector<S> {
        sums.plus_product(a, b)
    }

    #[inline(always)]
    unsafe fn store(self, floats: Vector<S>, words: *mut f32, at: usize) {
        // SAFETY: the caller's promise.
        unsafe { floats.store(words.add(at)) };
    }

    fn to_words(self, _: &mut [f32]) {}

    fn pack(self, weights: Buffer, _: usize, _: usize) -> Buffer {
        weights
    }
}

impl<S: Simd, D: Dot<S>> Product<S> for InBf16<D> {
    const PER_WORD: usize = 2;

    #[inline(always)]
    fn simd(self) -> S {
        self.0.simd()
    }

    fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        self.0.enable(work)
    }

    #[inline(always)]
    fn add(self, sums: Vector<S>, a: Vector<S>, b: Vector<S>) -> Vector<S> {
        self.0.plus_dot(sums, a, b)
    }

    #[inline(always)]
    unsafe fn store(self, floats: Vector<S>, words: *mut f32, at: usize) {
        // SAFETY: the caller's promise. A value takes two bytes.
        unsafe { self.0.store_narrowed(floats, words.byte_add(2 * at)) };
    }

    fn to_words(self, floats: &mut [f32]) {
        let len = floats.len();
        assert!(narrowed_len::<S>(len) <= len);
        let place = floats.as_mut_ptr();
        self.0.enable(
            #[inline(always)]
            // SAFETY: the words were just checked to fit.
            || unsafe { narrow(self.0, place, len, place) },
        );
    }

    fn pack(self, weights: Buffer, depth: usize, width: usize) -> Buffer {
        let mut packed = Buffer::default();
        packed.grow(weights.len() / 2);
        let blocks = weights.chunks_exact(depth * width);
        self.0.enable(
            #[inline(always)]
            || {
                for (block, words) in blocks.zip(packed.chunks_exact_mut(depth / 2 * width)) {
                    let mut owed = vec![0.0; width];
                    for (rows, words) in block.chunks(2 * width).zip(words.chunks_mut(width)) {
                        round_pairs(&rows[..width], &rows[width..], &mut owed, words);
                    }
                }
            },
        );
        packed
    }
}
