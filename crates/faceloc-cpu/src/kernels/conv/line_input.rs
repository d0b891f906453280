//! What a dense layer on a batch reads for each line of its result: rows of a stored map, or a line
//! of the depthwise layer before it, which is computed just in time and never stored.

use std::ops::Range;

use faceloc_tensor::{Axis, Conv, Size};

use crate::batch::{BatchMaps, Operands, Reach};
use crate::buffer::Buffer;
use crate::kernels::interface::{Before, WindowLayer};
use crate::rows::OutputRows;

/// So many floats of weights stay in the cache, and need not be fetched ahead.
const CACHED_WEIGHTS: usize = 32 << 10;

pub struct LineInput {
    before: Option<WindowLayer>,
    /// The dense layer's own window.
    pub rows: Axis,
    pub columns: Axis,
}

impl LineInput {
    /// The stored map that a layer reads.
    pub fn of(conv: &Conv) -> Self {
        Self {
            before: None,
            rows: conv.rows,
            columns: conv.columns,
        }
    }

    /// The results of another layer, for a 1×1 layer.
    pub fn after(Before { layer, ops }: Before) -> Self {
        assert!(layer.kernel.tile().area() == 1 && ops == 1);
        let point = Axis::new(1, 1, 0);
        Self {
            before: Some(layer),
            rows: point,
            columns: point,
        }
    }

    /// The ops up to the dense layer, with that.
    pub fn ops(&self) -> usize {
        1 + usize::from(self.before.is_some())
    }

    pub fn reach(&self, input: Size) -> Reach {
        let pad = match &self.before {
            Some(before) => before.rows.pad.max(before.columns.pad),
            None => self.rows.pad.max(self.columns.pad),
        };
        Reach::padded(input, pad)
    }

    /// The floats in a pixel of the stored map, or the words in one that is computed.
    pub fn pixel_step(&self, operands: &Operands<'_>) -> usize {
        let before = self.before.as_ref();
        before.map_or(operands.input.shape.step, |layer| layer.kernel.channels())
    }

    /// The floats that a line reads of each row.
    pub fn row_floats(&self, operands: &Operands<'_>) -> usize {
        let width = operands.shape.size.width;
        self.columns.reads(0..width as isize).len() * self.pixel_step(operands)
    }

    /// The floats that [`Self::compute`] writes.
    pub fn computed_floats(&self, operands: &Operands<'_>) -> usize {
        self.before
            .as_ref()
            .map_or(0, |_| self.row_floats(operands))
    }

    /// Whether the layer reads the stored map, and not another layer's results.
    pub fn is_stored(&self) -> bool {
        self.before.is_none()
    }

    /// Computes a line of the layer before.
    pub fn compute(&self, operands: &Operands<'_>, line: usize, to: &mut [f32]) {
        let before = self.before.as_ref().expect("there is a layer before");
        let (chip, y) = operands.locate(line);
        let y = y as isize;
        let columns = 0..operands.shape.size.width as isize;
        let mut output = OutputRows::new(y, columns.clone(), before.kernel.channels(), [to]);
        let span = before.span(y, columns);
        let input = operands.input.rows(chip);
        before
            .kernel
            .run(&input, &mut output, &span, &mut Buffer::default());
    }

    /// The part of the stored map that the windows of a line read.
    pub fn stored<'a>(&self, operands: &Operands<'a>, line: usize) -> &'a [f32] {
        let (chip, y) = operands.locate(line);
        let shape = operands.input.shape;
        let corner = self.rows.pad * shape.pitch() + self.columns.pad * shape.step;
        let first = shape.at(chip, y * self.rows.stride, 0) - corner;
        let len = (self.rows.kernel - 1) * shape.pitch() + self.row_floats(operands);
        &operands.input.values[first..first + len]
    }

    /// The stored rows that only the chunk after these lines reads, if they are more worth fetching
    /// ahead than so many floats of `weights`. A large map comes from the last level of cache.
    pub fn worth_fetching<'a>(
        &self,
        operands: &Operands<'a>,
        lines: &Range<usize>,
        weights: usize,
    ) -> &'a [f32] {
        if weights > CACHED_WEIGHTS {
            return &[];
        }
        let rows = self.before.as_ref().map_or(self.rows, |before| before.rows);
        let BatchMaps { shape, values } = operands.input;
        let (chip, last) = operands.locate(lines.end - 1);
        let first_unread = last * rows.stride + rows.kernel - rows.pad;
        let rest = values
            .get(shape.at(chip, first_unread, 0)..)
            .unwrap_or_default();
        &rest[..rest.len().min(lines.len() * rows.stride * shape.pitch())]
    }
}
