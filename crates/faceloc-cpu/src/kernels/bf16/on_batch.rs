//! A dense layer on a batch, in bf16. What it makes for a line is the rows that the line reads,
//! narrowed.

use std::ops::Range;

use faceloc_tensor::{Activation, Conv};

use super::filters::{Filters, Multiplier, Steps, Strip, Task};
use crate::batch::Operands;
use crate::kernels::conv::{LineInput, LineProduct};
use crate::simd::Simd;

pub struct OnBatch<S, M> {
    filters: Filters<S, M>,
    /// The values in a pixel of what is multiplied.
    pixel_step: usize,
}

impl<S: Simd, M: Multiplier<S>> OnBatch<S, M> {
    /// `activation` is the layer's own, or that of the sum after it. Neighbouring windows have to be
    /// a whole number of words apart.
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

    /// The words from one narrowed row to the next.
    fn pitch(&self, input: &LineInput, operands: &Operands<'_>) -> usize {
        let width = operands.shape.size.width;
        let values = input.columns.reads(0..width as isize).len() * self.pixel_step;
        self.filters.row_pitch(values)
    }

    fn steps(&self, input: &LineInput, operands: &Operands<'_>) -> Steps {
        let channels = operands.shape.step;
        let other = operands.other_of_same_shape();
        let along_a_line = Steps {
            window: input.columns.stride * self.pixel_step / 2,
            run: self.pitch(input, operands),
            result: channels,
            added: other.map_or(0, |_| channels),
        };
        if operands.shape.size.area() > 1 {
            return along_a_line;
        }
        // Each chip has one pixel, and those of all chips make one strip.
        Steps {
            window: self.filters.runs * along_a_line.run,
            result: operands.shape.floats(),
            added: other.map_or(0, |other| other.shape.floats()),
            ..along_a_line
        }
    }
}

impl<S: Simd, M: Multiplier<S>> LineProduct for OnBatch<S, M> {
    fn channels(&self) -> usize {
        self.filters.channels()
    }

    fn blocks(&self) -> usize {
        self.filters.blocks.len()
    }

    fn weights(&self) -> usize {
        self.filters.len()
    }

    fn made_floats(&self, input: &LineInput, operands: &Operands<'_>) -> usize {
        self.filters.runs * self.pitch(input, operands)
    }

    fn overrun(&self, input: &LineInput, operands: &Operands<'_>) -> usize {
        self.filters.overrun(self.steps(input, operands).window)
    }

    fn make(&self, input: &LineInput, operands: &Operands<'_>, line: usize, made: &mut [f32]) {
        let row_floats = input.row_floats(operands);
        let pitch = self.pitch(input, operands);
        if input.compute(operands, line, made) {
            return made[row_floats..pitch].fill(0.0);
        }
        assert_eq!(input.pixel_step(operands), self.pixel_step);
        let rows = input
            .stored(operands, line)
            .chunks(operands.input.shape.pitch());
        self.filters
            .narrow_rows(rows.map(|row| &row[..row_floats]), pitch, made);
    }

    unsafe fn multiply(
        &self,
        input: &LineInput,
        operands: &Operands<'_>,
        made: &[f32],
        lines: Range<usize>,
        blocks: Range<usize>,
    ) {
        let steps = self.steps(input, operands);
        let made_floats = self.filters.runs * steps.run;
        assert!(made.len() >= lines.len() * made_floats + self.filters.overrun(steps.window));
        let strip = |line: usize| Strip {
            window: made
                .as_ptr()
                .wrapping_add((line - lines.start) * made_floats),
            result: operands.output.pointer(operands.line_place(line)),
            added: operands
                .other_line(line)
                .map_or(std::ptr::null(), <[f32]>::as_ptr),
            pixels: operands.shape.size.width,
        };
        let mut strips: Vec<Strip> = lines.clone().map(strip).collect();
        if operands.shape.size.area() == 1 {
            strips[0].pixels = lines.len();
            strips.truncate(1);
        }
        let task = Task {
            strips: &strips,
            steps,
            next_input: input.worth_fetching(operands, &lines, self.filters.len()),
        };
        // SAFETY: `make` has narrowed each line's rows, the results and what is added were sliced to
        // their lines, and the caller has these results to itself.
        unsafe { self.filters.multiply(&task, blocks) };
    }
}
