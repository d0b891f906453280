//! Floats that are aligned to cache lines.

use std::ops::{Deref, DerefMut, Range};

use crate::hints::prefer_huge_pages;
use crate::memory::Shortage;

/// The floats in a cache line, which is also the widest vector.
pub const LINE: usize = 16;

/// Floats that start on a cache line, and fill whole ones.
#[derive(Default)]
pub struct Buffer {
    /// One line more than is used, so that the start can be aligned here. If the allocator aligned
    /// it, it would write the zeros itself. This way the system gives pages that are zero already,
    /// and that cost nothing until they are touched.
    floats: Vec<f32>,
    used: Range<usize>,
}

impl Buffer {
    fn within(floats: Vec<f32>) -> Self {
        let start = floats.as_ptr().align_offset(LINE * size_of::<f32>());
        Self {
            used: start..start + floats.len() - LINE,
            floats,
        }
    }

    /// Makes room for `len` floats. Those already there keep their values; new ones are zero.
    pub fn grow(&mut self, len: usize) {
        if len > self.len() {
            let floats = vec![0.0; len.next_multiple_of(LINE) + LINE];
            prefer_huge_pages(&floats);
            let before = std::mem::replace(self, Self::within(floats));
            self[..before.len()].copy_from_slice(&before);
        }
    }

    /// Works like [`Buffer::grow`], for a length that grows with the image and so may be refused.
    /// The floats that are there may be lost.
    pub fn make_room(&mut self, len: usize) -> Result<(), Shortage> {
        if len > self.len() {
            *self = Self::default();
            *self = Self::within(crate::memory::zeroed(len.next_multiple_of(LINE) + LINE)?);
        }
        Ok(())
    }

    /// Works like [`Buffer::make_room`], for a run's largest buffer. If that has grown, this also
    /// checks that memory is left for the small needs of so many `threads`.
    pub fn make_room_for_run(&mut self, len: usize, threads: usize) -> Result<(), Shortage> {
        if len <= self.len() {
            return Ok(());
        }
        self.make_room(len)?;
        crate::memory::check_headroom(threads)
    }

    /// Pointers to separate parts of the given lengths, each starting on a cache line.
    pub fn parts<const N: usize>(&mut self, lens: [usize; N]) -> [*mut f32; N] {
        let lens = lens.map(|len| len.next_multiple_of(LINE));
        self.grow(lens.iter().sum());
        let mut next = self.as_mut_ptr();
        lens.map(|len| {
            let part = next;
            next = next.wrapping_add(len);
            part
        })
    }
}

impl From<Vec<f32>> for Buffer {
    fn from(values: Vec<f32>) -> Self {
        let mut buffer = Self::default();
        buffer.grow(values.len());
        buffer[..values.len()].copy_from_slice(&values);
        buffer
    }
}

impl Deref for Buffer {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.floats[self.used.clone()]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.floats[self.used.clone()]
    }
}

/// A distance between rows of `len` floats: an odd number of cache lines, so that the rows of a
/// tile fall into different cache sets, with room for one vector to run past the end.
pub fn pitch(len: usize) -> usize {
    ((len.div_ceil(LINE) + 1) | 1) * LINE
}
