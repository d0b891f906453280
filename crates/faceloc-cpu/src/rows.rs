//! Some rows of a map, as kernels read and write them: a ring of the latest few, or all of them.

use std::ops::{Deref, DerefMut, Range};

use crate::buffer::{Buffer, pitch};
use crate::memory::Shortage;

/// How a row holds its channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowLayout {
    /// All of red, then all of green, then all of blue. Only a pyramid's canvas is laid out so.
    Planar,
    /// The channels of each pixel in turn, in this many floats.
    Interleaved(usize),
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
pub type OutputRows<'a> = Rows<&'a mut [f32]>;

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

    pub fn as_output(&mut self) -> OutputRows<'_> {
        Rows {
            floats: &mut self.floats,
            geometry: self.geometry.clone(),
        }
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
        Self::with_pitch(floats, rows, columns, pixel_step, pitch)
    }

    /// Works like [`Rows::whole`], for rows that start `pitch` floats apart.
    pub fn with_pitch(
        floats: Floats,
        rows: Range<isize>,
        columns: Range<isize>,
        pixel_step: usize,
        pitch: usize,
    ) -> Self {
        assert!(pitch >= columns.len() * pixel_step && floats.len() >= rows.len() * pitch);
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

    /// The floats from one pixel to the next.
    pub fn pixel_step(&self) -> usize {
        self.geometry.pixel_step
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

impl<Floats: DerefMut<Target = [f32]>> Rows<Floats> {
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

    /// Works like [`Rows::pointers`], for writing.
    pub fn pointers_mut<const N: usize>(
        &mut self,
        y: isize,
        columns: &Range<isize>,
    ) -> [*mut f32; N] {
        let base = self.floats.as_mut_ptr();
        std::array::from_fn(|row| base.wrapping_add(self.offset(y + row as isize, columns)))
    }
}
