//! Some rows of a map, as kernels read and write them: a ring of the latest few, or all of them.

use std::ops::{Deref, Range};

use smallvec::SmallVec;

use crate::buffer::{Buffer, pitch};
use crate::memory::Shortage;

/// No kernel writes more rows than these at a time.
pub const MOST_TILE_ROWS: usize = 6;

/// How a row holds its channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowLayout {
    /// All of red, then all of green, then all of blue. Only a pyramid's canvas is laid out so.
    Planar,
    /// The channels of each pixel in turn, in this many floats.
    Interleaved(usize),
}

/// Whether pixels of `step` floats hold their `channels` as words of bf16. Panics unless they hold
/// those either so or as floats.
pub fn are_words_of(step: usize, channels: usize) -> bool {
    assert!(step == channels || 2 * step == channels);
    step != channels
}

/// Where the rows lie among their floats.
#[derive(Clone, Default)]
struct Geometry {
    /// Row `y` is in slot `(y - first_row) % count`.
    first_row: isize,
    count: usize,
    columns: Range<isize>,
    /// The floats from one slot to the next.
    pitch: usize,
    pixel_step: usize,
    channel_step: usize,
}

/// Rows of a map over a range of columns. Rows and columns outside the map hold its padding.
#[derive(Default)]
pub struct Rows<Floats> {
    floats: Floats,
    geometry: Geometry,
}

/// The latest rows of a map. Each new row takes the place of the oldest.
pub type Ring = Rows<Buffer>;
pub type InputRows<'a> = Rows<&'a [f32]>;

/// The rows that a kernel writes in one call, wherever each of them lies.
pub struct OutputRows<'a> {
    first_row: isize,
    columns: Range<isize>,
    pixel_step: usize,
    rows: SmallVec<[&'a mut [f32]; MOST_TILE_ROWS]>,
}

impl Ring {
    /// Makes room for `count` rows. Each has room for a vector to run past its end.
    pub fn reset(
        &mut self,
        count: usize,
        columns: Range<isize>,
        layout: RowLayout,
    ) -> Result<(), Shortage> {
        let width = columns.len();
        let rows = Geometry {
            count,
            columns,
            ..Geometry::default()
        };
        self.geometry = match layout {
            RowLayout::Planar => Geometry {
                pitch: 3 * pitch(width),
                pixel_step: 1,
                channel_step: pitch(width),
                ..rows
            },
            RowLayout::Interleaved(step) => Geometry {
                pitch: pitch(width * step),
                pixel_step: step,
                channel_step: 1,
                ..rows
            },
        };
        self.floats.make_room(count * self.geometry.pitch)
    }

    pub fn as_input(&self) -> InputRows<'_> {
        Rows {
            floats: &self.floats,
            geometry: self.geometry.clone(),
        }
    }

    /// Some interleaved rows, for a kernel to write.
    pub fn as_output(&mut self, rows: Range<isize>) -> OutputRows<'_> {
        let Geometry {
            count,
            pitch,
            pixel_step,
            ..
        } = self.geometry;
        let columns = self.columns();
        let first = self.offset(rows.start, &columns);
        let (wrapped, onward) = self.floats[..count * pitch].split_at_mut(first);
        let slots = onward
            .chunks_exact_mut(pitch)
            .chain(wrapped.chunks_exact_mut(pitch));
        OutputRows::new(rows.start, columns, pixel_step, slots.take(rows.len()))
    }
}

impl<Floats: Deref<Target = [f32]>> Rows<Floats> {
    /// Interleaved rows that lie end to end in `floats`, with `pixel_step` floats in a pixel.
    pub fn whole(
        floats: Floats,
        rows: Range<isize>,
        columns: Range<isize>,
        pixel_step: usize,
    ) -> Self {
        let pitch = columns.len() * pixel_step;
        assert!(floats.len() >= rows.len() * pitch);
        let geometry = Geometry {
            first_row: rows.start,
            count: rows.len(),
            columns,
            pitch,
            pixel_step,
            channel_step: 1,
        };
        Self { floats, geometry }
    }

    pub fn columns(&self) -> Range<isize> {
        self.geometry.columns.clone()
    }

    /// Whether rows that are not a ring hold all of a region.
    pub fn hold(&self, rows: &Range<isize>, columns: &Range<isize>) -> bool {
        let Geometry {
            first_row,
            count,
            columns: held,
            ..
        } = &self.geometry;
        let has_rows = *first_row <= rows.start && rows.end <= first_row + *count as isize;
        has_rows && held.start <= columns.start && columns.end <= held.end
    }

    /// The floats from one pixel to the next.
    pub fn pixel_step(&self) -> usize {
        self.geometry.pixel_step
    }

    /// See [`are_words_of`].
    pub fn holds_words_of(&self, channels: usize) -> bool {
        are_words_of(self.pixel_step(), channels)
    }

    /// The floats from one channel to the next.
    pub fn channel_step(&self) -> usize {
        self.geometry.channel_step
    }

    /// Some columns of an interleaved row.
    pub fn span(&self, y: isize, columns: Range<isize>) -> &[f32] {
        &self.floats[self.offset(y, &columns)..][..columns.len() * self.pixel_step()]
    }

    /// Pointers to `columns` of the `N` rows from `y` on. Each may be read for those columns in
    /// every channel, and in a planar row for one vector more.
    pub fn pointers<const N: usize>(&self, y: isize, columns: &Range<isize>) -> [*const f32; N] {
        let base = self.floats.as_ptr();
        std::array::from_fn(|row| base.wrapping_add(self.offset(y + row as isize, columns)))
    }

    /// Works like [`Rows::pointers`], for a number of rows that is known only at run time.
    pub fn window(&self, y: isize, count: usize, columns: &Range<isize>) -> Vec<*const f32> {
        let rows = y..y + count as isize;
        rows.map(|y| self.pointers::<1>(y, columns)[0]).collect()
    }

    fn offset(&self, y: isize, columns: &Range<isize>) -> usize {
        let geometry = &self.geometry;
        let held = &geometry.columns;
        assert!(
            held.start <= columns.start && columns.start <= columns.end && columns.end <= held.end
        );
        let slot = (y - geometry.first_row).rem_euclid(geometry.count as isize) as usize;
        slot * geometry.pitch + (columns.start - held.start) as usize * geometry.pixel_step
    }
}

impl Ring {
    /// All the floats of row `y`.
    pub fn row_mut(&mut self, y: isize) -> &mut [f32] {
        let start = self.offset(y, &self.geometry.columns);
        &mut self.floats[start..][..self.geometry.pitch]
    }

    /// Works like [`Rows::span`], for writing.
    pub fn span_mut(&mut self, y: isize, columns: Range<isize>) -> &mut [f32] {
        let start = self.offset(y, &columns);
        &mut self.floats[start..][..columns.len() * self.geometry.pixel_step]
    }
}

impl<'a> OutputRows<'a> {
    /// Each of `rows` starts with these `columns`, in pixels of `pixel_step` floats.
    pub fn new(
        first_row: isize,
        columns: Range<isize>,
        pixel_step: usize,
        rows: impl IntoIterator<Item = &'a mut [f32]>,
    ) -> Self {
        Self {
            first_row,
            columns,
            pixel_step,
            rows: rows.into_iter().collect(),
        }
    }

    /// The floats from one pixel to the next.
    pub fn pixel_step(&self) -> usize {
        self.pixel_step
    }

    /// See [`are_words_of`].
    pub fn holds_words_of(&self, channels: usize) -> bool {
        are_words_of(self.pixel_step, channels)
    }

    /// Some columns of a row.
    pub fn span_mut(&mut self, y: isize, columns: Range<isize>) -> &mut [f32] {
        assert!(self.columns.start <= columns.start && columns.end <= self.columns.end);
        let start = (columns.start - self.columns.start) as usize * self.pixel_step;
        &mut self.rows[(y - self.first_row) as usize][start..][..columns.len() * self.pixel_step]
    }

    /// Pointers to `columns` of so many rows from `y` on, and then nulls.
    pub fn pointers_mut<const N: usize>(
        &mut self,
        y: isize,
        count: usize,
        columns: &Range<isize>,
    ) -> [*mut f32; N] {
        std::array::from_fn(|row| {
            if row >= count {
                return std::ptr::null_mut();
            }
            self.span_mut(y + row as isize, columns.clone())
                .as_mut_ptr()
        })
    }
}
