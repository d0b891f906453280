//! Puts the weights of a dense layer in the order in which its kernel reads them.

use std::sync::{Mutex, PoisonError};
use std::thread;

use faceloc_gpu::round_filters;
use faceloc_tensor::Conv;
use half::f16;
use ndarray::{ArrayView4, Axis};

use crate::kernels::constants::{CONV_F16_DEPTH, CONV_F32_DEPTH};

/// The outputs of which each lane of a quad has one vector.
pub const WARP_OUTPUTS: usize = 32;

/// A layer gets a further thread for each so many of its weights, which take some milliseconds.
const WEIGHTS_FOR_A_HELPER: usize = 2_000_000;
const MOST_HELPERS: usize = 7;

/// The column of the weights that makes an output in f16. A lane has two columns in each block of
/// 8, and those of four blocks are channels in a row.
pub fn column_of(output: usize) -> usize {
    let block = output / WARP_OUTPUTS * 4 + output % 8 / 2;
    let column = output % WARP_OUTPUTS / 8 * 2 + output % 2;
    8 * block + column
}

/// The weights as `kernels/general/conv_f32.cuh` reads them, for blocks of so many `outputs`.
pub fn pack_f32(conv: &Conv, depth: usize, outputs: usize) -> Vec<f32> {
    let window = (conv.rows.kernel * conv.columns.kernel * depth).next_multiple_of(CONV_F32_DEPTH);
    let mut packed = vec![0.0; conv.outputs().next_multiple_of(outputs) * window];
    for (output, filter) in conv.weights.outer_iter().enumerate() {
        let first = output / outputs * outputs * window + output % outputs;
        for (input, taps) in filter.outer_iter().enumerate() {
            let places = packed[first + input * outputs..]
                .iter_mut()
                .step_by(depth * outputs);
            for (place, &weight) in places.zip(taps) {
                *place = weight;
            }
        }
    }
    packed
}

/// The weights as `kernels/general/conv_f16.cuh` reads them, for warps of so many `outputs`.
pub fn pack_f16(filters: ArrayView4<'_, f32>, depth: usize, outputs: usize) -> Vec<f16> {
    let (count, inputs, rows, columns) = filters.dim();
    let window_row = (columns * depth).next_multiple_of(CONV_F16_DEPTH);
    let window = rows * window_row;
    let mut packed = vec![f16::ZERO; count.next_multiple_of(outputs) * window];
    let in_step = CONV_F16_DEPTH * outputs;
    let start_of = |output: usize| column_of(output) * CONV_F16_DEPTH;
    let starts: Vec<usize> = (0..outputs).map(start_of).collect();
    let filter_shape = (inputs, rows, columns);
    let warps_filters = filters.axis_chunks_iter(Axis(0), outputs);
    let parts = warps_filters.zip(packed.chunks_mut(outputs * window));
    let helpers = (filters.len() / WEIGHTS_FOR_A_HELPER).min(MOST_HELPERS);
    share_with_helpers(parts, helpers, |(filters, packed)| {
        let rounded = round_filters(filters);
        let positions = ndarray::indices(filter_shape).into_iter();
        for ((input, row, tap), weights) in positions.zip(rounded.rows()) {
            let at = row * window_row + tap * depth + input;
            let place = at / CONV_F16_DEPTH * in_step + at % CONV_F16_DEPTH;
            for (start, &weight) in starts.iter().zip(weights) {
                packed[start + place] = weight;
            }
        }
    });
    packed
}

/// Works on each part, on this thread and on as many of the `helpers` as can be started. They are
/// not a pool's, since its threads may all be waiting for this network to load.
fn share_with_helpers<T>(
    parts: impl Iterator<Item = T> + Send,
    helpers: usize,
    work: impl Fn(T) + Sync,
) {
    let parts = Mutex::new(parts);
    let next_part = || parts.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work_on_parts = || std::iter::from_fn(next_part).for_each(&work);
    thread::scope(|scope| {
        for _ in 0..helpers {
            let _ = thread::Builder::new().spawn_scoped(scope, work_on_parts);
        }
        work_on_parts();
    });
}
