//! The threads that compute one layer of a batch together, and the floats that they all write to.

use std::marker::PhantomData;
use std::ops::Range;

use rayon::prelude::*;

use crate::buffer::Buffer;
use crate::reuse::ReusePool;

/// Some threads of the pool that the current thread belongs to, or that thread alone.
#[derive(Clone, Copy)]
pub struct Team<'a> {
    pub threads: usize,
    pub scratch: &'a ReusePool<Buffer>,
}

impl Team<'_> {
    /// Cuts `0..count` into a part for each thread, and calls `work` with each part and some scratch
    /// memory.
    pub fn share(self, count: usize, work: impl Fn(Range<usize>, &mut Buffer) + Sync) {
        let parts = self.threads.min(count);
        let run_part = |part: usize| {
            let own = part * count / parts..(part + 1) * count / parts;
            self.scratch.lend(|scratch| work(own, scratch));
        };
        match parts {
            0 => {}
            1 => run_part(0),
            _ => (0..parts)
                .into_par_iter()
                .with_max_len(1)
                .for_each(run_part),
        }
    }
}

/// Floats of which each thread of a team writes other parts.
#[derive(Clone, Copy)]
pub struct SharedFloats<'a> {
    first: *mut f32,
    len: usize,
    borrowed: PhantomData<&'a mut [f32]>,
}

// SAFETY: the floats are reached only in unsafe code, which keeps the threads' parts apart.
unsafe impl Sync for SharedFloats<'_> {}

impl<'a> SharedFloats<'a> {
    pub fn new(floats: &'a mut [f32]) -> Self {
        Self {
            first: floats.as_mut_ptr(),
            len: floats.len(),
            borrowed: PhantomData,
        }
    }

    /// A pointer to the start of `place`, which is checked to lie within the floats.
    #[inline(always)]
    pub fn pointer(self, place: Range<usize>) -> *mut f32 {
        assert!(place.start <= place.end && place.end <= self.len);
        self.first.wrapping_add(place.start)
    }

    /// # Safety
    /// Nothing else uses the floats at `place` while the result lives.
    #[inline(always)]
    pub unsafe fn part(self, place: Range<usize>) -> &'a mut [f32] {
        // SAFETY: `pointer` checks the place, and the caller has it to itself.
        unsafe { std::slice::from_raw_parts_mut(self.pointer(place.clone()), place.len()) }
    }
}
