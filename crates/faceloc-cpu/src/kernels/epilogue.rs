//! What turns a layer's sums into its results: the biases, and the activation.

// Indexing by constants is what lets the compiler keep the arrays in registers.
#![allow(clippy::needless_range_loop)]

use faceloc_tensor::{Activation, Conv};

use super::product::load_vectors;
use crate::simd::{Simd, Vector};

/// A layer's biases and activation, for channels that are padded to whole vectors.
pub struct Epilogue {
    bias: Vec<f32>,
    floor: f32,
    /// One slope for each channel of a PReLU, and otherwise none.
    slopes: Vec<f32>,
}

/// An epilogue in a form that a kernel keeps in its registers.
#[derive(Clone, Copy)]
pub struct Finisher<'a, S: Simd> {
    simd: S,
    bias: &'a [f32],
    floor: Vector<S>,
    slopes: &'a [f32],
}

impl Epilogue {
    /// The layer's own epilogue, for pixels of so many `channels`.
    pub fn new(conv: &Conv, channels: usize) -> Self {
        Self::with_activation(conv, &conv.activation, channels)
    }

    /// The epilogue of a kernel that also computes a sum, and so has the sum's activation.
    pub fn with_activation(conv: &Conv, activation: &Activation, channels: usize) -> Self {
        Self {
            bias: conv.padded_bias(channels),
            floor: activation.floor(),
            slopes: activation.padded_slopes(channels).unwrap_or_default(),
        }
    }

    /// The floats in a pixel of the result.
    pub fn channels(&self) -> usize {
        self.bias.len()
    }

    #[inline(always)]
    pub fn finisher<S: Simd>(&self, simd: S) -> Finisher<'_, S> {
        Finisher {
            simd,
            bias: &self.bias,
            floor: simd.splat(self.floor),
            slopes: &self.slopes,
        }
    }
}

impl<S: Simd> Finisher<'_, S> {
    /// The biases of the vector that starts at `channel`.
    ///
    /// # Safety
    /// That vector lies within the epilogue's channels.
    #[inline(always)]
    pub unsafe fn bias(self, channel: usize) -> Vector<S> {
        // SAFETY: the caller's promise.
        unsafe { self.simd.load(self.bias.as_ptr().add(channel)) }
    }

    /// The biases of `VECTORS` vectors from `channel` on.
    ///
    /// # Safety
    /// Those vectors lie within the epilogue's channels.
    #[inline(always)]
    pub unsafe fn biases<const VECTORS: usize>(self, channel: usize) -> [Vector<S>; VECTORS] {
        // SAFETY: the caller's promise.
        unsafe { load_vectors(self.simd, self.bias.as_ptr().add(channel)) }
    }

    /// The results for the vector of `sums` that starts at `channel`. They have their biases.
    ///
    /// # Safety
    /// That vector lies within the epilogue's channels.
    #[inline(always)]
    pub unsafe fn activate(self, sums: Vector<S>, channel: usize) -> Vector<S> {
        let mut tile = [[sums]];
        // SAFETY: the caller's promise.
        unsafe { self.activate_tile(&mut tile, channel) };
        tile[0][0]
    }

    /// Works like [`Finisher::activate`], in place, for the same vectors of several pixels.
    ///
    /// # Safety
    /// `VECTORS` vectors from `channel` on lie within the epilogue's channels.
    #[inline(always)]
    pub unsafe fn activate_tile<const VECTORS: usize, const PIXELS: usize>(
        self,
        sums: &mut [[Vector<S>; VECTORS]; PIXELS],
        channel: usize,
    ) {
        if self.slopes.is_empty() {
            for pixel in 0..PIXELS {
                for vector in 0..VECTORS {
                    sums[pixel][vector] = self.floored(sums[pixel][vector]);
                }
            }
            return;
        }
        for vector in 0..VECTORS {
            // SAFETY: the caller's promise, and there are as many slopes as biases.
            let slopes = unsafe {
                self.simd
                    .load(self.slopes.as_ptr().add(channel + vector * S::LANES))
            };
            for pixel in 0..PIXELS {
                sums[pixel][vector] = with_slope(sums[pixel][vector], slopes);
            }
        }
    }

    /// The slopes of the vector that starts at `channel`, if the activation is a PReLU.
    ///
    /// # Safety
    /// That vector lies within the epilogue's channels.
    #[inline(always)]
    pub unsafe fn slopes(self, channel: usize) -> Option<Vector<S>> {
        if self.slopes.is_empty() {
            return None;
        }
        // SAFETY: the caller's promise, and there are as many slopes as biases.
        Some(unsafe { self.simd.load(self.slopes.as_ptr().add(channel)) })
    }

    /// Any activation but a PReLU.
    #[inline(always)]
    pub fn floored(self, sums: Vector<S>) -> Vector<S> {
        sums.max(self.floor)
    }
}

/// A PReLU.
#[inline(always)]
pub fn with_slope<S: Simd>(sums: Vector<S>, slopes: Vector<S>) -> Vector<S> {
    let zero = sums.0.splat(0.0);
    sums.max(zero).plus_product(sums.min(zero), slopes)
}
