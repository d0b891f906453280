//! Activations, and the two functions that are taken only at the end of a network.

use faceloc_tensor::Activation;

use super::arithmetic::{add_maps, per_channel, scaled};
use super::layers::Layers;
use crate::budget::Budget;
use crate::call::Call;
use crate::network::Ending;
use crate::view::{Dim, View};
use crate::wire::quoted;

/// The slope of a `LeakyRelu` that names none.
const LEAKY_SLOPE: f32 = 0.01;

pub fn relu(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    activated(call.view(0)?, 0.0, Activation::Relu, layers, call.budget)
}

pub fn leaky_relu(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let slope = call.attributes.float("alpha")?.unwrap_or(LEAKY_SLOPE);
    leaky(call.view(0)?, slope, layers, call.budget)
}

pub fn prelu(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let input = call.view(0)?;
    let slopes = per_channel(&input, call.constant(1)?, call.budget)?;
    activated(input, 0.0, Activation::Prelu(slopes), layers, call.budget)
}

pub fn clip(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let input = call.view(0)?;
    let least = call.float("min", 1)?.unwrap_or(f32::MIN);
    let most = call.float("max", 2)?.unwrap_or(f32::MAX);
    clipped(input, least, most, layers, call.budget)
}

/// The activation that ONNX Runtime has fused into a node.
pub(super) fn fused(
    call: &mut Call<'_, '_>,
    input: View,
    parameters: &[f32],
    layers: &mut Layers,
) -> Result<View, String> {
    let budget = call.budget;
    match (call.attributes.text("activation")?, parameters) {
        (None, _) => Ok(input),
        (Some("Relu"), _) => activated(input, 0.0, Activation::Relu, layers, budget),
        (Some("LeakyRelu"), []) => leaky(input, LEAKY_SLOPE, layers, budget),
        (Some("LeakyRelu"), &[slope]) => leaky(input, slope, layers, budget),
        (Some("Clip"), &[least, most]) => clipped(input, least, most, layers, budget),
        (Some("Sigmoid"), _) => ended(input, Ending::Sigmoid, layers, budget),
        (Some(name), _) => Err(format!("faceloc lacks its activation {}", quoted(name))),
    }
}

pub fn sigmoid(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    ended(call.view(0)?, Ending::Sigmoid, layers, call.budget)
}

/// `LpNormalization`, which also stands for the nodes that exporters write in its place.
pub fn unit_length(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let input = call.view(0)?;
    let axis = call.axis(-1, input.shape.len())?;
    let is_whole_vector = input.size().area() == 1 && input.parts()?[axis] == [Dim::Channel];
    if call.attributes.int("p")?.unwrap_or(2) != 2 || !is_whole_vector {
        return Err("faceloc normalises only a network's last vector, by its length".into());
    }
    ended(input, Ending::UnitLength, layers, call.budget)
}

fn ended(
    input: View,
    ending: Ending,
    layers: &mut Layers,
    budget: &Budget,
) -> Result<View, String> {
    let input = layers.without_margins(input, budget)?;
    Ok(View { ending, ..input })
}

fn leaky(input: View, slope: f32, layers: &mut Layers, budget: &Budget) -> Result<View, String> {
    let slopes = vec![slope; input.channels()];
    activated(input, 0.0, Activation::Prelu(slopes), layers, budget)
}

/// A ReLU with a ceiling, such as ReLU6, is a ReLU less all that lies above the ceiling.
fn clipped(
    input: View,
    least: f32,
    most: f32,
    layers: &mut Layers,
    budget: &Budget,
) -> Result<View, String> {
    if least != 0.0 || most.is_nan() || most < 0.0 {
        return Err("faceloc clips only from 0 upward, as ReLU6 does".into());
    }
    let positive = activated(input, 0.0, Activation::Relu, layers, budget)?;
    if most >= f32::MAX {
        return Ok(positive);
    }
    let excess = activated(positive.clone(), -most, Activation::Relu, layers, budget)?;
    let negated = scaled(excess, -1.0, layers, budget)?;
    let below_ceiling = add_maps(positive, negated, layers, budget)?;
    // This changes no value, but tells a later max pool that none is negative.
    activated(below_ceiling, 0.0, Activation::Relu, layers, budget)
}

/// Adds `shift` to every value, and then applies an activation.
fn activated(
    input: View,
    shift: f32,
    activation: Activation,
    layers: &mut Layers,
    budget: &Budget,
) -> Result<View, String> {
    let scale = vec![1.0; input.channels()];
    let shift = vec![shift; input.channels()];
    layers.push_scaling(input, scale, shift, activation, budget)
}
