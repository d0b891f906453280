//! The kernels. Each computes a row of tiles from the rings of a [`Stream`](crate::stream::Stream).

mod choice;
mod depthwise;
mod direct;
mod narrow;
mod packed;
pub mod product;
mod stem;
pub mod transform;
mod window;
mod winograd;

use std::ops::Range;

pub use choice::{Role, pack_chain, pack_ops};
use faceloc_tensor::{Axis, Size};

use crate::buffer::{Buffer, Rows};

/// A layer's weights, packed once for the loops that use them.
pub trait Kernel: Send + Sync {
    /// The outputs that are computed together. Tiles lie on one grid for the whole map, so that a cell's rounding does
    /// not depend on how the map was divided among threads.
    fn tile(&self) -> Size;

    /// Floats for each output pixel: the layer's channels, then zeros.
    fn channels(&self) -> usize;

    /// Columns past the layer's own kernel that are read, with a weight of zero.
    fn overhang(&self) -> usize {
        0
    }

    /// Computes one row of tiles. Panics unless the rings cover `span` in the layouts that the kernel was made for.
    fn run(&self, input: &Rows, output: &mut Rows, span: &Span, scratch: &mut Buffer);
}

/// A run of whole tiles, and the input that it reads.
pub struct Span {
    pub y: isize,
    pub columns: Range<isize>,
    pub input_y: isize,
    pub input_columns: Range<isize>,
}

/// A layer ready to run.
pub struct Layer {
    pub kernel: Box<dyn Kernel>,
    pub rows: Axis,
    /// Widened by the kernel's overhang.
    pub columns: Axis,
    /// Whether it keeps the channels apart, as depthwise layers and pools do.
    pub by_channel: bool,
    /// Tiles start at this row, and at every multiple of their height from it.
    pub first_row: isize,
    /// The same for columns.
    pub first_column: isize,
}

impl Layer {
    fn new(kernel: Box<dyn Kernel>, rows: Axis, columns: Axis) -> Self {
        let columns = Axis {
            kernel: columns.kernel + kernel.overhang(),
            ..columns
        };
        Self {
            kernel,
            rows,
            columns,
            by_channel: false,
            first_row: 0,
            first_column: 0,
        }
    }

    /// The size of the output for an input of this size.
    pub fn output(&self, input: Size) -> Size {
        let columns = Axis {
            kernel: self.columns.kernel - self.kernel.overhang(),
            ..self.columns
        };
        Size::new(columns.output(input.width), self.rows.output(input.height))
    }

    /// The rows of the tiles that hold `rows`.
    pub fn whole_rows(&self, rows: Range<isize>) -> Range<isize> {
        whole(rows, self.kernel.tile().height, self.first_row)
    }

    /// The columns of the tiles that hold `columns`.
    pub fn whole_columns(&self, columns: Range<isize>) -> Range<isize> {
        whole(columns, self.kernel.tile().width, self.first_column)
    }

    pub fn span(&self, y: isize, columns: Range<isize>) -> Span {
        Span {
            y,
            input_y: self.rows.reads(y..y + 1).start,
            input_columns: self.columns.reads(columns.clone()),
            columns,
        }
    }
}

fn whole(cells: Range<isize>, tile: usize, origin: isize) -> Range<isize> {
    let tile = tile as isize;
    cells.start - (cells.start - origin).rem_euclid(tile)
        ..cells.end + (origin - cells.end).rem_euclid(tile)
}

/// Cuts `0..count` into the fewest parts of at most `most`, as even as can be: a short last part would run slowly.
#[inline(always)]
pub fn even_parts(count: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    let parts = count.div_ceil(most);
    let size = count / parts.max(1);
    let longer = count % parts.max(1);
    (0..parts)
        .map(move |part| part * size + part.min(longer)..(part + 1) * size + (part + 1).min(longer))
}

/// Where tiles of `tile` cells start so as to cover `count`, which is at least one tile. The last one steps back and
/// repeats some cells, which needs no loop of its own for a remainder.
#[inline(always)]
fn covering(count: usize, tile: usize) -> impl Iterator<Item = usize> {
    (0..count.div_ceil(tile)).map(move |index| (index * tile).min(count - tile))
}

/// Evaluates `$body` with the run-time `$count`, from 1 to 12, as the constant `$name`. No code is made for counts
/// above the constant `$most`.
macro_rules! with_constant {
    ($name:ident = $count:expr, $most:expr, $body:expr) => {
        with_constant!(@arms $name, $count, $most, $body, 1 2 3 4 5 6 7 8 9 10 11 12)
    };
    (@arms $name:ident, $count:expr, $most:expr, $body:expr, $($value:literal)*) => {
        match $count {
            $($value if const { $value <= $most } => {
                const $name: usize = $value;
                $body
            })*
            count => unreachable!("no loop for {count} at a time"),
        }
    };
}
pub(crate) use with_constant;

/// The most pixels or tiles in one tile of registers.
const MOST_ROWS: usize = 12;
