//! Any dense layer on a batch: the window of each output pixel is gathered into a row of one matrix
//! product.

use faceloc_tensor::{Axis, Conv, Size};

use super::matrices::Matrices;
use crate::batch::{Operands, Reach};
use crate::buffer::Buffer;
use crate::kernels::interface::BatchKernel;
use crate::simd::Simd;

/// The floats of gathered windows at a time, which stay in the second-level cache.
const CHUNK_FLOATS: usize = 96 << 10;

pub struct Gathered<S> {
    simd: S,
    matrix: Matrices<S>,
    rows: Axis,
    columns: Axis,
    /// One bias for each channel, in whole vectors.
    bias: Vec<f32>,
    activation: faceloc_tensor::Activation,
}

/// A chip, and an output's row and column.
type Cell = (usize, usize, usize);

impl<S: Simd> Gathered<S> {
    pub fn new(simd: S, conv: &Conv) -> Self {
        let (outputs, inputs, height, width) = conv.weights.dim();
        let mut matrix = Matrices::new(simd, 1, (height * width, inputs), outputs);
        let block = matrix.blocks().width;
        let weights = matrix.weights_mut();
        let filters = conv.weights.as_standard_layout();
        let taps = height * width;
        let filters = filters
            .as_slice()
            .expect("it is in the standard layout")
            .chunks(inputs * taps);
        for (output, filter) in filters.enumerate() {
            let first = output / block * block * filter.len() + output % block;
            for (input, filter) in filter.chunks(taps).enumerate() {
                for (tap, &weight) in filter.iter().enumerate() {
                    weights[first + (tap * inputs + input) * block] = weight;
                }
            }
        }
        let bias = conv.padded_bias(outputs.next_multiple_of(S::LANES));
        Self {
            simd,
            matrix,
            rows: conv.rows,
            columns: conv.columns,
            bias,
            activation: conv
                .activation
                .padded_slopes(outputs.next_multiple_of(S::LANES))
                .map_or(conv.activation.clone(), faceloc_tensor::Activation::Prelu),
        }
    }

    #[inline(always)]
    fn gather(&self, operands: &Operands<'_>, cells: &[Cell], to: &mut [f32]) {
        let shape = operands.input.shape;
        let vector_step = self.matrix.vector_step();
        let corner = self.rows.pad * shape.pitch() + self.columns.pad * shape.step;
        for (row, &(chip, y, x)) in cells.iter().enumerate() {
            let window = &operands.input.values
                [shape.at(chip, y * self.rows.stride, x * self.columns.stride) - corner..];
            let mut at = self.matrix.row_start(row);
            for line in 0..self.rows.kernel {
                for vector in window[line * shape.pitch()..][..self.columns.kernel * shape.step]
                    .chunks_exact(S::LANES)
                {
                    self.simd.read(vector).write(&mut to[at..]);
                    at += vector_step;
                }
            }
        }
    }

    #[inline(always)]
    fn finish(&self, operands: &mut Operands<'_>, cells: &[Cell], products: &[f32]) {
        for (&(chip, y, x), sums) in cells
            .iter()
            .zip(products.chunks(self.matrix.blocks().channels))
        {
            let pixel = &mut operands.output[operands.shape.at(chip, y, x)..];
            for (channel, (sum, bias)) in sums.iter().zip(&self.bias).enumerate() {
                pixel[channel] = self.activation.apply(sum + bias, channel);
            }
        }
    }
}

impl<S: Simd> BatchKernel for Gathered<S> {
    fn reach(&self, input: Size) -> Reach {
        Reach::padded(input, self.rows.pad.max(self.columns.pad))
    }

    fn weights(&self) -> usize {
        self.matrix.len()
    }

    fn run(&self, mut operands: Operands<'_>, scratch: &mut Buffer) {
        let Size { width, height } = operands.shape.size;
        let all: Vec<Cell> = ndarray::indices((operands.chips, height, width))
            .into_iter()
            .collect();
        let window = self.rows.kernel * self.columns.kernel * operands.input.shape.step;
        let chunk = (CHUNK_FLOATS / window)
            .max(1)
            .next_multiple_of(self.matrix.blocks().rows)
            .min(all.len());
        let (from_len, to_len) = self.matrix.pitches(chunk);
        scratch.grow(from_len + to_len);
        let (windows, products) = scratch.split_at_mut(from_len);
        for cells in all.chunks(chunk) {
            self.simd.enable(
                #[inline(always)]
                || self.gather(&operands, cells, windows),
            );
            self.matrix.multiply(0, windows, cells.len(), products);
            self.simd.enable(
                #[inline(always)]
                || self.finish(&mut operands, cells, products),
            );
        }
    }
}
