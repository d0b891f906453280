//! A square layer at stride 1 by Winograd's method, in tiles of `M` × `M` outputs from `N` × `N`
//! products, with the sum that follows it if there is one. The tiles of all chips are the rows of
//! one matrix product for each point.
// Indexing by constants is what lets the compiler keep the arrays in registers.
#![allow(clippy::needless_range_loop)]

use std::mem::MaybeUninit;

use faceloc_tensor::{Conv, Size};

use super::matrices::Matrices;
use super::points::{backward, forward};
use super::transform::filter_factors;
use crate::batch::{Operands, Reach};
use crate::buffer::{Buffer, LINE};
use crate::kernels::epilogue::Epilogue;
use crate::kernels::interface::BatchKernel;
use crate::kernels::precision::Product;
use crate::kernels::product::Blocks;
use crate::shared_floats::SharedFloats;
use crate::simd::Simd;
use crate::team::Team;

/// The floats of transformed input and products for a chunk of tiles, which stay in the
/// second-level cache.
const CHUNK_FLOATS: usize = 96 << 10;

/// A thread reads all the weights if it has tiles of its own. Where those are not in the cache,
/// that pays only for this many tiles.
const LEAST_OWN_TILES: usize = 64;

pub struct BatchWinograd<S, P, const N: usize, const M: usize> {
    simd: S,
    /// One matrix for each point, by row and column.
    matrices: Matrices<S, P>,
    pad: usize,
    /// The input channels, rounded up to whole vectors as the output's are.
    inputs: usize,
    epilogue: Epilogue,
}

/// A chip, and the row and column of a tile's first output.
type Tile = (usize, usize, usize);

/// A tile between its two transforms. The first writes all that the second reads.
#[repr(align(64))]
struct Halfway<const N: usize>([[[f32; LINE]; N]; N]);

impl<S: Simd, P: Product<S>, const N: usize, const M: usize> BatchWinograd<S, P, N, M> {
    const TAPS: usize = N + 1 - M;

    pub fn new(product: P, conv: &Conv, epilogue: Epilogue) -> Self {
        assert_eq!(conv.square(), Some((Self::TAPS, 1, conv.rows.pad)));
        let simd = product.simd();
        let fill = |weights: &mut [f32], blocks: Blocks, depth: usize| {
            simd.enable(
                #[inline(always)]
                || Self::transform_filters(simd, conv, weights, blocks, depth),
            );
        };
        let matrices = Matrices::new(product, N * N, conv.inputs(), conv.outputs(), fill);
        let inputs = conv.inputs().next_multiple_of(S::LANES);

        Self {
            simd,
            matrices,
            pad: conv.rows.pad,
            inputs,
            epilogue,
        }
    }

    /// This is much of the time to the first result, so it works on a vector of outputs at a time.
    #[inline(always)]
    fn transform_filters(simd: S, conv: &Conv, weights: &mut [f32], blocks: Blocks, depth: usize) {
        let inputs = conv.inputs();
        let taps = Self::TAPS;
        let factors: [Vec<f32>; N] = std::array::from_fn(|point| {
            filter_factors(N, taps, point)
                .into_iter()
                .map(|factor| factor as f32)
                .collect()
        });
        let filters = conv.weights.as_standard_layout();
        let filters = filters
            .as_slice()
            .expect("it is in the standard layout")
            .chunks(inputs * taps * taps);
        // A vector of outputs, by input and tap.
        let mut turned = vec![0.0; inputs * taps * taps * S::LANES];
        for (vector, filters) in filters.collect::<Vec<_>>().chunks(S::LANES).enumerate() {
            turned.fill(0.0);
            for (lane, filter) in filters.iter().enumerate() {
                let places = turned[lane..].iter_mut().step_by(S::LANES);
                for (place, &weight) in places.zip(*filter) {
                    *place = weight;
                }
            }
            let first =
                vector / blocks.vectors * depth * blocks.width + vector % blocks.vectors * S::LANES;
            for (input, filter) in turned.chunks(taps * taps * S::LANES).enumerate() {
                let places = &mut weights[first + input * blocks.width..];
                Self::transform_filter(simd, &factors, filter, places, depth * blocks.channels);
            }
        }
    }

    /// Transforms a `filter` whose taps are vectors of outputs. Its weight at each point goes into
    /// that point's matrix, and the matrices start `matrix_len` floats apart in `places`.
    #[inline(always)]
    fn transform_filter(
        simd: S,
        factors: &[Vec<f32>; N],
        filter: &[f32],
        places: &mut [f32],
        matrix_len: usize,
    ) {
        let taps = Self::TAPS;
        for down in 0..N {
            let mut row = [simd.splat(0.0); N];
            for tap in 0..taps * taps {
                let weight = simd.read(&filter[tap * S::LANES..]);
                row[tap % taps] = row[tap % taps].plus(factors[down][tap / taps], weight);
            }
            for across in 0..N {
                let mut weight = simd.splat(0.0);
                for column in 0..taps {
                    weight = weight.plus(factors[across][column], row[column]);
                }
                weight.write(&mut places[(down * N + across) * matrix_len..]);
            }
        }
    }

    /// The tiles in a chunk. Weights too large for the cache are read once for each, so such layers
    /// take larger ones.
    fn chunk(&self) -> usize {
        let blocks = self.matrices.blocks();
        let floats = CHUNK_FLOATS.max(self.matrices.len() * P::PER_WORD / 4);
        (floats / (N * N * (self.inputs + blocks.channels)))
            .max(1)
            .next_multiple_of(blocks.rows)
    }

    /// Writes the transformed input of one of the tiles into its `row` of each point's left side.
    /// Those are `pitch` apart.
    ///
    /// # Safety
    /// No other thread uses that row.
    unsafe fn transform_input(
        &self,
        operands: &Operands<'_>,
        tiles: &[Tile],
        row: usize,
        to: SharedFloats<'_>,
        pitch: usize,
    ) {
        let simd = self.simd;
        let shape = operands.input.shape;
        let vector_step = self.matrices.vector_step();
        let group = self.matrices.group(tiles.len());
        let inputs = self.inputs;
        let corner = self.pad * (shape.pitch() + shape.step);
        simd.enable(
            #[inline(always)]
            || {
                let mut halfway = MaybeUninit::<Halfway<N>>::uninit();
                let halfway = halfway.as_mut_ptr().cast::<f32>();
                let (chip, y, x) = tiles[row];
                let window = &operands.input.values[shape.at(chip, y, x) - corner..];
                assert!(window.len() >= (N - 1) * (shape.pitch() + shape.step) + inputs);
                let first = self.matrices.row_start(row, group);
                let last = first + (N * N - 1) * pitch + (inputs / S::LANES - 1) * vector_step;
                let to = to.pointer(first..last + S::LANES);
                for vector in 0..inputs / S::LANES {
                    // SAFETY: the last vector of both was just checked, and `halfway` holds a
                    // line for each point.
                    unsafe {
                        let from = window.as_ptr().add(vector * S::LANES);
                        let to = to.add(vector * vector_step);
                        for line in 0..N {
                            forward::<S, N>(
                                simd,
                                (from.add(line * shape.pitch()), shape.step),
                                (halfway.add(line * LINE), N * LINE),
                            );
                        }
                        for across in 0..N {
                            forward::<S, N>(
                                simd,
                                (halfway.add(across * N * LINE), LINE),
                                (to.add(across * pitch), N * pitch),
                            );
                        }
                    }
                }
            },
        );
    }

    /// Turns the products of a tile, whose points are `pitch` apart, into its outputs.
    ///
    /// # Safety
    /// No other thread uses that tile of the output.
    unsafe fn transform_output(
        &self,
        operands: &Operands<'_>,
        (chip, y, x): Tile,
        products: &[f32],
        pitch: usize,
    ) {
        let simd = self.simd;
        let shape = operands.shape;
        let channels = self.matrices.blocks().channels;
        assert!(
            products.len() >= (N * N - 1) * pitch + channels
                && shape.step == self.epilogue.channels()
        );
        let other = operands.other_of_same_shape();

        simd.enable(
            #[inline(always)]
            move || {
                let finisher = self.epilogue.finisher(simd);
                let mut halfway = MaybeUninit::<Halfway<N>>::uninit();
                let halfway = halfway.as_mut_ptr().cast::<f32>();
                let rows = M.min(shape.size.height - y);
                let columns = M.min(shape.size.width - x);
                let end = shape.at(chip, y + rows - 1, x + columns);
                let to = operands.output.pointer(shape.at(chip, y, x)..end);
                if x == 0 {
                    let line = chip * shape.size.height + y;
                    // SAFETY: only one tile starts these lines.
                    unsafe { operands.clear_margins(line..line + rows) };
                }
                let added = other.map(|other| {
                    let first = other.shape.at(chip, y, x);
                    let end = other.shape.at(chip, y + rows - 1, x + columns);
                    (other.values[first..end].as_ptr(), other.shape.pitch())
                });
                for channel in (0..shape.step).step_by(S::LANES) {
                    // SAFETY: the products were checked above, and both maps were sliced to
                    // this tile's pixels.
                    unsafe {
                        let from = products.as_ptr().add(channel);
                        for across in 0..N {
                            let column =
                                backward::<S, N, M>(simd, from.add(across * pitch), N * pitch);
                            for line in 0..M {
                                column[line].store(halfway.add((line * N + across) * LINE));
                            }
                        }
                        for line in 0..rows {
                            let sums =
                                backward::<S, N, M>(simd, halfway.add(line * N * LINE), LINE);
                            for column in (0..M).take_while(|&column| column < columns) {
                                let mut sum = sums[column] + finisher.bias(channel);
                                let at = column * shape.step + channel;
                                if let Some((added, pitch)) = added {
                                    sum = sum + simd.load(added.add(line * pitch + at));
                                }
                                finisher
                                    .activate(sum, channel)
                                    .store(to.add(line * shape.pitch() + at));
                            }
                        }
                    }
                }
            },
        );
    }

    /// Computes some tiles in three steps. Each is shared out if there is a `team`.
    ///
    /// # Safety
    /// No thread outside the team uses those tiles of the output.
    unsafe fn compute(
        &self,
        operands: &Operands<'_>,
        tiles: &[Tile],
        mut team: Option<&mut Team<'_>>,
        scratch: &mut Buffer,
    ) {
        let mut for_each = |pieces: usize, work: &(dyn Fn(usize) + Sync)| match &mut team {
            Some(team) => team.share(pieces, |piece, _| work(piece)),
            None => (0..pieces).for_each(work),
        };
        let (from_pitch, to_pitch) = self.matrices.pitches(tiles.len());
        scratch.grow(N * N * (from_pitch + to_pitch));
        let (transformed, products) = scratch.split_at_mut(N * N * from_pitch);

        let shared = SharedFloats::new(transformed);
        // SAFETY: each row is one piece.
        for_each(tiles.len(), &|row| unsafe {
            self.transform_input(operands, tiles, row, shared, from_pitch);
        });

        let shared_products = SharedFloats::new(products);
        for_each(N * N, &|point| {
            // SAFETY: each point is one piece.
            let (from, to) = unsafe {
                (
                    shared.part(point * from_pitch..(point + 1) * from_pitch),
                    shared_products.part(point * to_pitch..(point + 1) * to_pitch),
                )
            };
            self.matrices.multiply(point, from, tiles.len(), to);
        });

        for_each(tiles.len(), &|row| {
            let products = &products[row * self.matrices.blocks().channels..];
            // SAFETY: the caller's promise, and each tile is one piece.
            unsafe { self.transform_output(operands, tiles[row], products, to_pitch) };
        });
    }
}

impl<S: Simd, P: Product<S>, const N: usize, const M: usize> BatchKernel
    for BatchWinograd<S, P, N, M>
{
    fn reach(&self, input: Size) -> Reach {
        let side = |side: usize| {
            (side + 2 * self.pad + 1 - Self::TAPS).next_multiple_of(M) + Self::TAPS - 1
        };
        Reach {
            border: self.pad,
            extent: Size::new(side(input.width), side(input.height)),
        }
    }

    fn weights(&self) -> usize {
        self.matrices.len()
    }

    fn run(&self, operands: Operands<'_>, team: &mut Team<'_>, common: &mut Buffer) {
        let Size { width, height } = operands.shape.size;
        let all =
            ndarray::indices((operands.chips, height.div_ceil(M), width.div_ceil(M))).into_iter();
        let all: Vec<Tile> = all
            .map(|(chip, down, across)| (chip, down * M, across * M))
            .collect();
        let threads = team.threads();
        let has_large_weights = self.matrices.len() > 4 * CHUNK_FLOATS;
        if has_large_weights && threads > 1 && all.len() < LEAST_OWN_TILES * threads {
            // SAFETY: the team is all that writes the output.
            return unsafe { self.compute(&operands, &all, Some(team), common) };
        }
        let chunk = self.chunk().min(all.len().div_ceil(threads));
        let chunks: Vec<&[Tile]> = all.chunks(chunk).collect();
        // SAFETY: each chunk is one piece.
        team.share(chunks.len(), |piece, scratch| unsafe {
            self.compute(&operands, chunks[piece], None, scratch);
        });
    }
}
