//! The layouts of maps and weights, as the kernels' files give them.

use faceloc_tensor::Conv;
use half::f16;

use crate::kernels::Element;

/// The values in a pixel of the first map.
pub const FIRST_STEP: usize = 4;

/// The values of a window that a step takes, in f32 and in f16.
pub const DEPTH: usize = 16;
const HALF_DEPTH: usize = 32;

/// The values in a pixel of any later map.
pub fn pixel_step(channels: usize, element: Element) -> usize {
    channels.next_multiple_of(if element == Element::F16 {
        HALF_DEPTH
    } else {
        4
    })
}

/// For blocks of so many `outputs`.
pub fn singles(conv: &Conv, input_step: usize, outputs: usize) -> Vec<f32> {
    let window = (conv.rows.kernel * conv.columns.kernel * input_step).next_multiple_of(DEPTH);
    let mut packed = vec![0.0; conv.outputs().next_multiple_of(outputs) * window];
    for (output, filter) in conv.weights.outer_iter().enumerate() {
        let first = output / outputs * outputs * window + output % outputs;
        for (input, weights) in filter.outer_iter().enumerate() {
            let places = packed[first + input * outputs..]
                .iter_mut()
                .step_by(input_step * outputs);
            places
                .zip(weights)
                .for_each(|(place, &weight)| *place = weight);
        }
    }
    packed
}

/// For warps of so many `outputs`.
pub fn halves(conv: &Conv, input_step: usize, outputs: usize) -> Vec<f16> {
    let run = (conv.columns.kernel * input_step).next_multiple_of(HALF_DEPTH);
    let window = conv.rows.kernel * run;
    let mut packed = vec![f16::ZERO; conv.outputs().next_multiple_of(outputs) * window];
    for (output, filter) in conv.weights.outer_iter().enumerate() {
        let own = output % outputs;
        let block = own / 32 * 4 + own % 8 / 2;
        let column = own % 32 / 8 * 2 + own % 2;
        let first = (output - own) * window + (8 * block + column) * HALF_DEPTH;
        for ((input, row, tap), &weight) in filter.indexed_iter() {
            let at = row * run + tap * input_step + input;
            packed[first + at / HALF_DEPTH * HALF_DEPTH * outputs + at % HALF_DEPTH] =
                f16::from_f32(weight);
        }
    }
    packed
}
