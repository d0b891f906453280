//! A dense layer on rows, in bf16. A 1×1 layer may also compute the depthwise one before it, which
//! then gives its results as words.

use std::ops::Range;

use faceloc_tensor::{Axis, Conv, Size};

use super::filters::{Filters, Multiplier, Steps, Strip, Task};
use crate::buffer::Buffer;
use crate::kernels::interface::{Kernel, RowKernel, Span, WindowLayer};
use crate::rows::{InputRows, OutputRows, Rows};
use crate::simd::Simd;

/// About so many words are narrowed at a time, so that they stay in the nearest cache.
const CHUNK_WORDS: usize = 8 << 10;

/// Where windows overlap, so many rows of results share the narrowing of their input.
const MOST_ROWS: usize = 4;

pub struct OnRows<S, M> {
    filters: Filters<S, M>,
    rows: Axis,
    columns: Axis,
    before: Option<WindowLayer>,
    /// The values in a pixel of what is multiplied.
    pixel_step: usize,
    /// The results that are computed from one narrowing.
    chunk: Size,
}

impl<S: Simd, M: Multiplier<S>> OnRows<S, M> {
    /// Neighbouring windows have to be a whole number of words apart.
    pub fn kernel(multiplier: M, conv: &Conv, pixel_step: usize) -> Kernel {
        let overlaps = conv.rows.kernel > 2 * conv.rows.stride;
        let height = if overlaps { MOST_ROWS } else { 1 };
        Kernel::window(
            Self::new(multiplier, conv, pixel_step, height),
            conv.rows,
            conv.columns,
        )
    }

    /// A 1×1 layer, on the words that another layer gives.
    pub fn after(multiplier: M, conv: &Conv, before: WindowLayer) -> Kernel {
        let WindowLayer { rows, columns, .. } = before;
        let pixel_step = 2 * before.kernel.channels();
        let mut kernel = Self::new(multiplier, conv, pixel_step, before.kernel.tile().height);
        kernel.before = Some(before);
        Kernel::window(kernel, rows, columns)
    }

    fn new(multiplier: M, conv: &Conv, pixel_step: usize, height: usize) -> Self {
        let window_values = conv.columns.stride * pixel_step;
        assert!(window_values.is_multiple_of(2) && height <= MOST_ROWS);
        let input_rows = conv.rows.reads(0..height as isize).len();
        let width = 2 * CHUNK_WORDS / (input_rows * window_values);
        Self {
            filters: Filters::new(
                multiplier,
                conv,
                &conv.activation,
                pixel_step,
                M::MOST_VECTORS,
            ),
            rows: conv.rows,
            columns: conv.columns,
            before: None,
            pixel_step,
            chunk: Size::new((width / M::PIXELS).max(1) * M::PIXELS, height),
        }
    }

    /// Writes the words that some `columns` of the results from row `y` on read, in rows that are
    /// `pitch` apart.
    fn make_words(
        &self,
        input: &InputRows,
        y: isize,
        columns: Range<isize>,
        pitch: usize,
        words: &mut [f32],
    ) {
        let rows = y..y + self.chunk.height as isize;
        let Some(before) = &self.before else {
            assert!(input.channel_step() == 1 && input.pixel_step() == self.pixel_step);
            let read = self.columns.reads(columns);
            let rows = self.rows.reads(rows).map(|y| input.span(y, read.clone()));
            return self.filters.narrow_rows(rows, pitch, words);
        };
        let step = before.kernel.channels();
        if M::RUN_MULTIPLE > 1 && !step.is_multiple_of(M::RUN_MULTIPLE) {
            for row in words.chunks_exact_mut(pitch).take(rows.len()) {
                row[columns.len() * step..][..M::RUN_MULTIPLE].fill(0.0);
            }
        }
        let mut output = Rows::with_pitch(words, rows, columns.clone(), step, pitch);
        before.kernel.run(
            input,
            &mut output,
            &before.span(y, columns),
            &mut Buffer::default(),
        );
    }
}

impl<S: Simd, M: Multiplier<S>> RowKernel for OnRows<S, M> {
    fn tile(&self) -> Size {
        Size::new(1, self.chunk.height)
    }

    fn channels(&self) -> usize {
        self.filters.channels()
    }

    fn run(&self, input: &InputRows, output: &mut OutputRows, span: &Span, scratch: &mut Buffer) {
        assert_eq!(output.pixel_step(), self.channels());
        let Size { width, height } = self.chunk;
        let input_rows = self.rows.reads(span.y..span.y + height as isize);
        let widest = self
            .columns
            .reads(0..width.min(span.columns.len()) as isize)
            .len();
        let steps = Steps {
            window: self.columns.stride * self.pixel_step / 2,
            run: self.filters.row_pitch(widest * self.pixel_step),
            result: self.channels(),
            added: 0,
        };
        scratch.grow(input_rows.len() * steps.run + self.filters.overrun(steps.window));
        let results = output.pointers_mut::<MOST_ROWS>(span.y, &span.columns);

        for first in (0..span.columns.len()).step_by(width) {
            let pixels = width.min(span.columns.len() - first);
            let start = span.columns.start + first as isize;
            self.make_words(
                input,
                span.y,
                start..start + pixels as isize,
                steps.run,
                scratch,
            );
            let strips: [Strip; MOST_ROWS] = std::array::from_fn(|row| Strip {
                window: scratch
                    .as_ptr()
                    .wrapping_add(row * self.rows.stride * steps.run),
                result: results[row].wrapping_add(first * steps.result),
                added: std::ptr::null(),
                pixels,
            });
            let task = Task {
                strips: &strips[..height],
                steps,
                next_input: &[],
            };
            // SAFETY: the windows have just been narrowed into a scratch that has the overrun, and
            // the ring was checked to hold the span.
            unsafe { self.filters.multiply(&task, 0..self.filters.blocks.len()) };
        }
    }
}
