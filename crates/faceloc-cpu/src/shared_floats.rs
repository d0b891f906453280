//! Floats that several threads write at once.

use std::marker::PhantomData;
use std::ops::Range;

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
