//! Packs weights as `kernels/fused/strip_conv.cuh` and `kernels/fused/strip_stem.cuh` read them.

use faceloc_tensor::Conv;
use half::f16;

use super::strip_shapes::{OUTPUT_BLOCK, Shape};
use crate::kernels::constants::CHUNK;

/// Packs a layer for the kernel of this shape.
pub fn pack(conv: &Conv, shape: Shape) -> Vec<f16> {
    if shape.outputs == 1 {
        return pack_one_output(conv, shape);
    }
    let kernel = shape.axis.kernel;
    let stride = shape.axis.stride;
    let block_count = conv.outputs().div_ceil(shape.outputs);
    let mut packed = Vec::new();
    for (block, phase, chunk, column) in
        ndarray::indices((block_count, stride, shape.chunks, kernel))
    {
        let outputs = block * shape.outputs..(block + 1) * shape.outputs;
        for row in (phase..kernel).step_by(stride) {
            for first in outputs.clone().step_by(OUTPUT_BLOCK) {
                packed.extend(matrix(|input, output| {
                    conv.weight(first + output, chunk * CHUNK + input, row, column)
                }));
            }
        }
    }
    packed
}

/// Packs the stem's first layer, whose inputs are the 15 values of five pixels in a canvas row.
pub fn pack_first(conv: &Conv) -> Vec<f16> {
    let mut packed = Vec::new();
    for (row, block) in ndarray::indices((conv.rows.kernel, CHUNK / OUTPUT_BLOCK)) {
        packed.extend(matrix(|input, output| {
            conv.weight(block * OUTPUT_BLOCK + output, input % 3, row, input / 3)
        }));
    }
    packed
}

/// The filter's rows take the place of outputs. Each lane of a quad gets three rows, of which two
/// are in the first block and one is in the second.
fn pack_one_output(conv: &Conv, shape: Shape) -> Vec<f16> {
    let mut packed = Vec::new();
    for (chunk, column, block) in ndarray::indices((shape.chunks, shape.axis.kernel, 2)) {
        packed.extend(matrix(|input, output| {
            let lane = output / 2;
            match 2 * block + output % 2 {
                own @ 0..3 => conv.weight(0, chunk * CHUNK + input, 3 * lane + own, column),
                _ => 0.0,
            }
        }));
    }
    packed
}

/// The weights of 16 inputs and 8 outputs as `ldmatrix` and `wgmma` read them: two halves of the
/// inputs, each by output and input. `weight` takes an input and an output.
fn matrix(weight: impl Fn(usize, usize) -> f32) -> impl Iterator<Item = f16> {
    let order = ndarray::indices((2, OUTPUT_BLOCK, CHUNK / 2)).into_iter();
    order.map(move |(half, output, input)| f16::from_f32(weight(half * CHUNK / 2 + input, output)))
}
