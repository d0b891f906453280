//! A dense layer on rows, in bf16.

use std::ops::Range;

use faceloc_tensor::{Axis, Conv, Size};
use smallvec::SmallVec;

use super::filters::{Filters, Multiplier};
use super::narrowing;
use super::task::{Steps, Strip, Task};
use crate::buffer::Buffer;
use crate::kernels::interface::{Kernel, RowKernel, Span, WindowLayer};
use crate::rows::{InputRows, OutputRows};
use crate::simd::Simd;

/// About so many words are multiplied at a time, so that they stay in the nearest cache.
const CHUNK_WORDS: usize = 8 << 10;

/// Where windows overlap, so many rows of results share the narrowing of their input.
const MOST_ROWS: usize = 4;

/// A window with so many rows needs no allocation.
const FEW_RUNS: usize = 8;

/// Where a layer gets the words that it multiplies.
pub enum Words {
    /// Its input holds them, and they are read where they lie.
    Given,
    /// It narrows interleaved floats.
    OfPixels,
    /// It narrows the three planes of a canvas.
    OfPlanes,
    /// It is a 1×1 layer, and computes them with the depthwise layer before it.
    OfLayer(WindowLayer),
}

pub struct OnRows<S, M> {
    filters: Filters<S, M>,
    rows: Axis,
    columns: Axis,
    words: Words,
    /// The values in a pixel of what is multiplied.
    pixel_step: usize,
    /// The results that are computed at a time.
    chunk: Size,
}

impl<S: Simd, M: Multiplier<S>> OnRows<S, M> {
    /// Neighbouring windows have to be a whole number of words apart.
    pub fn kernel(multiplier: M, conv: &Conv, words: Words, pixel_step: usize) -> Kernel {
        let window_values = conv.columns.stride * pixel_step;
        assert!(window_values.is_multiple_of(2));
        let overlaps = conv.rows.kernel > 2 * conv.rows.stride;
        let (rows, columns, height) = match &words {
            Words::OfLayer(layer) => (layer.rows, layer.columns, layer.kernel.tile().height),
            Words::OfPixels | Words::OfPlanes if overlaps => (conv.rows, conv.columns, MOST_ROWS),
            _ => (conv.rows, conv.columns, 1),
        };
        assert!(height <= MOST_ROWS);
        let input_rows = conv.rows.reads(0..height as isize).len();
        let width = 2 * CHUNK_WORDS / (input_rows * window_values);
        let activation = &conv.activation;
        let kernel = Self {
            filters: Filters::new(multiplier, conv, activation, pixel_step, M::MOST_VECTORS),
            rows: conv.rows,
            columns: conv.columns,
            words,
            pixel_step,
            chunk: Size::new((width / M::PIXELS).max(1) * M::PIXELS, height),
        };
        Kernel::window(kernel, rows, columns)
    }

    /// The words that some `columns` of a row of tiles read. Returns where each row of them starts.
    fn find_words(
        &self,
        input: &InputRows,
        y: isize,
        columns: Range<isize>,
        scratch: &mut Buffer,
    ) -> SmallVec<[*const f32; 2 * FEW_RUNS]> {
        let result_rows = y..y + self.chunk.height as isize;
        let rows = self.rows.reads(result_rows.clone());
        let read = self.columns.reads(columns.clone());
        let count = rows.len();
        let pitch = match self.words {
            // Rows that lie end to end can share a tile.
            Words::OfLayer(_) => columns.len() * self.pixel_step / 2,
            _ => narrowing::row_pitch(read.len() * self.pixel_step),
        };
        let dot = self.filters.dot();
        scratch.grow(count * pitch);
        match &self.words {
            Words::Given => {
                assert!(input.holds_words_of(self.pixel_step));
                return rows.map(|y| input.pointers::<1>(y, &read)[0]).collect();
            }
            Words::OfPixels => {
                assert!(input.channel_step() == 1 && input.pixel_step() == self.pixel_step);
                let rows = rows.map(|y| input.span(y, read.clone()));
                narrowing::from_rows(dot, rows, pitch, scratch);
            }
            Words::OfPlanes => {
                assert!(input.pixel_step() == 1 && input.channel_step() > 1);
                for (y, words) in rows.zip(scratch.chunks_mut(pitch)) {
                    let [red] = input.pointers(y, &read);
                    let plane = input.channel_step();
                    // SAFETY: the planar ring was checked to hold these columns.
                    unsafe { narrowing::from_planes(dot, red, plane, read.len(), words) };
                }
            }
            Words::OfLayer(layer) => {
                let step = layer.kernel.channels();
                let places = scratch.chunks_exact_mut(pitch).take(result_rows.len());
                let mut words = OutputRows::new(y, columns.clone(), step, places);
                let span = layer.span(y, columns);
                let unused = &mut Buffer::default();
                layer.kernel.run(input, &mut words, &span, unused);
            }
        }
        let first = scratch.as_ptr();
        (0..count)
            .map(|row| first.wrapping_add(row * pitch))
            .collect()
    }
}

impl<S: Simd, M: Multiplier<S>> RowKernel for OnRows<S, M> {
    fn tile(&self) -> Size {
        Size::new(1, self.chunk.height)
    }

    fn channels(&self) -> usize {
        self.filters.channels()
    }

    fn weights(&self) -> usize {
        self.filters.len()
    }

    fn run(&self, input: &InputRows, output: &mut OutputRows, span: &Span, scratch: &mut Buffer) {
        let Size { width, height } = self.chunk;
        let gives_words = output.holds_words_of(self.channels());
        let steps = Steps {
            window: self.columns.stride * self.pixel_step / 2,
            result: output.pixel_step(),
            added: 0,
        };
        let results = output.pointers_mut::<MOST_ROWS>(span.y, self.tile().height, &span.columns);

        for first in (0..span.columns.len()).step_by(width) {
            let pixels = width.min(span.columns.len() - first);
            let start = span.columns.start + first as isize;
            let rows = self.find_words(input, span.y, start..start + pixels as isize, scratch);
            let distance = |row: &*const f32| {
                (row.addr() as isize - rows[0].addr() as isize) / size_of::<f32>() as isize
            };
            let runs: SmallVec<[isize; FEW_RUNS]> =
                rows[..self.rows.kernel].iter().map(distance).collect();
            let strips: [Strip; MOST_ROWS] = std::array::from_fn(|row| Strip {
                window: rows[row.min(height - 1) * self.rows.stride],
                result: results[row].wrapping_add(first * steps.result),
                added: std::ptr::null(),
                pixels,
            });
            let task = Task {
                strips: &strips[..height],
                steps,
                runs: &runs,
                gives_words,
                next_input: &[],
            };
            // SAFETY: the rows of words hold these windows, and are evenly apart if there is more
            // than one strip. The output was checked to hold the span.
            unsafe { self.filters.multiply(&task, 0..self.filters.blocks.len()) };
        }
    }
}
