//! The layers that a stream goes through, and what is known of their maps.

use std::ops::Range;

use faceloc_tensor::Size;

use crate::buffer::Buffer;
use crate::kernels::WindowLayer;
use crate::rows::{InputRows, OutputRows};
use crate::schedule::timing::Clock;

/// What all the regions of one image share. Map 0 is the source's, and map `n + 1` the output of
/// layer `n`.
pub struct Route<'a> {
    pub layers: &'a [WindowLayer],
    /// The size of each map.
    pub sizes: Vec<Size>,
    pub blank: Option<Blank<'a>>,
    pub fork: Option<Fork>,
    pub clock: Clock,
}

/// The parts of each layer's map that hold one known value.
pub struct Blank<'a> {
    /// For each layer, the value of a blank pixel.
    pub values: &'a [Vec<f32>],
    /// For each layer and each row, the columns that are blank.
    pub columns: Vec<Vec<Range<isize>>>,
}

/// A map that [`Run::around`] reads too. The layers after it keep its size.
#[derive(Clone, Copy)]
pub struct Fork {
    pub map: usize,
    /// The cells that are read on each side of a cell of the region.
    pub reach: usize,
}

impl<'a> Route<'a> {
    pub fn new(layers: &'a [WindowLayer], first: Size) -> Self {
        let mut sizes = vec![first];
        for layer in layers {
            sizes.push(layer.output(sizes[sizes.len() - 1]));
        }
        Self {
            layers,
            sizes,
            blank: None,
            fork: None,
            clock: Clock::default(),
        }
    }

    /// The size of the last map.
    pub fn output(&self) -> Size {
        self.sizes[self.layers.len()]
    }

    /// Computes some `columns` in one row of a layer's tiles, and fills those that are blank.
    pub fn compute(
        &self,
        index: usize,
        rows: &Range<isize>,
        columns: Range<isize>,
        input: &InputRows<'_>,
        output: &mut OutputRows<'_>,
        scratch: &mut Buffer,
    ) {
        let Range { start, end } = columns;
        let mut gap = end..end;
        if let Some(blank) = &self.blank
            && let columns = &blank.columns[index][rows.start.max(0) as usize]
            && !columns.is_empty()
        {
            gap = columns.start.clamp(start, end)..columns.end.clamp(start, end);
            for y in rows.clone() {
                repeat(&blank.values[index], output.span_mut(y, gap.clone()));
            }
        }
        let layer = &self.layers[index];
        for columns in [start..gap.start, gap.end..end] {
            if !columns.is_empty() {
                let span = layer.span(rows.start, columns);
                layer.kernel.run(input, output, &span, scratch);
            }
        }
    }
}

/// Fills `row` with `pixel`, in copies that double in length.
fn repeat(pixel: &[f32], row: &mut [f32]) {
    let mut filled = pixel.len().min(row.len());
    row[..filled].copy_from_slice(&pixel[..filled]);
    while filled < row.len() {
        let len = filled.min(row.len() - filled);
        row.copy_within(..len, filled);
        filled += len;
    }
}
