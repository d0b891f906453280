//! Matrix products: rows of transformed pixels, times a layer's packed weights.
// Indexing by constants is what lets the compiler keep the arrays in registers.
#![allow(clippy::needless_range_loop)]

use crate::buffer::{Buffer, LINE, pitch};
use crate::kernels::loops::with_constant;
use crate::kernels::precision::Product;
use crate::kernels::product::{Blocks, load_vectors, most_rows};
use crate::simd::Simd;

/// One or more matrices of one shape.
pub struct Matrices<S, P> {
    simd: S,
    product: P,
    blocks: Blocks,
    /// For each vector of a row, the words that are in use.
    depths: Vec<usize>,
    /// The weights, by matrix, block of outputs, and word in use.
    weights: Buffer,
}

impl<S: Simd, P: Product<S>> Matrices<S, P> {
    /// A row has `inputs` channels. `fill` is given zeros to write the weights into: by matrix, block
    /// of outputs, input, and output within the block. It is also told the inputs that a block has
    /// room for.
    pub fn new(
        product: P,
        count: usize,
        inputs: usize,
        outputs: usize,
        fill: impl FnOnce(&mut [f32], Blocks, usize),
    ) -> Self {
        let blocks = Blocks::new::<S>(outputs);
        let depth = inputs.next_multiple_of(P::PER_WORD);
        let mut weights = Buffer::default();
        weights.grow(count * depth * blocks.channels);
        fill(&mut weights, blocks, depth);
        let depths = (0..depth)
            .step_by(S::LANES)
            .map(|first| (depth - first).min(S::LANES) / P::PER_WORD);
        Self {
            simd: product.simd(),
            product,
            blocks,
            depths: depths.collect(),
            weights: product.pack(weights, depth, blocks.width),
        }
    }

    pub fn blocks(&self) -> Blocks {
        self.blocks
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    /// The rows that are multiplied together, where there are so many in all. The groups are even,
    /// so that the weights are fetched at a steady rate.
    pub fn group(&self, rows: usize) -> usize {
        rows.div_ceil(rows.div_ceil(self.blocks.rows))
    }

    /// Where a row starts in the left side of a product, whose groups have `group` rows. Its
    /// vectors are [`Self::vector_step`] apart.
    pub fn row_start(&self, row: usize, group: usize) -> usize {
        row / group * self.group_floats() + row % group * S::LANES
    }

    fn group_floats(&self) -> usize {
        self.depths.len() * self.vector_step()
    }

    pub fn vector_step(&self) -> usize {
        self.blocks.rows * S::LANES
    }

    /// The floats from one matrix's left side to the next, and from one's result to the next, for
    /// so many `rows`.
    pub fn pitches(&self, rows: usize) -> (usize, usize) {
        (
            pitch(rows.div_ceil(self.blocks.rows) * self.group_floats()),
            pitch(rows * self.blocks.channels),
        )
    }

    /// Multiplies `rows` rows by matrix number `matrix`. A row of the result has the channels of
    /// all blocks. The rows are turned into words where they lie.
    pub fn multiply(&self, matrix: usize, from: &mut [f32], rows: usize, to: &mut [f32]) {
        let Blocks {
            width,
            channels,
            vectors,
            ..
        } = self.blocks;
        let most = self.group(rows);
        let block_len = self.depths.iter().sum::<usize>() * width;
        let groups = rows.div_ceil(most);
        assert!(from.len() >= groups * self.group_floats() && to.len() >= rows * channels);
        self.product
            .to_words(&mut from[..groups * self.group_floats()]);
        let weights =
            &self.weights[matrix * block_len * channels / width..][..block_len * channels / width];
        for (block, weights) in weights.chunks_exact(block_len).enumerate() {
            for group in 0..groups {
                // The weights come from memory. Each group of rows fetches its share of the next
                // block's.
                let ahead = (
                    weights
                        .as_ptr()
                        .wrapping_add(block_len + group * block_len / groups),
                    LINE.div_ceil(groups),
                );
                let from = &from[group * self.group_floats() / P::PER_WORD..];
                let to = &mut to[group * most * channels + block * width..];
                let count = most.min(rows - group * most);
                with_constant!(VECTORS = vectors, 3, {
                    with_constant!(ROWS = count, most_rows::<S>(VECTORS), {
                        let weights = weights.as_ptr();
                        // SAFETY: both sides were checked to hold all the rows.
                        unsafe {
                            self.tile::<VECTORS, ROWS>(
                                from.as_ptr(),
                                weights,
                                ahead,
                                to.as_mut_ptr(),
                            )
                        }
                    })
                });
            }
        }
    }

    /// Multiplies one group of rows by one block of weights. Meanwhile it fetches the floats from
    /// `ahead` on, `ahead_step` further each time.
    ///
    /// # Safety
    /// `from` holds a group of rows, `weights` one block of `VECTORS` vectors, and `to` has room
    /// for `ROWS` rows of it.
    unsafe fn tile<const VECTORS: usize, const ROWS: usize>(
        &self,
        mut from: *const f32,
        mut weights: *const f32,
        (mut ahead, ahead_step): (*const f32, usize),
        to: *mut f32,
    ) {
        let simd = self.simd;
        let channels = self.blocks.channels;
        let depths = &self.depths[..];
        let product = self.product;
        product.enable(
            #[inline(always)]
            move || {
                let row_step = S::LANES / P::PER_WORD;
                let mut sums = [[simd.splat(0.0); VECTORS]; ROWS];
                // SAFETY: these loops are the order of the weights; the caller vouches for the
                // rest.
                unsafe {
                    for &depth in depths {
                        for word in 0..depth {
                            for _ in 0..(VECTORS * S::LANES).div_ceil(LINE) {
                                simd.prefetch(ahead);
                                ahead = ahead.wrapping_add(ahead_step);
                            }
                            let loaded = load_vectors::<S, VECTORS>(simd, weights);
                            for row in 0..ROWS {
                                let value = simd.splat(*from.add(row * row_step + word));
                                for vector in 0..VECTORS {
                                    sums[row][vector] =
                                        product.add(sums[row][vector], loaded[vector], value);
                                }
                            }
                            weights = weights.add(VECTORS * S::LANES);
                        }
                        from = from.add(most_rows::<S>(VECTORS) * row_step);
                    }
                    for row in 0..ROWS {
                        for vector in 0..VECTORS {
                            sums[row][vector].store(to.add(row * channels + vector * S::LANES));
                        }
                    }
                }
            },
        );
    }
}
