//! Aligned storage, and the ring of rows between two layers.

use std::ops::{Deref, DerefMut, Range};

use crate::hints::prefer_huge_pages;
use crate::memory::Shortage;

/// Floats in a cache line, which is also the widest vector.
pub const LINE: usize = 16;

/// Floats that start on a cache line, and fill whole ones.
#[derive(Default)]
pub struct Buffer {
    /// A line more than is used. The allocator would write its zeros into memory that it had to align, where otherwise the
    /// system's pages are zero already and cost nothing until they are touched.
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

    /// As [`Buffer::grow`], for a length that grows with the image. What is there may be lost.
    pub fn make_room(&mut self, len: usize) -> Result<(), Shortage> {
        if len > self.len() {
            *self = Self::default();
            *self = Self::within(crate::memory::zeroed(len.next_multiple_of(LINE) + LINE)?);
        }
        Ok(())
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

/// A store, but for the part of it that is being written.
#[derive(Clone, Copy)]
pub struct Others<'a> {
    before: &'a [f32],
    after: &'a [f32],
    /// Where `after` starts in the store.
    offset: usize,
}

impl<'a> Others<'a> {
    pub fn split(store: &'a mut [f32], written: Range<usize>) -> (Self, &'a mut [f32]) {
        let (before, rest) = store.split_at_mut(written.start);
        let (output, after) = rest.split_at_mut(written.len());
        (
            Self {
                before,
                after,
                offset: written.end,
            },
            output,
        )
    }

    pub fn get(self, place: Range<usize>) -> &'a [f32] {
        self.before
            .get(place.clone())
            .unwrap_or_else(|| &self.after[place.start - self.offset..place.end - self.offset])
    }
}

/// A distance between rows of `len` floats: an odd number of cache lines, so that the rows of a tile fall into
/// different cache sets, with room for one vector to run past the end.
pub fn pitch(len: usize) -> usize {
    ((len.div_ceil(LINE) + 1) | 1) * LINE
}

/// How a row holds its channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// The canvas: all of red, then green, then blue.
    Planar,
    /// This many channels for each pixel in turn.
    Interleaved(usize),
}

/// The latest rows of a map, over a range of columns. Rows and columns outside the map hold its padding.
#[derive(Default)]
pub struct Rows {
    data: Buffer,
    count: usize,
    columns: Range<isize>,
    pitch: usize,
    /// Floats from one pixel to the next.
    pub pixel_step: usize,
    /// Floats from one channel to the next.
    pub channel_step: usize,
}

impl Rows {
    pub fn reset(
        &mut self,
        count: usize,
        columns: Range<isize>,
        layout: Layout,
    ) -> Result<(), Shortage> {
        (self.pixel_step, self.channel_step, self.pitch) = match layout {
            Layout::Planar => (1, pitch(columns.len()), 3 * pitch(columns.len())),
            Layout::Interleaved(channels) => (channels, 1, pitch(columns.len() * channels)),
        };
        (self.count, self.columns) = (count, columns);
        self.data.make_room(count * self.pitch)
    }

    pub fn columns(&self) -> Range<isize> {
        self.columns.clone()
    }

    /// All of row `y`.
    pub fn row_mut(&mut self, y: isize) -> &mut [f32] {
        let start = self.offset(y, &self.columns);
        &mut self.data[start..][..self.pitch]
    }

    /// These columns of an interleaved row.
    pub fn span(&self, y: isize, columns: Range<isize>) -> &[f32] {
        &self.data[self.offset(y, &columns)..][..columns.len() * self.pixel_step]
    }

    /// As [`Rows::span`], for writing.
    pub fn span_mut(&mut self, y: isize, columns: Range<isize>) -> &mut [f32] {
        let start = self.offset(y, &columns);
        &mut self.data[start..][..columns.len() * self.pixel_step]
    }

    /// Pointers to `columns` of the `N` rows from `y` on. Each is good for those columns in every channel, and for one
    /// vector more.
    pub fn pointers<const N: usize>(&self, y: isize, columns: &Range<isize>) -> [*const f32; N] {
        std::array::from_fn(|row| {
            self.data
                .as_ptr()
                .wrapping_add(self.offset(y + row as isize, columns))
        })
    }

    /// As [`Rows::pointers`], for a number of rows that only the model knows.
    pub fn window(&self, y: isize, count: usize, columns: &Range<isize>) -> Vec<*const f32> {
        (y..y + count as isize)
            .map(|y| self.pointers::<1>(y, columns)[0])
            .collect()
    }

    /// As [`Rows::pointers`], for writing.
    pub fn pointers_mut<const N: usize>(
        &mut self,
        y: isize,
        columns: &Range<isize>,
    ) -> [*mut f32; N] {
        let base = self.data.as_mut_ptr();
        std::array::from_fn(|row| base.wrapping_add(self.offset(y + row as isize, columns)))
    }

    fn offset(&self, y: isize, columns: &Range<isize>) -> usize {
        assert!(
            self.columns.start <= columns.start
                && columns.start <= columns.end
                && columns.end <= self.columns.end
        );
        let slot = y.rem_euclid(self.count as isize) as usize;
        slot * self.pitch + (columns.start - self.columns.start) as usize * self.pixel_step
    }
}
