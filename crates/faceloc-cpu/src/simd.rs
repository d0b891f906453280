//! A vector of `f32` for any instruction set, so that each loop is written once.

use std::ops::{Add, Mul, Sub};

use rten_simd::ops::{BitOps, NumOps};

use crate::buffer::LINE;

/// An instruction set. A value can only be made on hardware that runs it.
pub trait Simd: rten_simd::Isa + Send + Sync + 'static {
    /// The floats in a vector.
    const LANES: usize;
    /// The vector registers that a tile of products may fill with sums, beside its operands.
    const SUMS: usize;

    /// Calls `work` with the instruction set enabled. Only what is inlined into `work` gains by it,
    /// so the closure and all that it calls are `#[inline(always)]`.
    fn enable<R>(self, work: impl FnOnce() -> R) -> R;

    #[inline(always)]
    fn splat(self, value: f32) -> Vector<Self> {
        Vector(self, self.f32().splat(value))
    }

    /// # Safety
    /// `LANES` floats are readable at `from`.
    #[inline(always)]
    unsafe fn load(self, from: *const f32) -> Vector<Self> {
        // SAFETY: the caller's promise; the load needs no alignment.
        Vector(self, unsafe { self.f32().load_ptr(from) })
    }

    /// The vector at the start of `from`, which holds one.
    #[inline(always)]
    fn read(self, from: &[f32]) -> Vector<Self> {
        Vector(self, self.f32().load(from))
    }

    /// For each of the first `LANES` places, the lane there in two vectors that lie end to end.
    #[inline(always)]
    fn pick(self, pair: [Vector<Self>; 2], places: &[u32]) -> Vector<Self> {
        let mut both = [0.0; 2 * LINE];
        let mut picked = [0.0; LINE];
        pair[0].write(&mut both);
        pair[1].write(&mut both[Self::LANES..]);
        for (lane, &place) in picked.iter_mut().zip(&places[..Self::LANES]) {
            *lane = both[place as usize % (2 * Self::LANES)];
        }
        self.read(&picked)
    }

    /// Asks for the cache line at `at`, which may be any address.
    #[inline(always)]
    fn prefetch(self, at: *const f32) {
        self.f32().prefetch(at);
    }
}

#[derive(Clone, Copy)]
pub struct Vector<S: Simd>(pub S, pub S::F32);

impl<S: Simd> Vector<S> {
    /// # Safety
    /// `S::LANES` floats are writable at `to`.
    #[inline(always)]
    pub unsafe fn store(self, to: *mut f32) {
        // SAFETY: the caller's promise; the store needs no alignment.
        unsafe { self.0.f32().store_ptr(self.1, to) }
    }

    /// Stores this at the start of `to`, which has room for it.
    #[inline(always)]
    pub fn write(self, to: &mut [f32]) {
        self.0.f32().store(self.1, to)
    }

    /// `self + a * b`, fused where the hardware can.
    #[inline(always)]
    pub fn plus_product(self, a: Self, b: Self) -> Self {
        Self(self.0, self.0.f32().mul_add(a.1, b.1, self.1))
    }

    /// `self + factor * other`.
    #[inline(always)]
    pub fn plus(self, factor: f32, other: Self) -> Self {
        self.plus_product(self.0.splat(factor), other)
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        Self(self.0, self.0.f32().max(self.1, other.1))
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        Self(self.0, self.0.f32().min(self.1, other.1))
    }

    #[inline(always)]
    pub fn sum(self) -> f32 {
        self.0.f32().sum(self.1)
    }
}

macro_rules! operator {
    ($name:ident, $method:ident) => {
        impl<S: Simd> $name for Vector<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.f32().$method(self.1, other.1))
            }
        }
    };
}
operator!(Add, add);
operator!(Sub, sub);
operator!(Mul, mul);
