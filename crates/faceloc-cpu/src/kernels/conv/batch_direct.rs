//! Any dense layer on a batch, by the direct product of [`Filters`]. It may also compute the sum
//! after the layer, and a 1×1 layer may compute the depthwise one before it.

use std::ops::Range;

use faceloc_tensor::{Activation, Axis, Conv, Size};

use super::filters::{Filters, InputSteps, Pixel, Runs};
use crate::batch::{BatchMaps, Operands, Reach};
use crate::buffer::Buffer;
use crate::kernels::interface::{BatchKernel, WindowLayer};
use crate::kernels::loops::even_parts;
use crate::rows::Rows;
use crate::shared_floats::SharedFloats;
use crate::simd::Simd;
use crate::team::Team;

/// The weights are read once for a chunk of lines. So a chunk's input has as many floats as they
/// do, within these bounds, which keep it in the first or the second level of cache.
const LEAST_CHUNK_FLOATS: usize = 4 << 10;
const MOST_CHUNK_FLOATS: usize = 64 << 10;

/// A thread that is slower than the others holds them up less if it has at least this many pieces.
const LEAST_PIECES: usize = 4;

/// Where a layer has this many outputs for each of its pixels, reading its weights takes long. Its
/// lines then stay together, so that each thread reads only some of the weights.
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

    /// The floats of a line of the layer before, or 0 if there is no such layer.
    fn made_floats(&self, operands: &Operands<'_>) -> usize {
        let width = operands.shape.size.width;
        self.before
            .as_ref()
            .map_or(0, |layer| width * layer.kernel.channels())
    }

    /// Clears the margin before a line, and computes that line of the layer before into `made`.
    ///
    /// # Safety
    /// No other thread does so for the same line.
    unsafe fn prepare(&self, operands: &Operands<'_>, line: usize, made: &mut [f32]) {
        // SAFETY: the caller's promise.
        unsafe { operands.clear_margins(line..line + 1) };
        let Some(before) = &self.before else {
            return;
        };
        let (chip, y) = operands.locate(line);
        let y = y as isize;
        let columns = 0..operands.shape.size.width as isize;
        let mut output = Rows::whole(made, y..y + 1, columns.clone(), before.kernel.channels());
        let span = before.span(y, columns);
        let input = operands.input.rows(chip);
        before
            .kernel
            .run(&input, &mut output, &span, &mut Buffer::default());
    }

    /// The part of the input map that the windows of a line read.
    fn windows<'a>(&self, operands: &Operands<'a>, line: usize) -> &'a [f32] {
        let (chip, y) = operands.locate(line);
        let shape = operands.input.shape;
        let corner = self.rows.pad * shape.pitch() + self.columns.pad * shape.step;
        let first = shape.at(chip, y * self.rows.stride, 0) - corner;
        let columns = self
            .columns
            .reads(0..operands.shape.size.width as isize)
            .len();
        let len = (self.rows.kernel - 1) * shape.pitch() + columns * shape.step;
        &operands.input.values[first..first + len]
    }

    /// The rows of the input that only the chunk after these lines reads, if they are more worth
    /// fetching ahead than the weights. A large map comes from the last level of cache.
    fn input_after<'a>(&self, operands: &Operands<'a>, lines: &Range<usize>) -> &'a [f32] {
        if self.filters.len() > MOST_CHUNK_FLOATS / 2 {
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

    /// Computes some blocks of outputs in some lines. `made` starts with what [`Self::prepare`] has
    /// made for those lines.
    ///
    /// # Safety
    /// No other thread uses that part of the output.
    unsafe fn multiply(
        &self,
        operands: &Operands<'_>,
        runs: &Runs,
        made: &[f32],
        lines: Range<usize>,
        blocks: Range<usize>,
    ) {
        let next_input = self.input_after(operands, &lines);
        let width = operands.shape.size.width;
        let channels = operands.shape.step;
        let window_step = self.columns.stride * self.input_step(operands);
        let made_floats = self.made_floats(operands);
        let mut pixels = Vec::with_capacity(lines.len() * width);
        for (index, line) in lines.enumerate() {
            let windows = match self.before {
                Some(_) => &made[index * made_floats..][..made_floats],
                None => self.windows(operands, line),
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
        unsafe { self.filters.multiply(&pixels, runs, blocks, next_input) };
    }

    /// Cuts the lines into chunks, and tells whether those are too few to keep the threads even.
    fn chunks(&self, operands: &Operands<'_>, threads: usize) -> (Vec<Range<usize>>, bool) {
        let lines = operands.lines();
        let width = operands.shape.size.width;
        let line_floats =
            width * self.columns.stride * self.rows.stride * self.input_step(operands);
        let weights = self.filters.len();
        let most_lines = weights
            .clamp(LEAST_CHUNK_FLOATS, MOST_CHUNK_FLOATS)
            .div_ceil(line_floats);
        let cut = |least_chunks: usize| -> Vec<Range<usize>> {
            even_parts(lines, most_lines.min(lines.div_ceil(least_chunks))).collect()
        };
        if threads == 1 {
            return (cut(1), false);
        }

        let has_many_outputs = self.filters.channels() >= MANY_OUTPUTS * lines * width;
        let stays_together = has_many_outputs && self.filters.blocks() >= threads;
        let chunks = cut(if stays_together { 1 } else { threads });
        let are_few = chunks.len() < LEAST_PIECES * threads;
        (chunks, are_few)
    }

    /// Makes each chunk of lines one piece, so that what is made for it stays in its thread's
    /// cache.
    fn run_by_chunks(
        &self,
        operands: &Operands<'_>,
        runs: &Runs,
        chunks: &[Range<usize>],
        team: &mut Team<'_>,
    ) {
        let made_floats = self.made_floats(operands);
        // SAFETY: the chunks do not overlap.
        team.share(chunks.len(), |piece, made| unsafe {
            let lines = chunks[piece].clone();
            made.grow(lines.len() * made_floats);
            for (index, line) in lines.clone().enumerate() {
                self.prepare(operands, line, &mut made[index * made_floats..]);
            }
            self.multiply(operands, runs, made, lines, 0..self.filters.blocks());
        });
    }

    /// Makes each block of outputs of each chunk one piece, for a layer that has few chunks.
    fn run_by_blocks(
        &self,
        operands: &Operands<'_>,
        runs: &Runs,
        chunks: &[Range<usize>],
        team: &mut Team<'_>,
        made: &mut Buffer,
    ) {
        let made_floats = self.made_floats(operands);
        made.grow(operands.lines() * made_floats);
        let shared = SharedFloats::new(made);
        // SAFETY: each line is one piece.
        team.share(operands.lines(), |line, _| unsafe {
            self.prepare(
                operands,
                line,
                shared.part(line * made_floats..(line + 1) * made_floats),
            );
        });
        let blocks = self.filters.blocks();
        team.share(chunks.len() * blocks, |piece, _| {
            let lines = chunks[piece / blocks].clone();
            let block = piece % blocks;
            let made = &made[lines.start * made_floats..];
            // SAFETY: no other piece has this block in these lines.
            unsafe { self.multiply(operands, runs, made, lines, block..block + 1) };
        });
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

    fn run(&self, operands: Operands<'_>, team: &mut Team<'_>, common: &mut Buffer) {
        let steps = InputSteps {
            channels: self.inputs,
            pixel: self.input_step(&operands),
            channel: 1,
        };
        assert!(operands.shape.step == self.filters.channels() && steps.pixel >= self.inputs);
        let rows = (0..self.rows.kernel).map(|row| (row * operands.input.shape.pitch()) as isize);
        let runs = Runs::new(rows, self.columns.kernel, steps);

        let (chunks, is_by_blocks) = self.chunks(&operands, team.threads());
        if is_by_blocks {
            return self.run_by_blocks(&operands, &runs, &chunks, team, common);
        }
        self.run_by_chunks(&operands, &runs, &chunks, team);
    }
}
