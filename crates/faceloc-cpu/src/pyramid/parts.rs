//! Which parts of a stored level have been made, and which are wanted next.

use std::ops::Range;

use faceloc_tensor::Size;

use crate::buffer::LINE;

/// A part is this many rows of one vector's width, on any instruction set.
pub const PART_ROWS: usize = 8;
const PART_COLUMNS: usize = LINE;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unwanted,
    Wanted,
    Made,
}

/// Rows and columns of a level.
pub type Area = [Range<usize>; 2];

pub struct Parts {
    size: Size,
    /// The state of each part, row after row.
    states: Vec<State>,
    /// The number of parts in a row.
    across: usize,
    /// The number of parts that are wanted and not yet made.
    wanted: usize,
}

impl Parts {
    pub fn new(size: Size) -> Self {
        let across = size.width.div_ceil(PART_COLUMNS);
        Self {
            size,
            states: vec![State::Unwanted; across * size.height.div_ceil(PART_ROWS)],
            across,
            wanted: 0,
        }
    }

    /// Asks for an area. Returns it in whole parts, unless all of those were asked for before.
    pub fn want(&mut self, [rows, columns]: Area) -> Option<Area> {
        let rows = rows.start / PART_ROWS..rows.end.div_ceil(PART_ROWS);
        let columns = columns.start / PART_COLUMNS..columns.end.div_ceil(PART_COLUMNS);
        let before = self.wanted;
        for row in rows.clone() {
            for state in &mut self.states[row * self.across..][columns.clone()] {
                if *state == State::Unwanted {
                    *state = State::Wanted;
                    self.wanted += 1;
                }
            }
        }
        let rows = rows.start * PART_ROWS..self.size.height.min(rows.end * PART_ROWS);
        (self.wanted > before).then(|| [rows, self.pixels(columns)])
    }

    /// About how many pixels are wanted.
    pub fn wanted_pixels(&self) -> usize {
        self.wanted * PART_ROWS * PART_COLUMNS
    }

    /// The columns that are wanted of the parts that hold row `y`.
    pub fn wanted_in(&self, y: usize) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        self.states[y / PART_ROWS * self.across..][..self.across]
            .chunk_by(|a, b| a == b)
            .filter_map(move |run| {
                end += run.len();
                (run[0] == State::Wanted).then(|| self.pixels(end - run.len()..end))
            })
    }

    pub fn mark_made(&mut self) {
        for state in &mut self.states {
            if *state == State::Wanted {
                *state = State::Made;
            }
        }
        self.wanted = 0;
    }

    fn pixels(&self, columns: Range<usize>) -> Range<usize> {
        columns.start * PART_COLUMNS..self.size.width.min(columns.end * PART_COLUMNS)
    }
}
