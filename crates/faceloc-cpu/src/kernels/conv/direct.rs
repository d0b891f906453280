//! Any dense layer on rows, by the direct product of [`Filters`].

use faceloc_tensor::{Axis, Conv};

use super::filters::{Filters, InputSteps, Pixel, Runs};
use crate::buffer::Buffer;
use crate::kernels::interface::{RowKernel, Span};
use crate::rows::{InputRows, OutputRows};
use crate::simd::Simd;

/// The pixels that go through all blocks of outputs before the next ones do.
const PIXELS_AT_ONCE: usize = 48;

pub struct Direct<S: Simd> {
    filters: Filters<S>,
    rows: Axis,
    columns: Axis,
    inputs: usize,
}

impl<S: Simd> Direct<S> {
    pub fn new(simd: S, conv: &Conv) -> Self {
        Self {
            filters: Filters::new(simd, conv, &conv.activation),
            rows: conv.rows,
            columns: conv.columns,
            inputs: conv.inputs(),
        }
    }
}

impl<S: Simd> RowKernel for Direct<S> {
    fn channels(&self) -> usize {
        self.filters.channels()
    }

    fn weights(&self) -> usize {
        self.filters.len()
    }

    fn run(&self, input: &InputRows, output: &mut OutputRows, span: &Span, _: &mut Buffer) {
        let steps = InputSteps {
            channels: self.inputs,
            pixel: input.pixel_step(),
            channel: input.channel_step(),
        };
        let input_channels = if steps.channel == 1 { steps.pixel } else { 3 };
        assert!(input_channels >= self.inputs && output.pixel_step() == self.channels());
        assert_eq!(span.input_columns, self.columns.reads(span.columns.clone()));
        let rows = input.window(span.input_y, self.rows.kernel, &span.input_columns);
        // SAFETY: all rows lie in one buffer.
        let offsets = rows.iter().map(|row| unsafe { row.offset_from(rows[0]) });
        let runs = Runs::new(offsets, self.columns.kernel, steps);
        let [to] = output.pointers_mut(span.y, self.tile().height, &span.columns);
        let pixel = |x: usize| Pixel {
            window: rows[0].wrapping_add(x * self.columns.stride * steps.pixel),
            result: to.wrapping_add(x * self.channels()),
            added: std::ptr::null(),
        };
        let pixels: Vec<Pixel> = (0..span.columns.len()).map(pixel).collect();
        for some in pixels.chunks(PIXELS_AT_ONCE) {
            // SAFETY: both sets of rows were checked to hold the span.
            unsafe {
                self.filters
                    .multiply(some, &runs, 0..self.filters.blocks(), &[])
            };
        }
    }
}
