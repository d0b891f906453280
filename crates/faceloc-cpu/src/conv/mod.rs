//! The convolution kernels, and which of them a layer gets.

mod direct;
mod narrow;
mod product;
mod stem;
mod transform;
mod winograd;

use std::ops::Range;

use faceloc_tensor::{Axis, Conv, Size};

use crate::buffer::{Buffer, Layout, Rows};
use crate::simd::Simd;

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
    /// Tiles start at this row, and at every multiple of their height from it.
    pub first_row: isize,
}

impl Layer {
    /// The rows of the tiles that hold `rows`.
    pub fn whole_rows(&self, rows: Range<isize>) -> Range<isize> {
        whole(rows, self.kernel.tile().height, self.first_row)
    }

    /// The columns of the tiles that hold `columns`.
    pub fn whole_columns(&self, columns: Range<isize>) -> Range<isize> {
        whole(columns, self.kernel.tile().width, 0)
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
    cells.start - (cells.start - origin).rem_euclid(tile)..cells.end + (origin - cells.end).rem_euclid(tile)
}

/// Packs a chain of layers.
pub fn pack<S: Simd>(simd: S, convs: &[Conv]) -> Vec<Layer> {
    let mut layout = Layout::Planar;
    let mut layers = Vec::with_capacity(convs.len());
    for (index, conv) in convs.iter().enumerate() {
        let kernel = choose(simd, conv, layout, index + 1 == convs.len());
        layout = Layout::Interleaved(kernel.channels());
        let columns = Axis { kernel: conv.columns.kernel + kernel.overhang(), ..conv.columns };
        layers.push(Layer { kernel, rows: conv.rows, columns, first_row: 0 });
    }
    // A layer's tiles start where the next one's reads do. Otherwise each layer would round a band's margin up again.
    for index in (1..layers.len()).rev() {
        let (rows, first_row) = (layers[index].rows, layers[index].first_row);
        layers[index - 1].first_row = rows.reads(first_row..first_row + 1).start;
    }
    layers
}

fn choose<S: Simd>(simd: S, conv: &Conv, input: Layout, last: bool) -> Box<dyn Kernel> {
    match (input, conv.square()) {
        (Layout::Planar, Some((5, 2, _))) => Box::new(stem::Stem::new(simd, conv)),
        (Layout::Interleaved(_), _) if last && conv.columns.stride == 1 && conv.outputs() <= narrow::MOST_OUTPUTS => {
            Box::new(narrow::Narrow::new(simd, conv))
        }
        (Layout::Interleaved(_), Some((5, 1, _))) => Box::new(winograd::Winograd::<S, 4, 1>::new(simd, conv)),
        (Layout::Interleaved(_), Some((5, 2, _))) => Box::new(winograd::Winograd::<S, 6, 2>::new(simd, conv)),
        (Layout::Interleaved(_), Some((3, 1, _))) => Box::new(winograd::Winograd::<S, 6, 1>::new(simd, conv)),
        _ => Box::new(direct::Direct::new(simd, conv)),
    }
}

/// Cuts `0..count` into the fewest parts of at most `most`, as even as can be: a short last part would run slowly.
#[inline(always)]
pub fn even_parts(count: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    let parts = count.div_ceil(most);
    let (size, longer) = (count / parts.max(1), count % parts.max(1));
    (0..parts).map(move |part| part * size + part.min(longer)..(part + 1) * size + (part + 1).min(longer))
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
use with_constant;

/// The most pixels or tiles in one tile of registers.
const MOST_ROWS: usize = 12;
