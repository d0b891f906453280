//! The maps of a batch of chips. Each map is whole and has zeros round it, so that no kernel has to
//! look out for an edge.

use std::ops::Range;

use faceloc_tensor::Size;

use crate::buffer::{Buffer, LINE};
use crate::rows::{InputRows, Rows};
use crate::shared_floats::SharedFloats;
use crate::team::Team;

/// How one chip's map is laid out: by row, column and channel.
#[derive(Clone, Copy, PartialEq)]
pub struct MapShape {
    pub size: Size,
    /// The floats in a pixel, which are whole vectors in all maps but the first. Those past the
    /// map's channels are zero. A map between two layers in bf16 holds words, and has half as many.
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

    /// Writes the zeros round one chip's map.
    pub fn clear_margins(&self, map: &mut [f32]) {
        let mut done = 0;
        for y in 0..self.size.height {
            map[done..self.at(0, y, 0)].fill(0.0);
            done = self.at(0, y, self.size.width);
        }
        map[done..self.floats()].fill(0.0);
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

/// What a kernel reads and writes, for the same chips. The rows of all chips' outputs, counted in
/// turn, are its *lines*.
pub struct Operands<'a> {
    pub chips: usize,
    pub input: BatchMaps<'a>,
    /// The second input of a sum.
    pub other: Option<BatchMaps<'a>>,
    /// The shape of each map in `output`.
    pub shape: MapShape,
    pub output: SharedFloats<'a>,
    /// The weights of the next layer that would have to wait for them, if there is one.
    pub next_weights: &'a [f32],
}

impl<'a> Operands<'a> {
    pub fn lines(&self) -> usize {
        self.chips * self.shape.size.height
    }

    /// A line's chip, and its row there.
    pub fn locate(&self, line: usize) -> (usize, usize) {
        (line / self.shape.size.height, line % self.shape.size.height)
    }

    /// Where the pixels of a line are in `output`.
    pub fn line_place(&self, line: usize) -> Range<usize> {
        let (chip, y) = self.locate(line);
        self.shape.at(chip, y, 0)..self.shape.at(chip, y, self.shape.size.width)
    }

    /// The second input, which is checked to have the pixels and the channels of the output. It
    /// holds floats, even where the output holds words.
    pub fn other_of_same_shape(&self) -> Option<BatchMaps<'a>> {
        let other = self.other?;
        let steps = [self.shape.step, 2 * self.shape.step];
        assert!(other.shape.size == self.shape.size && steps.contains(&other.shape.step));
        Some(other)
    }

    /// A line of the second input.
    pub fn other_line(&self, line: usize) -> Option<&'a [f32]> {
        let BatchMaps { shape, values } = self.other_of_same_shape()?;
        let (chip, y) = self.locate(line);
        Some(&values[shape.at(chip, y, 0)..shape.at(chip, y, shape.size.width)])
    }

    /// Has a team write the output. `work` is given a line's chip, row and pixels, and some scratch
    /// memory.
    pub fn for_each_line(
        &mut self,
        team: &mut Team<'_>,
        work: impl Fn(usize, usize, &mut [f32], &mut Buffer) + Sync,
    ) {
        // SAFETY: each line is one piece, and no other call runs while this one does.
        team.share(self.lines(), |line, scratch| unsafe {
            self.clear_margins(line..line + 1);
            let (chip, y) = self.locate(line);
            work(chip, y, self.output.part(self.line_place(line)), scratch);
        });
    }

    /// Writes the zeros that come before each of these lines, and those after the last line of all.
    ///
    /// # Safety
    /// No other thread does so for the same lines.
    pub unsafe fn clear_margins(&self, lines: Range<usize>) {
        // SAFETY: the caller's promise. Kernels write only the pixels of lines.
        let clear = |place: Range<usize>| unsafe { self.output.part(place).fill(0.0) };
        let mut done = lines
            .start
            .checked_sub(1)
            .map_or(0, |before| self.line_place(before).end);
        for place in lines.clone().map(|line| self.line_place(line)) {
            clear(done..place.start);
            done = place.end;
        }
        if lines.end == self.lines() {
            clear(done..self.chips * self.shape.floats());
        }
    }
}
