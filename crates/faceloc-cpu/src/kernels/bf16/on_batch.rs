//! A dense layer on a batch, in bf16. Unless its input holds words, it makes for each line the rows
//! of words that the line reads.

use std::ops::Range;

use faceloc_tensor::{Activation, Conv};

use super::filters::{Filters, Multiplier};
use super::narrowing;
use super::task::{Steps, Strip, Task};
use crate::batch::Operands;
use crate::kernels::conv::{LineInput, LineProduct};
use crate::rows::are_words_of;
use crate::simd::Simd;

pub struct OnBatch<S, M> {
    filters: Filters<S, M>,
    /// The values in a pixel of what is multiplied.
    pixel_step: usize,
}

impl<S: Simd, M: Multiplier<S>> OnBatch<S, M> {
    /// `activation` is the layer's own, or that of the sum after it. Neighbouring windows have to
    /// be a whole number of words apart.
    pub fn new(
        multiplier: M,
        conv: &Conv,
        activation: &Activation,
        pixel_step: usize,
        most_vectors: usize,
    ) -> Self {
        assert!((conv.columns.stride * pixel_step).is_multiple_of(2));
        Self {
            filters: Filters::new(multiplier, conv, activation, pixel_step, most_vectors),
            pixel_step,
        }
    }

    fn reads_in_place(&self, input: &LineInput, operands: &Operands<'_>) -> bool {
        input.is_stored() && are_words_of(operands.input.shape.step, self.pixel_step)
    }

    /// The words from one row of what is multiplied to the next.
    fn pitch(&self, input: &LineInput, operands: &Operands<'_>) -> usize {
        if self.reads_in_place(input, operands) {
            return operands.input.shape.pitch();
        }
        let width = operands.shape.size.width;
        let values = input.columns.reads(0..width as isize).len() * self.pixel_step;
        // Lines that lie end to end can share a tile.
        values.next_multiple_of(2 * S::LANES) / 2
    }

    /// Makes one strip of lines that have one pixel each, so that they are multiplied together.
    fn joined(strips: &[Strip]) -> Option<(Strip, Steps)> {
        let [first @ Strip { pixels: 1, .. }, second, ..] = *strips else {
            return None;
        };
        let floats =
            |from: *const f32, to: *const f32| (to.addr() - from.addr()) / size_of::<f32>();
        let steps = Steps {
            window: floats(first.window, second.window),
            result: floats(first.result, second.result),
            added: floats(first.added, second.added),
        };
        let pixels = strips.len();
        Some((Strip { pixels, ..first }, steps))
    }
}

impl<S: Simd, M: Multiplier<S>> LineProduct for OnBatch<S, M> {
    fn blocks(&self) -> usize {
        self.filters.blocks.len()
    }

    fn weights(&self) -> usize {
        self.filters.len()
    }

    fn weights_to_fetch(&self) -> &[f32] {
        self.filters.weights_to_fetch()
    }

    fn made_floats(&self, input: &LineInput, operands: &Operands<'_>) -> usize {
        if self.reads_in_place(input, operands) {
            return 0;
        }
        input.rows.kernel * self.pitch(input, operands)
    }

    fn make(&self, input: &LineInput, operands: &Operands<'_>, line: usize, made: &mut [f32]) {
        if !input.is_stored() {
            return input.compute(operands, line, made);
        }
        assert_eq!(input.pixel_step(operands), self.pixel_step);
        let row_floats = input.row_floats(operands);
        let stored = input.stored(operands, line);
        let rows = stored.chunks(operands.input.shape.pitch());
        let rows = rows.map(|row| &row[..row_floats]);
        narrowing::from_rows(self.filters.dot(), rows, self.pitch(input, operands), made);
    }

    unsafe fn multiply(
        &self,
        input: &LineInput,
        operands: &Operands<'_>,
        made: &[f32],
        lines: Range<usize>,
        blocks: Range<usize>,
        ahead: &[f32],
    ) {
        let made_floats = self.made_floats(input, operands);
        assert!(made.len() >= lines.len() * made_floats);
        let strip = |line: usize| Strip {
            window: match made_floats {
                0 => input.stored(operands, line).as_ptr(),
                _ => made
                    .as_ptr()
                    .wrapping_add((line - lines.start) * made_floats),
            },
            result: operands.output.pointer(operands.line_place(line)),
            added: operands
                .other_line(line)
                .map_or(std::ptr::null(), <[f32]>::as_ptr),
            pixels: operands.shape.size.width,
        };
        let mut strips: Vec<Strip> = lines.clone().map(strip).collect();
        let channels = self.filters.channels();
        let mut steps = Steps {
            window: input.columns.stride * self.pixel_step / 2,
            result: operands.shape.step,
            added: operands.other.map_or(0, |other| other.shape.step),
        };
        assert!(operands.other.is_none() || steps.added == channels);
        if operands.shape.size.area() == 1
            && let Some((strip, between_chips)) = Self::joined(&strips)
        {
            strips = vec![strip];
            steps = between_chips;
        }

        let pitch = self.pitch(input, operands);
        let rows = 0..input.rows.kernel;
        let runs: Vec<isize> = rows.map(|row| (row * pitch) as isize).collect();
        let task = Task {
            strips: &strips,
            steps,
            runs: &runs,
            gives_words: are_words_of(operands.shape.step, channels),
            next_input: match ahead {
                [] => input.worth_fetching(operands, &lines, self.filters.len()),
                _ => ahead,
            },
        };
        // SAFETY: each line's rows of words were made or sliced, the results and what is added were
        // sliced to their lines, and the caller has these results to itself.
        unsafe { self.filters.multiply(&task, blocks) };
    }
}
