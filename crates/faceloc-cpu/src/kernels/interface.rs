//! The three ways in which a kernel is called. Both schedules call the first two, so an op needs
//! only one kernel of either kind to run everywhere.

use std::ops::Range;

use faceloc_tensor::{Axis, Size};

use crate::batch::{Operands, Reach};
use crate::buffer::Buffer;
use crate::rows::{InputRows, OutputRows};
use crate::team::Team;

/// A kernel with its weights packed.
pub enum Kernel {
    /// Slides a window over one map, and so needs only a few of its rows at a time.
    Window(WindowLayer),
    /// Reads its inputs anywhere, and so needs them whole.
    Map(Box<dyn MapKernel>),
    /// Takes many chips at once. It is chosen only for a batch.
    Batch(Box<dyn BatchKernel>),
}

/// A kernel, and how many of its site's ops it computes.
pub struct Chosen {
    pub kernel: Kernel,
    pub ops: usize,
    /// Whether it takes up the site's offer of words. Its input then has to hold those.
    pub reads_words: bool,
    /// Whether it gives words of bf16 if its output has half the floats in a pixel.
    pub can_give_words: bool,
}

impl Chosen {
    pub fn able_to_give_words(self) -> Self {
        Self {
            can_give_words: true,
            ..self
        }
    }
}

impl Kernel {
    /// A kernel whose window slides down by `rows` and across by `columns`.
    pub fn window(kernel: impl RowKernel + 'static, rows: Axis, columns: Axis) -> Self {
        Self::Window(WindowLayer::new(kernel, rows, columns))
    }

    pub fn for_ops(self, ops: usize) -> Chosen {
        Chosen {
            kernel: self,
            ops,
            reads_words: false,
            can_give_words: false,
        }
    }
}

/// Computes a row of tiles from a few rows of one map.
pub trait RowKernel: Send + Sync {
    /// The outputs that are computed together. Tiles lie on one grid for the whole map, so that a
    /// cell's rounding does not depend on how the map was divided among threads.
    fn tile(&self) -> Size {
        Size::new(1, 1)
    }

    /// The floats in each output pixel: the layer's channels, then zeros.
    fn channels(&self) -> usize;

    /// The floats of packed weights, if they are so many that reading them for each row of tiles
    /// takes time.
    fn weights(&self) -> usize {
        0
    }

    /// The columns past the layer's own window that are read, with a weight of zero.
    fn overhang(&self) -> usize {
        0
    }

    /// Computes one row of tiles. Panics unless both sets of rows cover `span`, in the layouts that
    /// the kernel was made for. Interleaved rows may be parts of a stored map, so nothing past the
    /// span is read or written there.
    fn run(&self, input: &InputRows, output: &mut OutputRows, span: &Span, scratch: &mut Buffer);
}

/// A run of whole tiles, and the input that it reads.
pub struct Span {
    pub y: isize,
    pub columns: Range<isize>,
    pub input_y: isize,
    pub input_columns: Range<isize>,
}

impl Span {
    /// The part of each of the first `count` input rows that the span reads.
    pub fn input_rows<'a>(&self, input: &'a InputRows, count: usize) -> Vec<&'a [f32]> {
        let rows = self.input_y..self.input_y + count as isize;
        rows.map(|y| input.span(y, self.input_columns.clone()))
            .collect()
    }
}

/// A [`RowKernel`], with the geometry of its window and the grid of its tiles.
pub struct WindowLayer {
    pub kernel: Box<dyn RowKernel>,
    pub rows: Axis,
    /// The window across, widened by the kernel's overhang.
    pub columns: Axis,
    /// Tiles start at this row, and at every multiple of their height from it.
    pub first_row: isize,
    /// Tiles start at this column, and at every multiple of their width from it.
    pub first_column: isize,
    /// Whether its results are narrowed to words of bf16, for the next layer.
    pub gives_words: bool,
}

/// A depthwise layer that the kernel of the 1×1 layer after it computes, so that its results are
/// never stored.
pub struct Before {
    pub layer: WindowLayer,
    /// The ops that it computes.
    pub ops: usize,
}

impl WindowLayer {
    pub fn new(kernel: impl RowKernel + 'static, rows: Axis, columns: Axis) -> Self {
        let columns = Axis {
            kernel: columns.kernel + kernel.overhang(),
            ..columns
        };
        Self {
            kernel: Box::new(kernel),
            rows,
            columns,
            first_row: 0,
            first_column: 0,
            gives_words: false,
        }
    }

    /// The floats that a pixel of its results takes.
    pub fn pixel_step(&self) -> usize {
        self.kernel.channels() >> usize::from(self.gives_words)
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
        rounded_outward(rows, self.kernel.tile().height, self.first_row)
    }

    /// The columns of the tiles that hold `columns`.
    pub fn whole_columns(&self, columns: Range<isize>) -> Range<isize> {
        rounded_outward(columns, self.kernel.tile().width, self.first_column)
    }

    /// The run of tiles that starts at row `y` and covers `columns`.
    pub fn span(&self, y: isize, columns: Range<isize>) -> Span {
        Span {
            y,
            input_y: self.rows.reads(y..y + 1).start,
            input_columns: self.columns.reads(columns.clone()),
            columns,
        }
    }
}

/// Widens `cells` to the lines of a grid that has one at `origin`, and one every `tile` cells.
fn rounded_outward(cells: Range<isize>, tile: usize, origin: isize) -> Range<isize> {
    let tile = tile as isize;
    let start = cells.start - (cells.start - origin).rem_euclid(tile);
    let end = cells.end + (origin - cells.end).rem_euclid(tile);
    start..end
}

/// Computes part of a row from maps that are whole in memory.
pub trait MapKernel: Send + Sync {
    /// Fills `output` with the pixels of row `y` from column `first` on. A pixel has `step` floats,
    /// which are the fewest whole vectors that hold the result's channels.
    fn run(&self, inputs: &[WholeMap<'_>], y: usize, first: usize, output: &mut [f32], step: usize);
}

/// An interleaved map whose pixels are the fewest whole vectors that hold its channels.
#[derive(Clone, Copy)]
pub struct WholeMap<'a> {
    /// The floats from the map's first pixel on.
    pub values: &'a [f32],
    pub size: Size,
    /// The floats from one pixel to the next.
    pub step: usize,
    /// The floats from one row to the next.
    pub pitch: usize,
}

impl<'a> WholeMap<'a> {
    /// The floats of row `y`, or none if the map has no such row.
    #[inline(always)]
    pub fn row(&self, y: usize) -> &'a [f32] {
        if y >= self.size.height {
            return &[];
        }
        &self.values[y * self.pitch..][..self.size.width * self.step]
    }
}

/// Computes a layer for all the chips of a batch, so that its weights are read once for them all.
pub trait BatchKernel: Send + Sync {
    /// What the kernel reads of an input of this size, and round it.
    fn reach(&self, input: Size) -> Reach;

    /// The floats of packed weights.
    fn weights(&self) -> usize {
        0
    }

    /// The packed weights, if the kernel before this one should fetch their start into the cache.
    fn weights_to_fetch(&self) -> &[f32] {
        &[]
    }

    /// Writes each output map and the zeros round it. Panics unless the input has room for its
    /// reach.
    /// `common` is scratch memory for what the threads make together.
    fn run(&self, operands: Operands<'_>, team: &mut Team<'_>, common: &mut Buffer);
}
