//! Seeded weights.

use fastrand::Rng;
use ndarray::Array4;

use crate::{Activation, Axis, Conv};

pub fn random_conv(
    inputs: usize,
    outputs: usize,
    [rows, columns]: [Axis; 2],
    relu: bool,
    rng: &mut Rng,
) -> Conv {
    // This scale keeps activations near 1 through ReLU layers, so that one absolute tolerance
    // serves all.
    let scale =
        (if relu { 24.0 } else { 12.0 } / (inputs * rows.kernel * columns.kernel) as f32).sqrt();
    let dim = (outputs, inputs, rows.kernel, columns.kernel);
    let weights = Array4::from_shape_simple_fn(dim, || (rng.f32() - 0.5) * scale);
    let bias = (0..outputs).map(|_| (rng.f32() - 0.5) * 0.5).collect();
    Conv {
        weights,
        bias,
        rows,
        columns,
        activation: Activation::relu_if(relu),
    }
}
