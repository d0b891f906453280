//! Any dense layer on a batch, by the direct product of [`Filters`]. It may also compute the sum
//! after the layer, and a 1×1 layer may compute the depthwise one before it.

use std::ops::Range;

use faceloc_tensor::{Activation, Axis, Conv, Size};

use super::filters::{Filters, InputSteps, Pixel, Runs};
use crate::batch::{Operands, Reach};
use crate::buffer::Buffer;
use crate::kernels::interface::{BatchKernel, WindowLayer};
use crate::kernels::loops::even_parts;
use crate::rows::Rows;
use crate::simd::Simd;
use crate::team::Team;

/// The weights are read once for a chunk of lines. So a chunk's input has as many floats as they do,
/// within these bounds, which keep it in the first or the second level of cache.
const LEAST_CHUNK_FLOATS: usize = 4 << 10;
const MOST_CHUNK_FLOATS: usize = 64 << 10;

/// Where a layer has this many outputs for each of its pixels, its threads share out the outputs,
/// so that each reads only some of the weights.
const MANY_OUTPUTS: usize = 4;

pub struct BatchDirect<S> {
    /// The layer whose lines are made just before they are multiplied, and are never stored.
    before: Option<WindowLayer>,
    filters: Filters<S>,
    rows: Axis,
    columns: Axis,
    inputs: usize,
}

impl<S: Simd> BatchDirect<S> {
    /// `activation` is the layer's own, or that of the sum after it.
    pub fn new(simd: S, conv: &Conv, activation: &Activation) -> Self {
        Self {
            before: None,
            filters: Filters::new(simd, conv, activation),
            rows: conv.rows,
            columns: conv.columns,
            inputs: conv.inputs(),
        }
    }

    /// This 1×1 layer, on the results of another layer.
    pub fn after(self, before: WindowLayer) -> Self {
        assert!([self.rows, self.columns] == [Axis::new(1, 1, 0); 2]);
        assert!(before.kernel.tile().area() == 1 && before.kernel.channels() >= self.inputs);
        Self {
            before: Some(before),
            ..self
        }
    }

    /// The floats in a pixel of what is multiplied.
    fn input_step(&self, operands: &Operands<'_>) -> usize {
        let before = self.before.as_ref();
        before.map_or(operands.input.shape.step, |layer| layer.kernel.channels())
    }

    /// What the windows of a line read: a part of the input map, or the line of the layer before,
    /// which is computed into `room`.
    fn input_line<'a>(
        &self,
        operands: &Operands<'a>,
        line: usize,
        room: &'a mut [f32],
    ) -> &'a [f32] {
        let (chip, y) = operands.locate(line);
        let width = operands.shape.size.width;
        if let Some(before) = &self.before {
            let y = y as isize;
            let columns = 0..width as isize;
            let mut made = Rows::whole(
                &mut *room,
                y..y + 1,
                columns.clone(),
                before.kernel.channels(),
            );
            let span = before.span(y, columns);
            before.kernel.run(
                &operands.input.rows(chip),
                &mut made,
                &span,
                &mut Buffer::default(),
            );
            return room;
        }
        let shape = operands.input.shape;
        let corner = self.rows.pad * shape.pitch() + self.columns.pad * shape.step;
        let first = shape.at(chip, y * self.rows.stride, 0) - corner;
        let columns = self.columns.reads(0..width as isize).len();
        let len = (self.rows.kernel - 1) * shape.pitch() + columns * shape.step;
        &operands.input.values[first..first + len]
    }

    /// Computes some blocks of outputs in some lines.
    ///
    /// # Safety
    /// No other thread uses that part of the output.
    unsafe fn compute(
        &self,
        operands: &Operands<'_>,
        lines: Range<usize>,
        blocks: Range<usize>,
        scratch: &mut Buffer,
    ) {
        let width = operands.shape.size.width;
        let step = self.input_step(operands);
        let steps = InputSteps {
            channels: self.inputs,
            pixel: step,
            channel: 1,
        };
        let rows = (0..self.rows.kernel).map(|row| (row * operands.input.shape.pitch()) as isize);
        let runs = Runs::new(rows, self.columns.kernel, steps);
        let window_step = self.columns.stride * step;
        let line_floats = width * window_step * self.rows.stride;
        let chunk_floats = self
            .filters
            .len()
            .clamp(LEAST_CHUNK_FLOATS, MOST_CHUNK_FLOATS);
        let most_lines = chunk_floats.div_ceil(line_floats);
        let room_floats = self.before.as_ref().map_or(0, |_| line_floats);
        scratch.grow(most_lines * room_floats);

        let mut pixels = Vec::new();
        for chunk in even_parts(lines.len(), most_lines) {
            pixels.clear();
            let mut rooms = &mut scratch[..];
            for line in lines.start + chunk.start..lines.start + chunk.end {
                let room = rooms
                    .split_off_mut(..room_floats)
                    .expect("it has grown for them");
                let windows = self.input_line(operands, line, room).as_ptr();
                let results = operands.output.pointer(operands.line_place(line));
                let added = operands.other_line(line).map(<[f32]>::as_ptr);
                let channels = operands.shape.step;
                pixels.extend((0..width).map(|x| Pixel {
                    window: windows.wrapping_add(x * window_step),
                    result: results.wrapping_add(x * channels),
                    added: added.map_or(std::ptr::null(), |added| added.wrapping_add(x * channels)),
                }));
            }
            // SAFETY: each line of all three maps was sliced to its pixels, and the caller has these
            // results to itself.
            unsafe { self.filters.multiply(&pixels, &runs, blocks.clone()) };
        }
    }
}

impl<S: Simd> BatchKernel for BatchDirect<S> {
    fn reach(&self, input: Size) -> Reach {
        let pad = match &self.before {
            Some(before) => before.rows.pad.max(before.columns.pad),
            None => self.rows.pad.max(self.columns.pad),
        };
        Reach::padded(input, pad)
    }

    fn weights(&self) -> usize {
        self.filters.len()
    }

    fn run(&self, operands: Operands<'_>, team: Team<'_>) {
        let operands = &operands;
        assert!(operands.shape.step == self.filters.channels());
        assert!(self.input_step(operands) >= self.inputs);
        let lines = operands.lines();
        let blocks = self.filters.blocks();
        let pixels = lines * operands.shape.size.width;
        let shares_outputs = self.filters.channels() >= MANY_OUTPUTS * pixels;
        if shares_outputs && blocks >= team.threads.min(lines) {
            // SAFETY: no other thread is at work yet, and then each has blocks of its own.
            unsafe {
                operands.clear_margins(0..lines);
                team.share(blocks, |own, scratch| {
                    self.compute(operands, 0..lines, own, scratch)
                });
            }
            return;
        }
        // SAFETY: each thread has lines of its own.
        team.share(lines, |own, scratch| unsafe {
            operands.clear_margins(own.clone());
            self.compute(operands, own, 0..blocks, scratch);
        });
    }
}
