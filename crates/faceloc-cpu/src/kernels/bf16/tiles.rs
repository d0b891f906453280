//! Multiplies with AMX.
//!
//! A *group* is up to three patches of pixels, for one vector of outputs. Its sums leave through a
//! small buffer, and get their epilogue while the next group is being multiplied.
//!
//! Only five of the eight tiles are used. While the other thread of a core is busy, each tile in
//! use leaves the processor fewer to work ahead in. With all eight, a product then takes twice as
//! long.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::ending::Ending;
use super::filters::{Ahead, Filters, Multiplier};
use super::patches::{Part, Patch, Patches};
use super::task::Task;
use crate::bf16::{Dot, PIXEL_TILE, SUM_TILES, TILE_ROWS, TileShape, Tiles, WEIGHT_TILE};
use crate::buffer::LINE;
use crate::hints::prefetch_far;
use crate::kernels::loops::{even_parts, with_constant};
use crate::simd::Simd;

/// A block with more words than these would push the pixels out of the nearest cache.
const MOST_CACHED_WEIGHTS: usize = 4 << 10;

#[derive(Clone, Copy)]
pub struct ByTiles<T>(pub T);

/// The sums of a group, by patch and pixel.
#[repr(C, align(64))]
struct Sums([[[f32; LINE]; TILE_ROWS]; SUM_TILES]);

/// Some pixels, and the first channel of the vector of outputs that is computed for them.
#[derive(Clone, Copy)]
struct Group<'a> {
    patches: &'a [Patch],
    channel: usize,
}

/// What stays the same for all the groups of a task.
struct Layer<'a, S: Simd, T> {
    tiles: T,
    filters: &'a Filters<S, ByTiles<T>>,
    task: &'a Task<'a>,
    patches: &'a Patches,
    sums: *mut f32,
}

/// Fetches so many `lines` of the cache at each step.
struct Fetcher {
    next: *const f32,
    lines: usize,
}

impl<S: Simd, T: Tiles<S>> Multiplier<S> for ByTiles<T> {
    const LEAST_WEIGHTS: usize = 1000;
    const MOST_VECTORS: usize = 2;
    const MOST_DEPTH: usize = S::LANES;
    const PIXELS: usize = SUM_TILES * TILE_ROWS;

    fn dot(self) -> impl Dot<S> {
        self.0
    }

    unsafe fn multiply(self, filters: &Filters<S, Self>, task: &Task<'_>, blocks: Range<usize>) {
        let patches = Patches::new(task);
        let mut sums = MaybeUninit::<Sums>::uninit();
        let layer = Layer {
            tiles: self.0,
            filters,
            task,
            patches: &patches,
            sums: sums.as_mut_ptr().cast(),
        };
        let shape = TileShape {
            rows: patches.rows,
            depth: filters.slice_len,
        };
        self.0.with_tiles(
            shape,
            #[inline(always)]
            // SAFETY: the caller's promise, and the thread has its tiles.
            || unsafe { layer.run(blocks) },
        );
    }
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
    /// # Safety
    /// The promises of [`Filters::multiply`] hold, and the thread has its tiles in the task's
    /// shape.
    #[inline(always)]
    unsafe fn run(&self, blocks: Range<usize>) {
        let Self { filters, task, .. } = *self;
        let mut unfinished = None;
        for number in blocks.clone() {
            let block = &filters.blocks[number];
            let weights = filters.weights_of(block);
            let groups = even_parts(self.patches.list.len(), SUM_TILES);
            let steps = self.patches.list.len().div_ceil(SUM_TILES) * weights.len()
                / (filters.slice_len * S::LANES);
            let mut fetcher = Fetcher::new(filters.ahead(task, number, &blocks), steps);
            for patches in groups {
                for channel in block.clone().step_by(S::LANES) {
                    let group = Group {
                        patches: &self.patches.list[patches.clone()],
                        channel,
                    };
                    // SAFETY: the caller's promise. The buffer holds the sums of the group before
                    // until that is finished.
                    unsafe {
                        self.multiply(group, block, weights, &mut fetcher);
                        if let Some(before) = unfinished.replace(group) {
                            self.finish(before);
                        }
                        self.store_sums(group);
                    }
                }
            }
        }
        if let Some(last) = unfinished {
            // SAFETY: the caller's promise, and the buffer holds this group's sums.
            unsafe { self.finish(last) };
        }
    }

    /// Leaves a group's sums in the tiles.
    ///
    /// # Safety
    /// As for [`Self::run`], and the group's vector is in the `block` that has these `weights`.
    #[inline(always)]
    unsafe fn multiply(
        &self,
        group: Group<'_>,
        block: &Range<usize>,
        weights: &[f32],
        fetcher: &mut Fetcher,
    ) {
        let first = weights[group.channel - block.start..].as_ptr();
        // SAFETY: the caller's promise.
        with_constant!(PATCHES = group.patches.len(), SUM_TILES, unsafe {
            let windows = std::array::from_fn(|number| group.patches[number].window);
            if weights.len() > MOST_CACHED_WEIGHTS {
                self.add_slices::<PATCHES, true>(windows, first, block.len(), fetcher);
            } else {
                self.add_slices::<PATCHES, false>(windows, first, block.len(), fetcher);
            }
        });
    }

    /// The weights of one word and the next are `weight_step` apart. `STREAMED` weights do not stay
    /// in the nearest cache.
    ///
    /// # Safety
    /// As for [`Self::multiply`].
    #[inline(always)]
    unsafe fn add_slices<const PATCHES: usize, const STREAMED: bool>(
        &self,
        windows: [*const f32; PATCHES],
        mut weights: *const f32,
        weight_step: usize,
        fetcher: &mut Fetcher,
    ) {
        let tiles = self.tiles;
        let step = self.task.steps.window;
        let slices = &self.filters.slices[..];
        let slice_weights = self.filters.slice_len * weight_step;
        // SAFETY: the caller's promise, and these loops are those that packed the weights.
        unsafe {
            tiles.zero::<0>();
            tiles.zero::<1>();
            tiles.zero::<2>();
            for &run in self.task.runs {
                for &slice in slices {
                    let words = windows.map(|window| window.offset(run).add(slice));
                    tiles.load::<WEIGHT_TILE, STREAMED>(weights, weight_step);
                    add_patch::<S, 0>(tiles, &words, step);
                    add_patch::<S, 1>(tiles, &words, step);
                    add_patch::<S, 2>(tiles, &words, step);
                    weights = weights.wrapping_add(slice_weights);
                    fetcher.step();
                }
            }
        }
    }

    /// # Safety
    /// The thread has its tiles.
    #[inline(always)]
    unsafe fn store_sums(&self, group: Group<'_>) {
        // SAFETY: the caller's promise, and the buffer has room for all three.
        unsafe {
            self.tiles.store::<0>(self.sums_of(0, 0));
            if group.patches.len() > 1 {
                self.tiles.store::<1>(self.sums_of(1, 0));
            }
            if group.patches.len() > 2 {
                self.tiles.store::<2>(self.sums_of(2, 0));
            }
        }
    }

    /// Where the buffer holds a row of the patch with this number in its group.
    #[inline(always)]
    fn sums_of(&self, patch: usize, row: usize) -> *mut f32 {
        self.sums.wrapping_add((patch * TILE_ROWS + row) * S::LANES)
    }

    /// Takes a group's sums from the buffer to its results.
    ///
    /// # Safety
    /// The promises of [`Filters::multiply`] hold, and the buffer holds those sums.
    #[inline(always)]
    unsafe fn finish(&self, group: Group<'_>) {
        let ending = Ending::new(self.tiles, &self.filters.epilogue, self.task, group.channel);
        for (number, patch) in group.patches.iter().enumerate() {
            for &Part { first_row, strip } in self.patches.parts_of(patch) {
                // SAFETY: the caller's promise.
                unsafe { ending.finish(self.sums_of(number, first_row), strip) };
            }
        }
    }
}

/// Multiplies the slice of the patch with this number by the loaded weights, if there is such a
/// patch.
///
/// # Safety
/// The thread has its tiles, and the patch's rows can be read from its `words` on, `step` apart.
#[inline(always)]
unsafe fn add_patch<S: Simd, const NUMBER: u8>(
    tiles: impl Tiles<S>,
    words: &[*const f32],
    step: usize,
) {
    let Some(&first) = words.get(usize::from(NUMBER)) else {
        return;
    };
    // SAFETY: the caller's promise.
    unsafe {
        tiles.load::<PIXEL_TILE, false>(first, step);
        tiles.add_product::<NUMBER>();
    }
}
