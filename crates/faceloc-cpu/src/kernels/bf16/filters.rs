//! A dense layer's weights in bf16, packed for a [`Multiplier`].
//!
//! A kernel multiplies rows of words. So one row of a window is one *run* of words, and a run is
//! multiplied a *slice* at a time.

use std::ops::Range;

use faceloc_tensor::{Activation, Conv};

use super::task::Task;
use crate::bf16::{Dot, round_pairs};
use crate::buffer::Buffer;
use crate::kernels::epilogue::Epilogue;
use crate::kernels::loops::{covering, even_parts};
use crate::simd::Simd;

/// A block of more words than these would not stay in the second-level cache until its turn.
const MOST_FETCHED_AHEAD: usize = 96 << 10;

/// A larger block fetches its own weights instead, this many words ahead.
pub const OWN_WEIGHTS_AHEAD: usize = 1024;

/// A way to multiply narrowed pixels by a block of weights.
pub trait Multiplier<S: Simd>: Copy + Send + Sync + 'static {
    /// A layer with fewer weights than these is faster in f32.
    const LEAST_WEIGHTS: usize;
    /// The most vectors of outputs in a block.
    const MOST_VECTORS: usize;
    /// The most words in a slice.
    const MOST_DEPTH: usize;
    /// Strips with a multiple of this many pixels leave no register unused.
    const PIXELS: usize;

    fn dot(self) -> impl Dot<S>;

    /// Computes the channels of these `blocks` for all the strips of a task.
    ///
    /// # Safety
    /// The promises of [`Filters::multiply`] hold.
    unsafe fn multiply(self, filters: &Filters<S, Self>, task: &Task<'_>, blocks: Range<usize>);
}

/// Memory that is fetched a little at a time, while a block is computed.
#[derive(Clone, Copy)]
pub struct Ahead {
    pub next: *const f32,
    pub len: usize,
}

pub struct Filters<S, M> {
    pub simd: S,
    multiplier: M,
    /// The channels of each block.
    pub blocks: Vec<Range<usize>>,
    runs: usize,
    /// Where each slice starts in its run. The last one steps back so as to end with the run, and
    /// has weights of zero for the words that it repeats.
    pub slices: Vec<usize>,
    pub slice_len: usize,
    /// The weights, by block, run, slice, word and channel.
    weights: Buffer,
    pub epilogue: Epilogue,
}

impl<S: Simd, M: Multiplier<S>> Filters<S, M> {
    /// The input has `pixel_step` floats in a pixel. `activation` is the layer's own, or that of a
    /// sum which is computed with it. Blocks have at most `most_vectors`.
    pub fn new(
        multiplier: M,
        conv: &Conv,
        activation: &Activation,
        pixel_step: usize,
        most_vectors: usize,
    ) -> Self {
        let vectors = conv.outputs().div_ceil(S::LANES);
        // Slices that take in the padding of the last pixel are no more, and are better aligned.
        let last_pixel = if M::MOST_DEPTH > 1 {
            pixel_step
        } else {
            conv.inputs()
        };
        let run_len = ((conv.columns.kernel - 1) * pixel_step + last_pixel).div_ceil(2);
        let slice_len = run_len.min(M::MOST_DEPTH);
        let mut filters = Self {
            simd: multiplier.dot().simd(),
            multiplier,
            blocks: even_parts(vectors, most_vectors)
                .map(|block| block.start * S::LANES..block.end * S::LANES)
                .collect(),
            runs: conv.rows.kernel,
            slices: covering(run_len, slice_len).collect(),
            slice_len,
            weights: Buffer::default(),
            epilogue: Epilogue::with_activation(conv, activation, vectors * S::LANES),
        };
        filters.weights.grow(filters.depth() * vectors * S::LANES);
        multiplier.dot().enable(
            #[inline(always)]
            || filters.pack(conv, pixel_step),
        );
        filters
    }

    #[inline(always)]
    fn pack(&mut self, conv: &Conv, pixel_step: usize) {
        let (outputs, inputs, rows, columns) = conv.weights.dim();
        let filter_len = inputs * rows * columns;
        let given = conv.weights.as_standard_layout();
        let given = given.as_slice().expect("it is in the standard layout");
        let depth = self.depth();
        for block in &self.blocks {
            let filters = &given[block.start * filter_len..block.end.min(outputs) * filter_len];
            // What each output of the block multiplies the float at some place of a run by.
            let gather = |row: usize, at: usize, weights: &mut [f32]| {
                let column = at / pixel_step;
                let input = at % pixel_step;
                if column >= columns || input >= inputs {
                    return weights.fill(0.0);
                }
                let first = (input * rows + row) * columns + column;
                for (place, filter) in weights.iter_mut().zip(filters.chunks_exact(filter_len)) {
                    *place = filter[first];
                }
            };
            let [mut first, mut second, mut owed] = [(); 3].map(|()| vec![0.0; block.len()]);
            let packed = self.weights[block.start * depth..].chunks_exact_mut(block.len());
            let places = ndarray::indices((rows, self.slices.len(), self.slice_len));
            for ((row, slice, place), words) in places.into_iter().zip(packed) {
                let word = self.slices[slice] + place;
                if word < slice * self.slice_len {
                    continue;
                }
                gather(row, 2 * word, &mut first);
                gather(row, 2 * word + 1, &mut second);
                round_pairs(&first, &second, &mut owed, words);
            }
        }
    }

    /// The words of one output's weights.
    pub fn depth(&self) -> usize {
        self.runs * self.slices.len() * self.slice_len
    }

    pub fn dot(&self) -> impl Dot<S> + use<S, M> {
        self.multiplier.dot()
    }

    /// The floats in a pixel of the result, which are the fewest whole vectors.
    pub fn channels(&self) -> usize {
        self.epilogue.channels()
    }

    /// The words of packed weights.
    pub fn len(&self) -> usize {
        self.weights.len()
    }

    /// All the weights, unless they are so few that they are likely to be in a cache.
    pub fn weights_to_fetch(&self) -> &[f32] {
        if self.len() > MOST_FETCHED_AHEAD / 2 {
            &self.weights
        } else {
            &[]
        }
    }

    pub fn weights_of(&self, block: &Range<usize>) -> &[f32] {
        &self.weights[block.start * self.depth()..block.end * self.depth()]
    }

    /// What to fetch during the block with this number, which is one of `blocks`.
    pub fn ahead(&self, task: &Task<'_>, number: usize, blocks: &Range<usize>) -> Ahead {
        let own = self.weights_of(&self.blocks[number]);
        let share = task.next_input.len() / blocks.len();
        let (next, len) = if share > 0 {
            (
                task.next_input[(number - blocks.start) * share..].as_ptr(),
                share,
            )
        } else if own.len() > MOST_FETCHED_AHEAD {
            (own.as_ptr().wrapping_add(OWN_WEIGHTS_AHEAD), own.len())
        } else if self.len() > MOST_FETCHED_AHEAD / 2 && number + 1 < self.blocks.len() {
            (own.as_ptr_range().end, own.len())
        } else {
            (own.as_ptr(), 0)
        };
        Ahead { next, len }
    }

    /// Computes the channels of these `blocks` for all the strips of a task.
    ///
    /// # Safety
    /// Each run of each window holds whole pixels in words, and a half of a word that is left over
    /// is finite. What lies between the task's windows can be read. Each result, and what is added
    /// to it if anything is, has [`Self::channels`] values, and nothing else uses these blocks of
    /// the results.
    pub unsafe fn multiply(&self, task: &Task<'_>, blocks: Range<usize>) {
        assert_eq!(task.runs.len(), self.runs);
        // SAFETY: the caller's promise.
        unsafe { self.multiplier.multiply(self, task, blocks) };
    }
}
