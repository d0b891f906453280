//! Shares the lines of a dense layer on a batch among a team, in any precision.

use std::ops::Range;

use faceloc_tensor::Size;

use super::line_input::LineInput;
use crate::batch::{Operands, Reach};
use crate::buffer::Buffer;
use crate::kernels::interface::BatchKernel;
use crate::kernels::loops::even_parts;
use crate::shared_floats::SharedFloats;
use crate::team::Team;

/// The weights are read once for a chunk of lines. So a chunk's input has as many floats as they
/// do, within these bounds, which keep it in the first or the second level of cache.
const LEAST_CHUNK_FLOATS: usize = 4 << 10;
const MOST_CHUNK_FLOATS: usize = 64 << 10;

/// A thread that is slower than the others holds them up less if it has at least this many pieces.
const LEAST_PIECES: usize = 4;

/// More than this would not stay in the second-level cache until the next layer.
const MOST_FETCHED_FLOATS: usize = 96 << 10;

/// Reading what another core has just written costs this many times as much as reading weights.
const COST_OF_INPUT: usize = 2;

/// A layer's packed weights, and the way that it multiplies lines by them. Its outputs are cut into
/// *blocks*. It may first *make* each line's input in a form of its own.
pub trait LineProduct: Send + Sync {
    fn blocks(&self) -> usize;

    /// The floats that the packed weights take.
    fn weights(&self) -> usize;

    /// See [`BatchKernel::weights_to_fetch`].
    fn weights_to_fetch(&self) -> &[f32] {
        &[]
    }

    /// The floats that are made for a line. With none, [`Self::make`] is not called.
    fn made_floats(&self, input: &LineInput, operands: &Operands<'_>) -> usize;

    fn make(&self, input: &LineInput, operands: &Operands<'_>, line: usize, made: &mut [f32]);

    /// Computes some blocks of outputs in some lines. `made` starts with what was made for those.
    /// The thread will read `ahead` next, unless that is empty.
    ///
    /// # Safety
    /// No other thread uses that part of the output.
    unsafe fn multiply(
        &self,
        input: &LineInput,
        operands: &Operands<'_>,
        made: &[f32],
        lines: Range<usize>,
        blocks: Range<usize>,
        ahead: &[f32],
    );
}

pub struct ByLines<P> {
    input: LineInput,
    product: P,
}

impl<P: LineProduct> ByLines<P> {
    pub fn new(input: LineInput, product: P) -> Self {
        Self { input, product }
    }

    /// Cuts the lines into chunks, and tells whether those are too few to keep the threads even.
    fn chunks(&self, operands: &Operands<'_>, threads: usize) -> (Vec<Range<usize>>, bool) {
        let lines = operands.lines();
        let width = operands.shape.size.width;
        let line_floats = width
            * self.input.columns.stride
            * self.input.rows.stride
            * self.input.pixel_step(operands);
        let weights = self.product.weights();
        let most_lines = weights
            .clamp(LEAST_CHUNK_FLOATS, MOST_CHUNK_FLOATS)
            .div_ceil(line_floats);
        let cut = |least_chunks: usize| -> Vec<Range<usize>> {
            even_parts(lines, most_lines.min(lines.div_ceil(least_chunks))).collect()
        };
        if threads == 1 {
            return (cut(1), false);
        }

        // Threads that take the same lines share out the weights, and the other way round.
        let reading = |&chunks: &usize| {
            COST_OF_INPUT * lines * line_floats / chunks + weights * chunks / threads
        };
        let keeps_all_busy = |&chunks: &usize| {
            threads.is_multiple_of(chunks) && chunks * self.product.blocks() >= threads
        };
        let least_chunks = (1..=threads).filter(keeps_all_busy).min_by_key(reading);
        let chunks = cut(least_chunks.unwrap_or(threads));
        let are_few = chunks.len() < LEAST_PIECES * threads;
        (chunks, are_few)
    }

    /// Makes each chunk of lines one piece, so that what is made for it stays in its thread's
    /// cache.
    fn run_by_chunks(&self, operands: &Operands<'_>, chunks: &[Range<usize>], team: &mut Team<'_>) {
        let Self { input, product } = self;
        let made_floats = product.made_floats(input, operands);
        team.share(chunks.len(), |piece, made| {
            let lines = chunks[piece].clone();
            made.grow(lines.len() * made_floats);
            if made_floats > 0 {
                for (line, made) in lines.clone().zip(made.chunks_mut(made_floats)) {
                    product.make(input, operands, line, made);
                }
            }
            // SAFETY: the chunks do not overlap.
            unsafe {
                operands.clear_margins(lines.clone());
                product.multiply(input, operands, made, lines, 0..product.blocks(), &[]);
            }
        });
    }

    /// Makes each block of outputs of each chunk one piece, for a layer that has few chunks.
    fn run_by_blocks(
        &self,
        operands: &Operands<'_>,
        chunks: &[Range<usize>],
        team: &mut Team<'_>,
        made: &mut Buffer,
    ) {
        let Self { input, product } = self;
        let made_floats = product.made_floats(input, operands);
        made.grow(operands.lines() * made_floats);
        if made_floats > 0 {
            let shared = SharedFloats::new(made);
            team.share(operands.lines(), |line, _| {
                // SAFETY: each line is one piece.
                let made = unsafe { shared.part(line * made_floats..(line + 1) * made_floats) };
                product.make(input, operands, line, made);
            });
        }
        let blocks = product.blocks();
        let pieces = chunks.len() * blocks;
        let seats = team.seats();
        team.share(pieces, |piece, _| {
            let lines = chunks[piece / blocks].clone();
            let block = piece % blocks;
            let made = &made[lines.start * made_floats..];
            // While a thread does its last piece, it fetches what its first one of the next layer
            // needs.
            let share = Team::share_with(piece, pieces, seats);
            let ahead = if piece + 1 == share.end {
                part_to_fetch(operands.next_weights, share.start % blocks, blocks)
            } else {
                &[]
            };
            // SAFETY: no other piece has this block in these lines.
            unsafe {
                if block == 0 {
                    operands.clear_margins(lines.clone());
                }
                product.multiply(input, operands, made, lines, block..block + 1, ahead);
            }
        });
    }
}

/// The start of one of so many equal `parts` of some weights.
fn part_to_fetch(weights: &[f32], number: usize, parts: usize) -> &[f32] {
    let len = weights.len() / parts;
    &weights[number * len..][..len.min(MOST_FETCHED_FLOATS)]
}

impl<P: LineProduct> BatchKernel for ByLines<P> {
    fn reach(&self, input: Size) -> Reach {
        self.input.reach(input)
    }

    fn weights(&self) -> usize {
        self.product.weights()
    }

    fn weights_to_fetch(&self) -> &[f32] {
        self.product.weights_to_fetch()
    }

    fn run(&self, operands: Operands<'_>, team: &mut Team<'_>, common: &mut Buffer) {
        let (chunks, is_by_blocks) = self.chunks(&operands, team.threads());
        if is_by_blocks {
            return self.run_by_blocks(&operands, &chunks, team, common);
        }
        self.run_by_chunks(&operands, &chunks, team);
    }
}
