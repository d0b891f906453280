//! A dense layer of any shape, computed directly: each input value is read where it lies, and is
//! multiplied by vectors of output channels.

// Indexing by constants is what lets the compiler keep the arrays in registers.
#![allow(clippy::needless_range_loop)]

use std::ops::Range;

use faceloc_tensor::{Activation, Conv};

use crate::buffer::{Buffer, LINE};
use crate::kernels::epilogue::Epilogue;
use crate::kernels::loops::{even_parts, with_constant};
use crate::kernels::product::{add_scaled, load_vectors};
use crate::simd::Simd;

/// Each pixel of a tile has a pointer of its own, and x86 has no registers for more.
const MOST_PIXELS: usize = 8;

/// A block of more floats than these would not stay in the second-level cache until its turn.
const MOST_FETCHED_AHEAD: usize = 96 << 10;

/// A lone pixel uses its weights faster than memory brings them, so it fetches this many floats
/// ahead.
const OWN_WEIGHTS_AHEAD: usize = 1024;

/// A layer's packed weights. Its outputs are cut into *blocks* of a few vectors.
pub struct Filters<S> {
    simd: S,
    /// The channels of each block.
    blocks: Vec<Range<usize>>,
    /// The weights of one output.
    depth: usize,
    /// The weights, by block, row, column, input and channel.
    weights: Buffer,
    epilogue: Epilogue,
}

/// Where one pixel's input and output are.
#[derive(Clone, Copy)]
pub struct Pixel {
    /// The first value of its window.
    pub window: *const f32,
    pub result: *mut f32,
    /// The pixel that is added to it before the activation, or null.
    pub added: *const f32,
}

/// Where the values of a window lie: in runs of `len` floats, in the order of the weights.
pub struct Runs {
    /// The start of each run, counted from the window's first value.
    starts: Vec<isize>,
    len: usize,
}

/// How the values of an input lie.
#[derive(Clone, Copy)]
pub struct InputSteps {
    /// The layer's input channels.
    pub channels: usize,
    /// The floats from one pixel to the next.
    pub pixel: usize,
    /// The floats from one channel to the next.
    pub channel: usize,
}

impl Runs {
    /// The runs of a window with so many `columns`, whose rows start at these offsets.
    pub fn new(rows: impl Iterator<Item = isize>, columns: usize, input: InputSteps) -> Self {
        let (run_columns, run_channels) = match input.channel {
            1 if input.pixel == input.channels => (columns, input.channels),
            1 => (1, input.channels),
            _ => (1, 1),
        };
        let mut starts = Vec::new();
        for row in rows {
            for column in (0..columns).step_by(run_columns) {
                let start =
                    |channel| row + (column * input.pixel + channel * input.channel) as isize;
                starts.extend((0..input.channels).step_by(run_channels).map(start));
            }
        }
        Self {
            starts,
            len: run_columns * run_channels,
        }
    }
}

const fn most_vectors<S: Simd>() -> usize {
    if S::SUMS >= 24 { 4 } else { 2 }
}

const fn most_pixels<S: Simd>(vectors: usize) -> usize {
    if S::SUMS / vectors < MOST_PIXELS {
        S::SUMS / vectors
    } else {
        MOST_PIXELS
    }
}

#[inline(always)]
fn prefetch_vectors<S: Simd, const VECTORS: usize>(simd: S, first: *const f32) {
    for line in (0..VECTORS * S::LANES).step_by(LINE) {
        simd.prefetch(first.wrapping_add(line));
    }
}

impl<S: Simd> Filters<S> {
    /// `activation` is the layer's own, or that of a sum which is computed with it.
    pub fn new(simd: S, conv: &Conv, activation: &Activation) -> Self {
        let (outputs, inputs, rows, columns) = conv.weights.dim();
        let taps = rows * columns;
        let depth = taps * inputs;
        let vectors = outputs.div_ceil(S::LANES);
        let blocks: Vec<Range<usize>> = even_parts(vectors, most_vectors::<S>())
            .map(|block| block.start * S::LANES..block.end * S::LANES)
            .collect();
        let mut weights = Buffer::default();
        weights.grow(depth * vectors * S::LANES);
        let given = conv.weights.as_standard_layout();
        let given = given.as_slice().expect("it is in the standard layout");
        for block in &blocks {
            let filters = &given[block.start * depth..block.end.min(outputs) * depth];
            let packed = &mut weights[block.start * depth..];
            for (input, tap) in ndarray::indices((inputs, taps)) {
                let places = &mut packed[(tap * inputs + input) * block.len()..];
                let of_each_output = filters[input * taps + tap..].iter().step_by(depth);
                for (place, &weight) in places.iter_mut().zip(of_each_output) {
                    *place = weight;
                }
            }
        }
        Self {
            simd,
            blocks,
            depth,
            weights,
            epilogue: Epilogue::with_activation(conv, activation, vectors * S::LANES),
        }
    }

    /// The floats in a pixel of the result, which are the fewest whole vectors.
    pub fn channels(&self) -> usize {
        self.epilogue.channels()
    }

    pub fn blocks(&self) -> usize {
        self.blocks.len()
    }

    /// The floats of packed weights.
    pub fn len(&self) -> usize {
        self.weights.len()
    }

    /// Computes the channels of these `blocks` for all `pixels`. Meanwhile it fetches `next_input`,
    /// which the caller will read next. If that is empty, it fetches each next block's weights.
    ///
    /// # Safety
    /// Each pixel's window can be read at all `runs`. Its result, and what is added to it if
    /// anything is, have [`Self::channels`] floats, and nothing else uses the blocks of the result.
    pub unsafe fn multiply(
        &self,
        pixels: &[Pixel],
        runs: &Runs,
        blocks: Range<usize>,
        next_input: &[f32],
    ) {
        assert_eq!(runs.starts.len() * runs.len, self.depth);
        let input_share = next_input.len() / blocks.len();
        for (index, block) in self.blocks[blocks].iter().enumerate() {
            let vectors = block.len() / S::LANES;
            let most = most_pixels::<S>(vectors);
            let fetched = match next_input {
                [] => self.weights_after(block),
                _ => &next_input[index * input_share..][..input_share],
            };
            // Each row of weights in each tile fetches its share.
            let tiles = pixels.len().div_ceil(most).max(1);
            let ahead_step = fetched.len().div_ceil(tiles * self.depth).min(LINE);
            let mut ahead = fetched.as_ptr();
            for tile in even_parts(pixels.len(), most) {
                let tile = &pixels[tile];
                with_constant!(VECTORS = vectors, most_vectors::<S>(), {
                    // SAFETY: the caller's promise, and the block has this many vectors.
                    with_constant!(PIXELS = tile.len(), most_pixels::<S>(VECTORS), unsafe {
                        self.tile::<VECTORS, PIXELS>(tile, runs, block.start, (ahead, ahead_step))
                    })
                });
                ahead = ahead.wrapping_add(ahead_step * self.depth);
            }
        }
    }

    /// The weights that are worth fetching while this block is computed.
    fn weights_after(&self, block: &Range<usize>) -> &[f32] {
        let later = &self.weights[block.end * self.depth..];
        let len = block.len() * self.depth;
        if len > MOST_FETCHED_AHEAD {
            return &later[..0];
        }
        &later[..len.min(later.len())]
    }

    /// Computes the block that starts at the channel `first` for `PIXELS` pixels. Meanwhile it
    /// fetches the floats from `ahead` on, `ahead_step` further each time.
    ///
    /// # Safety
    /// The caller makes the promises that [`Self::multiply`] needs, and the block has `VECTORS`
    /// vectors.
    unsafe fn tile<const VECTORS: usize, const PIXELS: usize>(
        &self,
        pixels: &[Pixel],
        runs: &Runs,
        first: usize,
        (mut ahead, ahead_step): (*const f32, usize),
    ) {
        let simd = self.simd;
        let pixels: &[Pixel; PIXELS] = pixels.try_into().expect("the tile has this many");
        simd.enable(
            #[inline(always)]
            // SAFETY: the runs have as many values as the block has rows of weights, and the caller
            // vouches for the pixels.
            move || unsafe {
                let finisher = self.epilogue.finisher(simd);
                let mut sums = [finisher.biases::<VECTORS>(first); PIXELS];
                for pixel in pixels {
                    prefetch_vectors::<S, VECTORS>(simd, pixel.result.add(first));
                }
                let mut weights = self.weights.as_ptr().add(first * self.depth);
                for &start in &runs.starts {
                    for at in start..start + runs.len as isize {
                        if const { PIXELS == 1 } {
                            prefetch_vectors::<S, VECTORS>(
                                simd,
                                weights.wrapping_add(OWN_WEIGHTS_AHEAD),
                            );
                        }
                        simd.prefetch(ahead);
                        ahead = ahead.wrapping_add(ahead_step);
                        let loaded = load_vectors::<S, VECTORS>(simd, weights);
                        weights = weights.add(VECTORS * S::LANES);
                        for pixel in 0..PIXELS {
                            let value = simd.splat(*pixels[pixel].window.offset(at));
                            add_scaled(&mut sums[pixel], value, loaded);
                        }
                    }
                }
                if !pixels[0].added.is_null() {
                    for pixel in 0..PIXELS {
                        let added = load_vectors(simd, pixels[pixel].added.add(first));
                        add_scaled(&mut sums[pixel], simd.splat(1.0), added);
                    }
                }
                finisher.activate_tile(&mut sums, first);
                for pixel in 0..PIXELS {
                    let result = pixels[pixel].result.add(first);
                    for vector in 0..VECTORS {
                        sums[pixel][vector].store(result.add(vector * S::LANES));
                    }
                }
            },
        );
    }
}
