//! Puts a layer's biases and its activation on the card.

use std::sync::Arc;

use faceloc_tensor::Activation;

use crate::driver::Module;
use crate::kernels::args::GeneralArgs;
use crate::memory::Weights;
use crate::problem::Result;

/// Uploads `biases`, which are padded to all the outputs that the kernel makes, and the slopes of
/// a PReLU. `args` then points to both, for as long as the result lives.
pub fn load_epilogue(
    module: &Arc<Module>,
    mut biases: Vec<f32>,
    activation: &Activation,
    args: &mut GeneralArgs,
) -> Result<Weights> {
    let bias_bytes = size_of_val(&biases[..]) as u64;
    let slopes = activation.padded_slopes(biases.len());
    biases.extend(slopes.iter().flatten());
    let weights = Weights::new(module.context(), &biases)?;
    args.bias = weights.address();
    args.slopes = slopes.map_or(0, |_| weights.address() + bias_bytes);
    args.floor = activation.floor();
    Ok(weights)
}
