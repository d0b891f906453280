//! The maps of several chips, each whole and with zeros round it, so that no layer has to look out for an edge.

use faceloc_tensor::Size;

use crate::buffer::{Buffer, LINE};

/// How one chip's map is laid out: by row, column and channel.
#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub size: Size,
    /// Floats in a pixel, in whole vectors. Those past the map's channels are zero.
    pub step: usize,
    /// Pixels of zeros above the map and on its left.
    pub border: usize,
    /// Pixels with all the zeros.
    pub room: Size,
}

impl Shape {
    /// Floats from one row to the next.
    pub fn pitch(&self) -> usize {
        self.room.width * self.step
    }

    /// Floats from one chip to the next.
    pub fn floats(&self) -> usize {
        (self.room.height * self.pitch()).next_multiple_of(LINE)
    }

    /// Where a chip's pixel starts.
    pub fn at(&self, chip: usize, y: usize, x: usize) -> usize {
        chip * self.floats() + (y + self.border) * self.pitch() + (x + self.border) * self.step
    }

    /// Zeroes all round the maps in `values`.
    pub fn clear_margins(&self, values: &mut [f32]) {
        let mut done = 0;
        for (chip, y) in ndarray::indices((values.len() / self.floats(), self.size.height)) {
            values[done..self.at(chip, y, 0)].fill(0.0);
            done = self.at(chip, y, self.size.width);
        }
        values[done..].fill(0.0);
    }
}

#[derive(Clone, Copy)]
pub struct Pictures<'a> {
    pub shape: Shape,
    pub values: &'a [f32],
}

impl Pictures<'_> {
    pub fn pixel(&self, chip: usize, y: usize, x: usize) -> &[f32] {
        &self.values[self.shape.at(chip, y, x)..][..self.shape.step]
    }
}

/// What a layer reads and writes, for the same chips.
pub struct Operands<'a> {
    pub chips: usize,
    pub input: Pictures<'a>,
    /// The other input of a sum.
    pub other: Option<Pictures<'a>>,
    pub shape: Shape,
    pub output: &'a mut [f32],
}

/// A layer with its weights packed.
pub trait Layer: Send + Sync {
    /// The zeros that it reads above and left of its input, and all that it reads from that corner on.
    fn reads(&self, input: Size) -> (usize, Size) {
        (0, input)
    }

    /// Floats of packed weights.
    fn weights(&self) -> usize {
        0
    }

    /// Writes the inside of each output map. Panics unless the input has room for all that it reads.
    fn run(&self, operands: Operands<'_>, scratch: &mut Buffer);
}
