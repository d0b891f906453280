//! Square layers on large maps, by Winograd's method in both dimensions, in tiles of `M` × `M`
//! outputs.
//!
//! A 5×5 layer needs 64 products for 16 outputs where a direct one needs 400, and at stride 2 it
//! needs 225 for 36 where a direct one needs 900. The transform down the columns is shared by
//! overlapping tiles. Each of its eight points is then a one-dimensional problem, small enough to
//! be transformed, multiplied and transformed back within the first-level cache.

use faceloc_tensor::{Conv, Size};

use super::transform::{self, MOST_INPUTS, POINTS, phases};
use crate::buffer::{Buffer, LINE, pitch};
use crate::kernels::epilogue::Epilogue;
use crate::kernels::interface::{RowKernel, Span};
use crate::kernels::loops::{even_parts, with_constant};
use crate::kernels::product::{Blocks, add_channel, most_rows};
use crate::rows::{InputRows, OutputRows};
use crate::simd::Simd;

/// The floats of transformed input and output for a chunk of tiles: they stay in the second-level
/// cache while the weights, which are as large again, pass through it once.
const CHUNK_FLOATS: usize = 96 * 1024;

/// How many floats ahead the weights are fetched: far enough for the third-level cache.
const FETCH_AHEAD: usize = 512;

pub struct RowWinograd<S: Simd, const M: usize, const STRIDE: usize> {
    simd: S,
    blocks: Blocks,
    /// The number of vectors that hold the input channels.
    vectors: usize,
    /// The channels in use in each vector of each phase: 45 channels are not multiplied as 48.
    depths: Vec<usize>,
    /// The weights of each vertical point, in the order of use: by horizontal point, block,
    /// horizontal phase, vertical phase and input channel.
    weights: [Buffer; POINTS],
    epilogue: Epilogue,
}

impl<S: Simd, const M: usize, const STRIDE: usize> RowWinograd<S, M, STRIDE> {
    pub fn new(simd: S, conv: &Conv) -> Self {
        assert_eq!(
            (conv.rows.stride, conv.rows.kernel.div_ceil(STRIDE)),
            (STRIDE, POINTS + 1 - M)
        );
        let blocks = Blocks::new::<S>(conv.outputs());
        let vectors = conv.inputs().div_ceil(S::LANES);
        let depths = (0..vectors).map(|vector| (conv.inputs() - vector * S::LANES).min(S::LANES));
        Self {
            simd,
            blocks,
            vectors,
            depths: depths.cycle().take(vectors * STRIDE * STRIDE).collect(),
            weights: std::array::from_fn(|point| pack(conv, blocks, point).into()),
            epilogue: Epilogue::new(conv, blocks.channels),
        }
    }

    /// The floats from one horizontal point to the next, in the transformed input and in the
    /// products.
    fn steps(&self) -> (usize, usize) {
        (
            self.depths.len() * self.blocks.rows * S::LANES,
            self.blocks.rows * self.blocks.channels,
        )
    }

    /// Transforms `tiles` tiles along the lines of one vertical point. The result is ordered by
    /// point, horizontal phase, line, vector and tile.
    ///
    /// # Safety
    /// Each line holds the input of that many tiles, at most `blocks.rows`, and `to` holds eight
    /// points.
    unsafe fn across(&self, lines: &[*const f32], pixel: usize, tiles: usize, to: *mut f32) {
        let simd = self.simd;
        let vectors = self.vectors;
        let (step, _) = self.steps();
        let vector_step = self.blocks.rows * S::LANES;
        let phase_step = lines.len() * vectors * vector_step;
        simd.enable(
            #[inline(always)]
            move || {
                for (index, line) in lines.iter().enumerate() {
                    for tile in 0..tiles {
                        for vector in 0..vectors {
                            // SAFETY: a tile reads `7 * STRIDE + 1` pixels, and has its own slot in
                            // each vector.
                            unsafe {
                                let from = line.add(tile * M * STRIDE * pixel + vector * S::LANES);
                                let to = to.add(
                                    (index * vectors + vector) * vector_step + tile * S::LANES,
                                );
                                Self::across_phases(simd, from, pixel, to, step, phase_step);
                            }
                        }
                    }
                }
            },
        );
    }

    /// Transforms one vector of one tile's line, whose pixels are `pixel` floats apart. In the
    /// result, the points are `step` floats apart and the phases `phase_step`.
    ///
    /// # Safety
    /// `7 * STRIDE + 1` pixels can be read, and each of those places can be written.
    #[inline(always)]
    unsafe fn across_phases(
        simd: S,
        from: *const f32,
        pixel: usize,
        to: *mut f32,
        step: usize,
        phase_step: usize,
    ) {
        for phase in 0..STRIDE {
            // SAFETY: the caller's promise. Only phase 0 has an eighth input.
            unsafe {
                let input = |n: usize| from.add((n * STRIDE + phase) * pixel);
                let point = |n: usize| to.add(phase * phase_step + n * step);
                transform::forward(simd, phase == 0, input, point);
            }
        }
    }

    /// Multiplies `ROWS` transformed tiles by the weights of vertical point `vertical`, at each
    /// horizontal point.
    ///
    /// # Safety
    /// `from` and `to` hold eight points each, and `VECTORS` and `ROWS` are within `blocks`.
    unsafe fn multiply<const VECTORS: usize, const ROWS: usize>(
        &self,
        vertical: usize,
        from: *const f32,
        to: *mut f32,
    ) {
        let simd = self.simd;
        let (from_step, to_step) = self.steps();
        let channels = self.blocks.channels;
        simd.enable(
            #[inline(always)]
            move || {
                // What the closure captures is no constant to the compiler, so these are worked out
                // inside it.
                let width = VECTORS * S::LANES;
                let vector_step = most_rows::<S>(VECTORS) * S::LANES;
                let mut weights = self.weights[vertical].as_ptr();
                for point in 0..POINTS {
                    let depths = &self.depths
                        [..self.vectors * phases(vertical, STRIDE) * phases(point, STRIDE)];
                    for block in (0..channels).step_by(width) {
                        let mut sums = [[simd.splat(0.0); VECTORS]; ROWS];
                        // SAFETY: these loops are those of `pack`, so the weights end with them;
                        // `across` filled `ROWS` slots of each vector in `depths`.
                        unsafe {
                            for (vector, &depth) in depths.iter().enumerate() {
                                let values = from.add(point * from_step + vector * vector_step);
                                for lane in 0..depth {
                                    for line in (0..width).step_by(LINE) {
                                        simd.prefetch(weights.wrapping_add(FETCH_AHEAD + line));
                                    }
                                    add_channel(
                                        simd,
                                        &mut sums,
                                        values.add(lane),
                                        S::LANES,
                                        weights,
                                    );
                                    weights = weights.add(width);
                                }
                            }
                            for (tile, sums) in sums.iter().enumerate() {
                                for (vector, sum) in sums.iter().enumerate() {
                                    sum.store(to.add(
                                        point * to_step
                                            + tile * channels
                                            + block
                                            + vector * S::LANES,
                                    ));
                                }
                            }
                        }
                    }
                }
            },
        );
    }

    /// Transforms the products of `tiles` tiles back along the row.
    ///
    /// # Safety
    /// `from` holds eight points, and `to` has room for `tiles * M` pixels.
    unsafe fn back_across(&self, from: *const f32, tiles: usize, to: *mut f32) {
        let simd = self.simd;
        let (_, step) = self.steps();
        let channels = self.blocks.channels;
        simd.enable(
            #[inline(always)]
            move || {
                for tile in 0..tiles {
                    for channel in (0..channels).step_by(S::LANES) {
                        // SAFETY: the caller's promise.
                        unsafe {
                            let outputs = transform::backward::<S, M>(
                                simd,
                                from.add(tile * channels + channel),
                                step,
                            );
                            for (n, output) in outputs.iter().enumerate() {
                                output.store(to.add((tile * M + n) * channels + channel));
                            }
                        }
                    }
                }
            },
        );
    }
}

impl<S: Simd, const M: usize, const STRIDE: usize> RowKernel for RowWinograd<S, M, STRIDE> {
    fn tile(&self) -> Size {
        Size::new(M, M)
    }

    fn channels(&self) -> usize {
        self.blocks.channels
    }

    fn run(&self, input: &InputRows, output: &mut OutputRows, span: &Span, scratch: &mut Buffer) {
        let pixel = input.pixel_step();
        let channels = self.blocks.channels;
        let group = self.blocks.rows;
        let tiles = span.columns.len() / M;
        let window = 7 * STRIDE + 1;
        let input_len = |tiles: usize| ((tiles - 1) * M * STRIDE + window) * pixel;
        assert!(pixel >= self.vectors * S::LANES && pixel.is_multiple_of(S::LANES));
        assert_eq!(output.pixel_step(), channels);
        assert_eq!(input_len(tiles), span.input_columns.len() * pixel);
        let input_rows = input.pointers::<MOST_INPUTS>(span.input_y, &span.input_columns);
        let output_rows = output.pointers_mut::<M>(span.y, self.tile().height, &span.columns);

        let tile_floats = M * (window * STRIDE * pixel + POINTS * channels);
        let most = (CHUNK_FLOATS / tile_floats).max(1).next_multiple_of(group);
        let in_pitch = pitch(input_len(most));
        let out_pitch = pitch(most * M * channels);
        let (from_step, to_step) = self.steps();
        let [lines, transformed, products, results] = scratch.parts([
            window * in_pitch,
            POINTS * from_step,
            POINTS * to_step,
            POINTS * out_pitch,
        ]);

        for chunk in even_parts(tiles, most) {
            // SAFETY: the rows were checked to hold all the tiles, and the scratch has room for
            // `most` tiles in its lines and results, and for `group` in between.
            unsafe {
                let rows = input_rows.map(|row| row.add(chunk.start * M * STRIDE * pixel));
                transform::down::<S, STRIDE>(
                    self.simd,
                    rows,
                    input_len(chunk.len()),
                    lines,
                    in_pitch,
                );
                for point in 0..POINTS {
                    for part in even_parts(chunk.len(), group) {
                        let first = lines
                            .add(point * STRIDE * in_pitch + part.start * M * STRIDE * pixel)
                            .cast_const();
                        let lines = [first, first.wrapping_add(in_pitch)];
                        self.across(
                            &lines[..phases(point, STRIDE)],
                            pixel,
                            part.len(),
                            transformed,
                        );
                        with_constant!(VECTORS = self.blocks.vectors, 3, {
                            with_constant!(ROWS = part.len(), most_rows::<S>(VECTORS), {
                                self.multiply::<VECTORS, ROWS>(point, transformed, products)
                            })
                        });
                        let to = results.add(point * out_pitch + part.start * M * channels);
                        self.back_across(products, part.len(), to);
                    }
                }
                let rows = output_rows.map(|row| row.add(chunk.start * M * channels));
                let pixels = chunk.len() * M;
                transform::up(self.simd, &self.epilogue, results, out_pitch, pixels, rows);
            }
        }
    }
}

/// The transformed weights of one vertical point, worked out in `f64`.
fn pack(conv: &Conv, blocks: Blocks, vertical: usize) -> Vec<f32> {
    let kernel = conv.rows.kernel;
    let stride = conv.rows.stride;
    let plane = conv.inputs() * blocks.channels;
    // For each vertical phase: the filters transformed down their columns, by column, input and
    // output.
    let columns: Vec<Vec<f64>> = (0..phases(vertical, stride))
        .map(|phase| {
            let factors = transform::phase_factors(kernel, stride, phase, vertical);
            let mut columns = vec![0.0; kernel * plane];
            for ((output, input, row, column), &weight) in conv.weights.indexed_iter() {
                columns[column * plane + input * blocks.channels + output] +=
                    factors[row] * f64::from(weight);
            }
            columns
        })
        .collect();
    let mut packed = Vec::new();
    for point in 0..POINTS {
        for block in (0..blocks.channels).step_by(blocks.width) {
            for phase in 0..phases(point, stride) {
                let factors = transform::phase_factors(kernel, stride, phase, point);
                for columns in &columns {
                    pack_block(&mut packed, columns, &factors, blocks, block);
                }
            }
        }
    }
    packed
}

/// Transforms filters across their `columns`, and appends the weights of the block of outputs that
/// starts at `block`, for each input.
fn pack_block(
    packed: &mut Vec<f32>,
    columns: &[f64],
    factors: &[f64],
    blocks: Blocks,
    block: usize,
) {
    let plane = columns.len() / factors.len();
    let weight = |at: usize| {
        let term = |(column, factor): (usize, &f64)| factor * columns[column * plane + at];
        factors.iter().enumerate().map(term).sum::<f64>() as f32
    };
    for first in (block..plane).step_by(blocks.channels) {
        packed.extend((first..first + blocks.width).map(weight));
    }
}
