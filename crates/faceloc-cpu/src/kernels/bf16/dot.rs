//! Multiplies with the dot product, in a tile of vector registers.
// Indexing by constants is what lets the compiler keep the arrays in registers.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;

use super::filters::{Ahead, Filters, Multiplier, OWN_WEIGHTS_AHEAD};
use super::task::{Strip, Task};
use crate::bf16::{Dot, store_words};
use crate::buffer::LINE;
use crate::kernels::epilogue::Finisher;
use crate::kernels::loops::with_constant;
use crate::kernels::product::{add_scaled, load_vectors, most_rows};
use crate::simd::{Simd, Vector};

#[derive(Clone, Copy)]
pub struct ByDots<D>(pub D);

/// One block of a layer's outputs, while it is computed.
struct Block<'a, S, D> {
    dot: D,
    filters: &'a Filters<S, ByDots<D>>,
    channels: &'a Range<usize>,
    task: &'a Task<'a>,
    /// The next place to fetch, and how much further on each row of weights fetches.
    ahead: *const f32,
    ahead_step: usize,
}

impl<S: Simd, D: Dot<S>> Multiplier<S> for ByDots<D> {
    const LEAST_WEIGHTS: usize = 256;
    const MOST_VECTORS: usize = if S::SUMS >= 24 { 4 } else { 2 };
    const MOST_DEPTH: usize = 1;
    const PIXELS: usize = 24;

    fn dot(self) -> impl Dot<S> {
        self.0
    }

    unsafe fn multiply(self, filters: &Filters<S, Self>, task: &Task<'_>, blocks: Range<usize>) {
        for number in blocks.clone() {
            let channels = &filters.blocks[number];
            let vectors = channels.len() / S::LANES;
            let most = most_rows::<S>(vectors);
            let tiles: usize = task
                .strips
                .iter()
                .map(|strip| strip.pixels.div_ceil(most))
                .sum();
            let Ahead { next, len } = filters.ahead(task, number, &blocks);
            let mut block = Block {
                dot: self.0,
                filters,
                channels,
                task,
                ahead: next,
                ahead_step: len.div_ceil(tiles * filters.depth()).min(LINE),
            };
            for &strip in task.strips {
                // SAFETY: the caller's promise.
                unsafe { block.multiply(strip, vectors) };
            }
        }
    }
}

impl<S: Simd, D: Dot<S>> Block<'_, S, D> {
    /// Cuts a strip into the fewest tiles, of which some have one pixel more than the others.
    ///
    /// # Safety
    /// The promises of [`Filters::multiply`] hold, and the block has so many `vectors`.
    unsafe fn multiply(&mut self, strip: Strip, vectors: usize) {
        let tiles = strip.pixels.div_ceil(most_rows::<S>(vectors));
        let short = strip.pixels / tiles;
        let in_long_tiles = strip.pixels % tiles * (short + 1);
        for (pixels, tile) in [
            (0..in_long_tiles, short + 1),
            (in_long_tiles..strip.pixels, short),
        ] {
            if pixels.is_empty() {
                continue;
            }
            let part = strip.part(pixels, self.task.steps);
            with_constant!(VECTORS = vectors, ByDots::<D>::MOST_VECTORS, {
                // SAFETY: the caller's promise, and the part is a whole number of tiles.
                with_constant!(PIXELS = tile, most_rows::<S>(VECTORS), unsafe {
                    self.tiles::<VECTORS, PIXELS>(part)
                })
            });
            self.ahead = self
                .ahead
                .wrapping_add(part.pixels / tile * self.filters.depth() * self.ahead_step);
        }
    }

    /// # Safety
    /// As for [`Self::multiply`], and the strip has a multiple of `PIXELS`.
    unsafe fn tiles<const VECTORS: usize, const PIXELS: usize>(&self, strip: Strip) {
        let Self {
            dot,
            filters,
            task,
            mut ahead,
            ahead_step,
            ..
        } = *self;
        let first = self.channels.start;
        let all_weights = filters.weights_of(self.channels).as_ptr();
        let simd = filters.simd;
        let run_len = filters.slices.len();
        let Task { steps, runs, .. } = *task;
        dot.enable(
            #[inline(always)]
            // SAFETY: these loops are those that packed the weights, and the caller vouches for the
            // strip.
            move || unsafe {
                let finisher = filters.epilogue.finisher(simd);
                for start in (0..strip.pixels).step_by(PIXELS) {
                    let tile = strip.part(start..start + PIXELS, steps);
                    let mut sums = [finisher.biases::<VECTORS>(first); PIXELS];
                    let mut weights = all_weights;
                    for &run in runs {
                        let words = tile.window.offset(run);
                        for word in 0..run_len {
                            if const { PIXELS == 1 } {
                                for vector in 0..VECTORS {
                                    simd.prefetch(
                                        weights.wrapping_add(OWN_WEIGHTS_AHEAD + vector * S::LANES),
                                    );
                                }
                            } else if const { VECTORS > 1 } {
                                simd.prefetch(ahead);
                                ahead = ahead.wrapping_add(ahead_step);
                            }
                            let loaded = load_vectors::<S, VECTORS>(simd, weights);
                            weights = weights.add(VECTORS * S::LANES);
                            for pixel in 0..PIXELS {
                                let value = simd.splat(*words.add(word + pixel * steps.window));
                                for vector in 0..VECTORS {
                                    sums[pixel][vector] =
                                        dot.plus_dot(sums[pixel][vector], loaded[vector], value);
                                }
                            }
                        }
                    }
                    finish(dot, finisher, sums, tile, task, first);
                }
            },
        );
    }
}

/// Takes the sums of a tile, which start at the channel `first`, to its results.
///
/// # Safety
/// The promises of [`Filters::multiply`] hold for those channels of the tile.
#[inline(always)]
unsafe fn finish<S: Simd, const VECTORS: usize, const PIXELS: usize>(
    dot: impl Dot<S>,
    finisher: Finisher<'_, S>,
    mut sums: [[Vector<S>; VECTORS]; PIXELS],
    tile: Strip,
    task: &Task<'_>,
    first: usize,
) {
    let simd = dot.simd();
    let steps = task.steps;
    // SAFETY: the caller's promise.
    unsafe {
        if !tile.added.is_null() {
            for pixel in 0..PIXELS {
                let added = load_vectors(simd, tile.added.add(pixel * steps.added + first));
                add_scaled(&mut sums[pixel], simd.splat(1.0), added);
            }
        }
        finisher.activate_tile(&mut sums, first);
        if task.gives_words {
            for pixel in 0..PIXELS {
                let result = tile.result.add(pixel * steps.result + first / 2);
                store_words(dot, sums[pixel], result);
            }
            return;
        }
        let mut result = tile.result.add(first);
        for pixel in 0..PIXELS {
            for vector in 0..VECTORS {
                sums[pixel][vector].store(result.add(vector * S::LANES));
            }
            result = result.wrapping_add(steps.result);
        }
    }
}
