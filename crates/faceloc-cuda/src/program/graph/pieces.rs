//! A level too large for the memory at hand goes in bands that overlap. Their scores are the same to the bit.

use std::ops::Range;

use faceloc_tensor::{Axis, Graph, Op, Size};

use crate::kernels::args::{Scan, View};

/// A level's packed pixels in the arena.
#[derive(Clone, Copy)]
pub struct Level {
    /// Its image's place in the group.
    pub job: usize,
    pub number: usize,
    pub place: u64,
    pub size: Size,
}

/// Rows of a level's first map, which the graph takes for a whole one.
pub struct Piece {
    level: Level,
    /// With the padding.
    width: usize,
    rows: Range<usize>,
    /// The rows whose cells are reported. The piece's own edges spoil the others.
    wanted: Range<usize>,
}

/// What a head gives for one piece.
#[derive(Clone, Copy)]
pub struct HeadMaps {
    pub scores: View,
    pub details: Option<View>,
}

impl Piece {
    /// Of its first map.
    pub fn size(&self) -> Size {
        Size::new(self.width, self.rows.len())
    }

    /// The pixels that it shows.
    pub fn pixels(&self) -> View {
        let Level { place, size, .. } = self.level;
        let rows = self.rows.end.min(size.height) - self.rows.start;
        View::packed(
            place + (3 * size.width * self.rows.start) as u64,
            Size::new(size.width, rows),
        )
    }

    /// The table entry that lists a head's wanted cells.
    pub fn scan(&self, head: usize, HeadMaps { scores, details }: HeadMaps) -> Scan {
        let stride = self.width / scores.width as usize;
        let in_map = |row: usize| (row - self.rows.start) / stride;
        let wanted =
            |map: View| map.rows_of_floats(in_map(self.wanted.start)..in_map(self.wanted.end));
        Scan {
            scores: wanted(scores),
            details: details.map(wanted).unwrap_or_default(),
            first_row: (self.wanted.start / stride) as i32,
            job: self.level.job as i32,
            level: self.level.number as i32,
            head: head as i32,
        }
    }
}

pub struct Cutter {
    /// Bands start on a multiple of this, and so on a whole cell of every map.
    multiple: usize,
    /// The rows of the first map that a cut spoils on each of its sides.
    margin: usize,
}

/// How far a cut shows in a map, and the map's stride. Both are in rows of the first map.
#[derive(Clone, Copy)]
struct Reach {
    spoiled: usize,
    stride: usize,
}

impl Reach {
    fn after(self, op: &Op) -> Self {
        let through = |axis: Axis| {
            let beyond = axis
                .pad
                .max(axis.kernel.saturating_sub(axis.stride + axis.pad));
            let stride = self.stride * axis.stride;
            Self {
                spoiled: (self.spoiled + beyond * self.stride).next_multiple_of(stride),
                stride,
            }
        };
        match op {
            Op::Conv(conv) | Op::Depthwise(conv) => through(conv.rows),
            Op::MaxPool(pool) | Op::AvgPool(pool) => through(pool.axis()),
            Op::Upsample => Self {
                stride: self.stride / 2,
                ..self
            },
            Op::Add { .. } => self,
        }
    }
}

impl Cutter {
    pub fn new(graph: &Graph, multiple: usize) -> Self {
        let mut maps = vec![Reach {
            spoiled: 0,
            stride: 1,
        }];
        for node in graph.nodes() {
            let inputs = node.inputs.iter().map(|input| maps[input.0]);
            let worst = inputs
                .max_by_key(|reach| reach.spoiled)
                .expect("a node has an input");
            maps.push(worst.after(&node.op));
        }
        let mut spoiled = 0;
        for head in graph.heads() {
            for ops in [&head.scores, &head.details] {
                spoiled = spoiled.max(ops.iter().fold(maps[head.from.0], Reach::after).spoiled);
            }
        }
        Self {
            multiple,
            margin: spoiled.next_multiple_of(multiple),
        }
    }

    /// Pieces of at most `most_rows`, which is a multiple. Returns `None` if that leaves nothing between the margins.
    pub fn cut(&self, level: Level, most_rows: usize) -> Option<Vec<Piece>> {
        let Size { width, height } = level.size.padded(self.multiple);
        if height <= most_rows {
            return Some(vec![Piece {
                level,
                width,
                rows: 0..height,
                wanted: 0..height,
            }]);
        }
        let most_wanted = most_rows
            .checked_sub(2 * self.margin)
            .filter(|&rows| rows > 0)?;
        let step = height
            .div_ceil(height.div_ceil(most_wanted))
            .next_multiple_of(self.multiple);
        log::debug!(
            "{width}×{height} pixels go in {} bands",
            height.div_ceil(step)
        );
        let band = |first: usize| Piece {
            level,
            width,
            rows: first.saturating_sub(self.margin)..height.min(first + step + self.margin),
            wanted: first..height.min(first + step),
        };
        Some((0..height).step_by(step).map(band).collect())
    }
}
