//! Turns sums that AMX has left in memory into results.
//!
//! A pixel takes only a few instructions here. So each kind of ending has a loop of its own, which
//! decides nothing.

use super::task::{Steps, Strip, Task};
use crate::bf16::Dot;
use crate::kernels::epilogue::{Epilogue, Finisher, with_slope};
use crate::simd::{Simd, Vector};

/// The ending of one vector of outputs.
pub struct Ending<'a, S: Simd, D> {
    dot: D,
    finisher: Finisher<'a, S>,
    channel: usize,
    steps: Steps,
    gives_words: bool,
}

impl<'a, S: Simd, D: Dot<S>> Ending<'a, S, D> {
    /// The vector starts at `channel`.
    #[inline(always)]
    pub fn new(dot: D, epilogue: &'a Epilogue, task: &Task<'_>, channel: usize) -> Self {
        Self {
            dot,
            finisher: epilogue.finisher(dot.simd()),
            channel,
            steps: task.steps,
            gives_words: task.gives_words,
        }
    }

    /// Writes the results of a strip, whose `sums` lie end to end.
    ///
    /// # Safety
    /// Those can be read, the epilogue has these outputs, and so has each pixel of the strip.
    #[inline(always)]
    pub unsafe fn finish(&self, sums: *const f32, strip: Strip) {
        // SAFETY: the caller's promise.
        unsafe {
            match (strip.added.is_null(), self.gives_words) {
                (true, false) => self.with_activation::<false, false>(sums, strip),
                (true, true) => self.with_activation::<false, true>(sums, strip),
                (false, false) => self.with_activation::<true, false>(sums, strip),
                (false, true) => self.with_activation::<true, true>(sums, strip),
            }
        }
    }

    /// # Safety
    /// As for [`Self::finish`].
    #[inline(always)]
    unsafe fn with_activation<const ADDS: bool, const WORDS: bool>(
        &self,
        sums: *const f32,
        strip: Strip,
    ) {
        let finisher = self.finisher;
        // SAFETY: the caller's promise.
        unsafe {
            match finisher.slopes(self.channel) {
                None => self.each_pixel::<ADDS, WORDS>(
                    sums,
                    strip,
                    #[inline(always)]
                    |sum| finisher.floored(sum),
                ),
                Some(slopes) => self.each_pixel::<ADDS, WORDS>(
                    sums,
                    strip,
                    #[inline(always)]
                    |sum| with_slope(sum, slopes),
                ),
            }
        }
    }

    /// # Safety
    /// As for [`Self::finish`].
    #[inline(always)]
    unsafe fn each_pixel<const ADDS: bool, const WORDS: bool>(
        &self,
        sums: *const f32,
        strip: Strip,
        activate: impl Fn(Vector<S>) -> Vector<S>,
    ) {
        let Self {
            dot,
            channel,
            steps,
            ..
        } = *self;
        let simd = dot.simd();
        // SAFETY: the caller's promise.
        unsafe {
            let bias = self.finisher.bias(channel);
            for pixel in 0..strip.pixels {
                let mut sum = bias + simd.load(sums.add(pixel * S::LANES));
                if ADDS {
                    sum = sum + simd.load(strip.added.add(pixel * steps.added + channel));
                }
                let result = strip.result.add(pixel * steps.result);
                if WORDS {
                    dot.store_narrowed(activate(sum), result.add(channel / 2));
                } else {
                    activate(sum).store(result.add(channel));
                }
            }
        }
    }
}
