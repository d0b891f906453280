//! The maps of a batch of chips. Each map is whole and has zeros round it, so that no kernel has to
//! look out for an edge.

use std::ops::Range;

use faceloc_tensor::Size;

use crate::buffer::LINE;
use crate::rows::{InputRows, OutputRows, Rows};

/// How one chip's map is laid out: by row, column and channel.
#[derive(Clone, Copy, PartialEq)]
pub struct MapShape {
    pub size: Size,
    /// The floats in a pixel, which are whole vectors. Those past the map's channels are zero.
    pub step: usize,
    /// The rows of zeros above the map, and the columns of zeros on its left.
    pub border: usize,
    /// The size of the map with all its zeros.
    pub room: Size,
}

/// What a kernel reads of its input map and of the zeros round it.
#[derive(Clone, Copy)]
pub struct Reach {
    /// The rows of zeros above the map, and the columns of zeros on its left.
    pub border: usize,
    /// The size of all that is read, from the corner of that border on.
    pub extent: Size,
}

impl Reach {
    /// A map with `pad` zeros on every side.
    pub fn padded(map: Size, pad: usize) -> Self {
        Self {
            border: pad,
            extent: Size::new(map.width + 2 * pad, map.height + 2 * pad),
        }
    }
}

impl MapShape {
    /// A map with no zeros round it.
    pub fn bare(size: Size, step: usize) -> Self {
        Self {
            size,
            step,
            border: 0,
            room: size,
        }
    }

    /// Adds the zeros that one more kernel reads.
    pub fn make_room(&mut self, reach: Reach) {
        let border = self.border.max(reach.border);
        let side =
            |room: usize, read: usize| border + (room - self.border).max(read - reach.border);
        self.room = Size::new(
            side(self.room.width, reach.extent.width),
            side(self.room.height, reach.extent.height),
        );
        self.border = border;
    }

    /// The floats from one row to the next.
    pub fn pitch(&self) -> usize {
        self.room.width * self.step
    }

    /// The floats from one chip to the next.
    pub fn floats(&self) -> usize {
        (self.room.height * self.pitch()).next_multiple_of(LINE)
    }

    /// Where a chip's pixel starts.
    pub fn at(&self, chip: usize, y: usize, x: usize) -> usize {
        chip * self.floats() + (y + self.border) * self.pitch() + (x + self.border) * self.step
    }

    /// Writes the zeros round each of the maps in `values`.
    pub fn clear_margins(&self, values: &mut [f32]) {
        let mut done = 0;
        for (chip, y) in ndarray::indices((values.len() / self.floats(), self.size.height)) {
            values[done..self.at(chip, y, 0)].fill(0.0);
            done = self.at(chip, y, self.size.width);
        }
        values[done..].fill(0.0);
    }

    /// The rows or columns along a side of the room, counted from the map's own first one.
    fn with_border(&self, side: usize) -> Range<isize> {
        -(self.border as isize)..(side - self.border) as isize
    }

    fn rows<Floats: std::ops::Deref<Target = [f32]>>(&self, floats: Floats) -> Rows<Floats> {
        let rows = self.with_border(self.room.height);
        let columns = self.with_border(self.room.width);
        Rows::whole(floats, rows, columns, self.step)
    }
}

/// One map of each chip in turn.
#[derive(Clone, Copy)]
pub struct BatchMaps<'a> {
    pub shape: MapShape,
    pub values: &'a [f32],
}

impl<'a> BatchMaps<'a> {
    pub fn pixel(&self, chip: usize, y: usize, x: usize) -> &'a [f32] {
        &self.values[self.shape.at(chip, y, x)..][..self.shape.step]
    }

    /// One chip's map, as a kernel for rows reads it.
    pub fn rows(&self, chip: usize) -> InputRows<'a> {
        self.shape.rows(&self.values[chip * self.shape.floats()..])
    }
}

/// What a kernel reads and writes, for the same chips.
pub struct Operands<'a> {
    pub chips: usize,
    pub input: BatchMaps<'a>,
    /// The second input of a sum.
    pub other: Option<BatchMaps<'a>>,
    /// The shape of each map in `output`.
    pub shape: MapShape,
    pub output: &'a mut [f32],
}

impl Operands<'_> {
    /// One chip's result, as a kernel for rows writes it.
    pub fn output_rows(&mut self, chip: usize) -> OutputRows<'_> {
        self.shape
            .rows(&mut self.output[chip * self.shape.floats()..])
    }
}
