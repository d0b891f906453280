//! Multiplies with AMX.
//!
//! Tiles 0 to 3 hold sums, 4 and 5 pixels, and 6 and 7 weights. A *group* is the pixels whose sums
//! those four hold: 32 pixels for two vectors of outputs, or 64 for one. The sums leave through a
//! small buffer, and get their epilogue while the next group is being multiplied.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::filters::{Ahead, Filters, Multiplier, Steps, Strip, Task};
use crate::bf16::{Dot, TILE_ROWS, Tiles};
use crate::buffer::LINE;
use crate::hints::prefetch_far;
use crate::kernels::epilogue::Finisher;
use crate::kernels::product::{add_scaled, load_vectors};
use crate::simd::Simd;

const SUM_TILES: usize = 4;

#[derive(Clone, Copy)]
pub struct ByTiles<T>(pub T);

/// The sums of a group, by tile of pixels, vector of outputs and pixel.
#[repr(C, align(64))]
struct Sums([[[f32; LINE]; TILE_ROWS]; SUM_TILES]);

/// Some pixels, and the first of the one or two vectors of outputs that are computed for them.
#[derive(Clone, Copy)]
struct Group<'a> {
    /// Each of these has the pixels of one tile.
    strips: &'a [Strip],
    channel: usize,
    is_wide: bool,
}

/// What stays the same for all the groups of a task.
#[derive(Clone, Copy)]
struct Layer<'a, S: Simd, T> {
    tiles: T,
    finisher: Finisher<'a, S>,
    runs: usize,
    run_len: usize,
    steps: Steps,
    sums: *mut f32,
}

/// Fetches so many `lines` of the cache at each step.
struct Fetcher {
    next: *const f32,
    lines: usize,
}

impl<S: Simd, T: Tiles<S>> Multiplier<S> for ByTiles<T> {
    const LEAST_WEIGHTS: usize = 512;
    const MOST_VECTORS: usize = 2;
    const RUN_MULTIPLE: usize = S::LANES;
    const PIXELS: usize = 2 * TILE_ROWS;

    fn dot(self) -> impl Dot<S> {
        self.0
    }

    unsafe fn multiply(self, filters: &Filters<S, Self>, task: &Task<'_>, blocks: Range<usize>) {
        let strips = one_for_each_tile(task);
        let mut sums = MaybeUninit::<Sums>::uninit();
        let sums = sums.as_mut_ptr().cast();
        self.0.with_tiles(
            #[inline(always)]
            || {
                let layer = Layer {
                    tiles: self.0,
                    finisher: filters.epilogue.finisher(filters.simd),
                    runs: filters.runs,
                    run_len: filters.run_len,
                    steps: task.steps,
                    sums,
                };
                let mut unfinished = None;
                for number in blocks.clone() {
                    let block = &filters.blocks[number];
                    let weights = filters.weights_of(block).as_ptr();
                    let is_wide = block.len() > S::LANES;
                    let groups = strips.chunks(if is_wide { SUM_TILES / 2 } else { SUM_TILES });
                    let steps = groups.len() * filters.depth() / S::LANES;
                    let mut fetcher = Fetcher::new(filters.ahead(task, number, &blocks), steps);
                    for strips in groups {
                        let group = Group {
                            strips,
                            channel: block.start,
                            is_wide,
                        };
                        // SAFETY: the caller's promise. The buffer holds the sums of the group
                        // before until that is finished.
                        unsafe {
                            layer.multiply(group, weights, &mut fetcher);
                            if let Some(before) = unfinished.replace(group) {
                                layer.finish(before);
                            }
                            layer.store_sums(group);
                        }
                    }
                }
                if let Some(last) = unfinished {
                    // SAFETY: the caller's promise, and the buffer holds this group's sums.
                    unsafe { layer.finish(last) };
                }
            },
        );
    }
}

fn one_for_each_tile(task: &Task<'_>) -> Vec<Strip> {
    let mut strips = Vec::with_capacity(2 * SUM_TILES * task.strips.len());
    for strip in task.strips {
        let part =
            |first: usize| strip.part(first..strip.pixels.min(first + TILE_ROWS), task.steps);
        strips.extend((0..strip.pixels).step_by(TILE_ROWS).map(part));
    }
    strips
}

impl Fetcher {
    #[inline(always)]
    fn new(Ahead { next, len }: Ahead, steps: usize) -> Self {
        let lines = if len == 0 {
            0
        } else {
            len.div_ceil(LINE * steps)
        };
        Self { next, lines }
    }

    #[inline(always)]
    fn step(&mut self) {
        for _ in 0..self.lines {
            prefetch_far(self.next);
            self.next = self.next.wrapping_add(LINE);
        }
    }
}

impl<S: Simd, T: Tiles<S>> Layer<'_, S, T> {
    /// Leaves a group's sums in the tiles.
    ///
    /// # Safety
    /// The promises of [`Filters::multiply`] hold, the thread has its tiles, and the weights are
    /// those of the group's block.
    #[inline(always)]
    unsafe fn multiply(self, group: Group<'_>, mut weights: *const f32, fetcher: &mut Fetcher) {
        let width = if group.is_wide {
            2 * S::LANES
        } else {
            S::LANES
        };
        // SAFETY: the caller's promise, and these loops are those that packed the weights.
        unsafe {
            self.tiles.zero::<0>();
            self.tiles.zero::<1>();
            self.tiles.zero::<2>();
            self.tiles.zero::<3>();
            for run in 0..self.runs {
                for word in (0..self.run_len).step_by(S::LANES) {
                    let at = run * self.steps.run + word;
                    if group.is_wide {
                        self.add_wide(group.strips, at, weights);
                    } else {
                        self.add_narrow(group.strips, at, weights);
                    }
                    weights = weights.add(S::LANES * width);
                    fetcher.step();
                }
            }
        }
    }

    /// Adds a vector of words from `at` on in each window, for two vectors of outputs.
    ///
    /// # Safety
    /// As for [`Self::multiply`].
    #[inline(always)]
    unsafe fn add_wide(self, strips: &[Strip], at: usize, weights: *const f32) {
        let tiles = self.tiles;
        let step = self.steps.window;
        // SAFETY: the caller's promise.
        unsafe {
            tiles.load::<4>(strips[0].window.add(at), step);
            tiles.load_weights::<6>(weights, 2 * S::LANES);
            tiles.add_product::<0, 4, 6>();
            tiles.load_weights::<7>(weights.add(S::LANES), 2 * S::LANES);
            tiles.add_product::<1, 4, 7>();
            if let Some(second) = strips.get(1) {
                tiles.load::<5>(second.window.add(at), step);
                tiles.add_product::<2, 5, 6>();
                tiles.add_product::<3, 5, 7>();
            }
        }
    }

    /// Works like [`Self::add_wide`], for one vector of outputs.
    ///
    /// # Safety
    /// As for [`Self::multiply`].
    #[inline(always)]
    unsafe fn add_narrow(self, strips: &[Strip], at: usize, weights: *const f32) {
        let tiles = self.tiles;
        let step = self.steps.window;
        // SAFETY: the caller's promise.
        unsafe {
            tiles.load_weights::<6>(weights, S::LANES);
            tiles.load::<4>(strips[0].window.add(at), step);
            tiles.add_product::<0, 4, 6>();
            let Some(second) = strips.get(1) else { return };
            tiles.load::<5>(second.window.add(at), step);
            tiles.add_product::<1, 5, 6>();
            let Some(third) = strips.get(2) else { return };
            tiles.load::<7>(third.window.add(at), step);
            tiles.add_product::<2, 7, 6>();
            let Some(fourth) = strips.get(3) else { return };
            tiles.load::<4>(fourth.window.add(at), step);
            tiles.add_product::<3, 4, 6>();
        }
    }

    /// # Safety
    /// The thread has its tiles.
    #[inline(always)]
    unsafe fn store_sums(self, group: Group<'_>) {
        let used = group.strips.len() * if group.is_wide { 2 } else { 1 };
        let place = |tile: usize| self.sums.wrapping_add(tile * TILE_ROWS * S::LANES);
        // SAFETY: the caller's promise, and the buffer has room for all four.
        unsafe {
            self.tiles.store::<0>(place(0));
            self.tiles.store::<1>(place(1));
            if used > 2 {
                self.tiles.store::<2>(place(2));
                self.tiles.store::<3>(place(3));
            }
        }
    }

    /// Takes a group's sums from the buffer to its results.
    ///
    /// # Safety
    /// The promises of [`Filters::multiply`] hold, and the buffer holds those sums.
    #[inline(always)]
    unsafe fn finish(self, group: Group<'_>) {
        for (number, &strip) in group.strips.iter().enumerate() {
            // SAFETY: the caller's promise.
            unsafe {
                if group.is_wide {
                    self.finish_strip::<2>(strip, number, group.channel);
                } else {
                    self.finish_strip::<1>(strip, number, group.channel);
                }
            }
        }
    }

    /// # Safety
    /// As for [`Self::finish`], for the strip with this `number` in its group.
    #[inline(always)]
    unsafe fn finish_strip<const VECTORS: usize>(
        self,
        strip: Strip,
        number: usize,
        channel: usize,
    ) {
        let simd = self.tiles.simd();
        let tile_floats = TILE_ROWS * S::LANES;
        // SAFETY: the caller's promise.
        unsafe {
            let biases = self.finisher.biases::<VECTORS>(channel);
            let first_sums = self.sums.add(number * VECTORS * tile_floats);
            for pixel in 0..strip.pixels {
                let mut sums = [biases];
                for (vector, sum) in sums[0].iter_mut().enumerate() {
                    *sum =
                        *sum + simd.load(first_sums.add(vector * tile_floats + pixel * S::LANES));
                }
                if !strip.added.is_null() {
                    let added = strip.added.add(pixel * self.steps.added + channel);
                    add_scaled(&mut sums[0], simd.splat(1.0), load_vectors(simd, added));
                }
                self.finisher.activate_tile(&mut sums, channel);
                let result = strip.result.add(pixel * self.steps.result + channel);
                for (vector, sum) in sums[0].iter().enumerate() {
                    sum.store(result.add(vector * S::LANES));
                }
            }
        }
    }
}
