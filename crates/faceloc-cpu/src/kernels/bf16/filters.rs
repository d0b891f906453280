//! A dense layer's weights in bf16, and what a [`Multiplier`] is asked to do with them.
//!
//! The maps stay in f32. A kernel *narrows* the rows that it is about to read into words, each row
//! as it lies. So one row of a window is one *run* of words.

use std::ops::Range;

use faceloc_tensor::{Activation, Conv};

use crate::bf16::{Dot, TILE_ROWS, narrow, narrowed_len, round_pairs};
use crate::buffer::{Buffer, LINE};
use crate::kernels::epilogue::Epilogue;
use crate::kernels::loops::even_parts;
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
    /// A run is padded to a multiple of this many words, with weights of zero.
    const RUN_MULTIPLE: usize;
    /// Strips with a multiple of this many pixels leave no register unused.
    const PIXELS: usize;

    fn dot(self) -> impl Dot<S>;

    /// Computes the channels of these `blocks` for all the strips of a task.
    ///
    /// # Safety
    /// The promises of [`Filters::multiply`] hold.
    unsafe fn multiply(self, filters: &Filters<S, Self>, task: &Task<'_>, blocks: Range<usize>);
}

/// Pixels whose windows and results lie at even steps.
#[derive(Clone, Copy)]
pub struct Strip {
    /// The first word of the first window.
    pub window: *const f32,
    pub result: *mut f32,
    /// The pixels that are added before the activation, or null.
    pub added: *const f32,
    pub pixels: usize,
}

/// The distances within a strip, in words or floats.
#[derive(Clone, Copy)]
pub struct Steps {
    /// From one pixel's window to the next.
    pub window: usize,
    /// From one run of a window to the next.
    pub run: usize,
    pub result: usize,
    pub added: usize,
}

pub struct Task<'a> {
    pub strips: &'a [Strip],
    pub steps: Steps,
    /// What the caller will read next. If this is empty, the next weights are fetched instead.
    pub next_input: &'a [f32],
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
    pub runs: usize,
    /// The words of a run, with its padding.
    pub run_len: usize,
    /// The weights, by block, run, word and channel.
    weights: Buffer,
    pub epilogue: Epilogue,
}

impl Strip {
    /// Some of the pixels.
    #[inline(always)]
    pub fn part(self, pixels: Range<usize>, steps: Steps) -> Self {
        Self {
            window: self.window.wrapping_add(pixels.start * steps.window),
            result: self.result.wrapping_add(pixels.start * steps.result),
            // Where nothing is added, the step is 0.
            added: self.added.wrapping_add(pixels.start * steps.added),
            pixels: pixels.len(),
        }
    }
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
        let run_floats = (conv.columns.kernel - 1) * pixel_step + conv.inputs();
        let mut filters = Self {
            simd: multiplier.dot().simd(),
            multiplier,
            blocks: even_parts(vectors, most_vectors)
                .map(|block| block.start * S::LANES..block.end * S::LANES)
                .collect(),
            runs: conv.rows.kernel,
            run_len: run_floats.div_ceil(2).next_multiple_of(M::RUN_MULTIPLE),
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
            for ((row, word), words) in ndarray::indices((rows, self.run_len))
                .into_iter()
                .zip(packed)
            {
                gather(row, 2 * word, &mut first);
                gather(row, 2 * word + 1, &mut second);
                round_pairs(&first, &second, &mut owed, words);
            }
        }
    }

    /// The words of one output's weights.
    pub fn depth(&self) -> usize {
        self.runs * self.run_len
    }

    /// The floats in a pixel of the result, which are the fewest whole vectors.
    pub fn channels(&self) -> usize {
        self.epilogue.channels()
    }

    /// The words of packed weights.
    pub fn len(&self) -> usize {
        self.weights.len()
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

    /// The words from one narrowed row of so many floats to the next. The last run's padding reads
    /// the zeros at its end.
    pub fn row_pitch(&self, floats: usize) -> usize {
        let padding = if M::RUN_MULTIPLE > 1 { S::LANES } else { 0 };
        (narrowed_len::<S>(floats + 1) + padding).next_multiple_of(LINE)
    }

    /// The words that have to follow the last narrowed row, where windows are so many apart. Rows of
    /// a tile that have no pixel read those, and may find anything.
    pub fn overrun(&self, window_step: usize) -> usize {
        if M::RUN_MULTIPLE > 1 {
            TILE_ROWS * window_step
        } else {
            0
        }
    }

    /// Narrows some rows of one length, and fills each up to its `pitch` with zeros.
    pub fn narrow_rows<'a>(
        &self,
        rows: impl Iterator<Item = &'a [f32]>,
        pitch: usize,
        to: &mut [f32],
    ) {
        let dot = self.multiplier.dot();
        dot.enable(
            #[inline(always)]
            || {
                for (number, row) in rows.enumerate() {
                    let words = &mut to[number * pitch..][..pitch];
                    let (words, rest) = words.split_at_mut(narrowed_len::<S>(row.len()));
                    // SAFETY: both were just sliced to their lengths.
                    unsafe { narrow(dot, row.as_ptr(), row.len(), words.as_mut_ptr()) };
                    for vector in rest.chunks_exact_mut(S::LANES) {
                        dot.simd().splat(0.0).write(vector);
                    }
                }
            },
        );
    }

    /// Computes the channels of these `blocks` for all the strips of a task.
    ///
    /// # Safety
    /// Each window lies in rows that [`Self::narrow_rows`] has made at [`Self::row_pitch`], and the
    /// [`Self::overrun`] after those can be read. Each result, and what is added to it if anything
    /// is, has [`Self::channels`] floats, and nothing else uses these blocks of the results.
    pub unsafe fn multiply(&self, task: &Task<'_>, blocks: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe { self.multiplier.multiply(self, task, blocks) };
    }
}
