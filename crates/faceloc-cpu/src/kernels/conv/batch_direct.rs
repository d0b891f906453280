//! Any dense layer on a batch in f32, by the direct product of [`Filters`]. It may also compute the
//! sum after the layer.

use std::ops::Range;

use faceloc_tensor::{Activation, Conv};

use super::by_lines::{ByLines, LineProduct};
use super::filters::{Filters, InputSteps, Pixel, Runs};
use super::line_input::LineInput;
use crate::batch::Operands;
use crate::kernels::interface::Kernel;
use crate::simd::Simd;

struct BatchDirect<S> {
    filters: Filters<S>,
    inputs: usize,
}

/// `activation` is the layer's own, or that of the sum after it.
pub fn kernel<S: Simd>(simd: S, input: LineInput, conv: &Conv, activation: &Activation) -> Kernel {
    let product = BatchDirect {
        filters: Filters::new(simd, conv, activation),
        inputs: conv.inputs(),
    };
    Kernel::Batch(Box::new(ByLines::new(input, product)))
}

impl<S: Simd> LineProduct for BatchDirect<S> {
    fn blocks(&self) -> usize {
        self.filters.blocks()
    }

    fn weights(&self) -> usize {
        self.filters.len()
    }

    /// A stored map is read where it lies.
    fn made_floats(&self, input: &LineInput, operands: &Operands<'_>) -> usize {
        input.computed_floats(operands)
    }

    fn make(&self, input: &LineInput, operands: &Operands<'_>, line: usize, made: &mut [f32]) {
        input.compute(operands, line, made);
    }

    unsafe fn multiply(
        &self,
        input: &LineInput,
        operands: &Operands<'_>,
        made: &[f32],
        lines: Range<usize>,
        blocks: Range<usize>,
        _: &[f32],
    ) {
        let steps = InputSteps {
            channels: self.inputs,
            pixel: input.pixel_step(operands),
            channel: 1,
        };
        assert!(steps.pixel >= self.inputs);
        let rows = (0..input.rows.kernel).map(|row| (row * operands.input.shape.pitch()) as isize);
        let runs = Runs::new(rows, input.columns.kernel, steps);
        let next_input = input.worth_fetching(operands, &lines, self.filters.len());

        let width = operands.shape.size.width;
        let channels = self.filters.channels();
        assert_eq!(operands.shape.step, channels);
        assert!(
            operands
                .other
                .is_none_or(|other| other.shape.step == channels)
        );
        let window_step = input.columns.stride * steps.pixel;
        let made_floats = self.made_floats(input, operands);
        let mut pixels = Vec::with_capacity(lines.len() * width);
        for (index, line) in lines.enumerate() {
            let windows = match made_floats {
                0 => input.stored(operands, line),
                _ => &made[index * made_floats..][..made_floats],
            };
            let results = operands.output.pointer(operands.line_place(line));
            let added = operands.other_line(line).map(<[f32]>::as_ptr);
            pixels.extend((0..width).map(|x| Pixel {
                window: windows.as_ptr().wrapping_add(x * window_step),
                result: results.wrapping_add(x * channels),
                added: added.map_or(std::ptr::null(), |added| added.wrapping_add(x * channels)),
            }));
        }
        // SAFETY: each line of all three maps was sliced to its pixels, and the caller has these
        // results to itself.
        unsafe { self.filters.multiply(&pixels, &runs, blocks, next_input) };
    }
}
