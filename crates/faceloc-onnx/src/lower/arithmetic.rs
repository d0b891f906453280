//! Sums of maps, and arithmetic with one constant for each channel.

use faceloc_tensor::{Activation, Op};

use super::layers::Layers;
use crate::budget::Budget;
use crate::call::{Call, Value};
use crate::constant::Constant;
use crate::shapes;
use crate::view::{Dim, View};

pub fn binary(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let budget = call.budget;
    let (input, constant, is_map_first) = match (call.value(0)?, call.value(1)?, call.op) {
        (Value::View(view), Value::Constant(constant), _) => (view, constant, true),
        (Value::Constant(constant), Value::View(view), "Add" | "Sub" | "Mul") => {
            (view, constant, false)
        }
        (Value::View(first), Value::View(second), "Add") => {
            return add_maps(first, second, layers, budget);
        }
        (Value::View(first), Value::View(second), "Sub") => {
            let negated = scaled(second, -1.0, layers, budget)?;
            return add_maps(first, negated, layers, budget);
        }
        _ => return Err("faceloc multiplies and divides a map only by constants".into()),
    };
    let scale_and_shift = |value: f32| match call.op {
        "Add" => (1.0, value),
        "Sub" if is_map_first => (1.0, -value),
        "Sub" => (-1.0, value),
        "Mul" => (value, 0.0),
        _ => (value.recip(), 0.0),
    };
    let values = per_channel(&input, constant, budget)?;
    let (scale, shift): (Vec<f32>, Vec<f32>) = values.into_iter().map(scale_and_shift).unzip();
    layers.push_scaling(input, scale, shift, Activation::None, budget)
}

pub fn sum(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let mut total = call.view(0)?;
    for place in 1..call.inputs.len() {
        total = add_maps(total, call.view(place)?, layers, call.budget)?;
    }
    Ok(total)
}

pub fn negate(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    scaled(call.view(0)?, -1.0, layers, call.budget)
}

pub fn batch_norm(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let input = call.view(0)?;
    if call.attributes.is_on("training_mode")? {
        return Err("it is in training mode; export the model for inference".into());
    }
    let epsilon = f64::from(call.attributes.float("epsilon")?.unwrap_or(1e-5));
    // Statistics that are not spatial have a shape that is refused below.
    call.attributes.ignore(&["momentum", "spatial"]);

    // Each list is for the input's second axis.
    let mut read = |place: usize| {
        let list = call.constant(place)?;
        let mut shape = vec![1; input.shape.len().max(2) - 1];
        shape[0] = list.count();
        per_channel(&input, list.reshaped(shape), call.budget)
    };
    let mut scale = read(1)?;
    let mut shift = read(2)?;
    let means = read(3)?;
    let variances = read(4)?;
    for channel in 0..input.channels() {
        let gain = f64::from(scale[channel]) / (f64::from(variances[channel]) + epsilon).sqrt();
        scale[channel] = gain as f32;
        shift[channel] = (f64::from(shift[channel]) - f64::from(means[channel]) * gain) as f32;
    }
    layers.push_scaling(input, scale, shift, Activation::None, call.budget)
}

pub(super) fn add_maps(
    first: View,
    second: View,
    layers: &mut Layers,
    budget: &Budget,
) -> Result<View, String> {
    if first.shape != second.shape {
        return Err(format!(
            "its inputs have the shapes {:?} and {:?}, and faceloc adds only maps of one shape",
            first.shape, second.shape
        ));
    }
    if first.lengths != second.lengths || !first.has_order(second.order) {
        return Err("its inputs are maps that are arranged in different ways".into());
    }
    let first = layers.without_margins(first, budget)?;
    let second = layers.without_margins(second, budget)?;
    let map = layers.push(Op::Add { relu: false }, &[first.map, second.map])?;
    Ok(View { map, ..first })
}

pub(super) fn scaled(
    input: View,
    factor: f32,
    layers: &mut Layers,
    budget: &Budget,
) -> Result<View, String> {
    let scale = vec![factor; input.channels()];
    let shift = vec![0.0; input.channels()];
    layers.push_scaling(input, scale, shift, Activation::None, budget)
}

/// A constant's value for each channel, where it is broadcast to a view and differs in no other
/// way.
pub(super) fn per_channel(
    view: &View,
    constant: Constant<'_>,
    budget: &Budget,
) -> Result<Vec<f32>, String> {
    let refusal = format!(
        "its constant of shape {:?} is not one value for each channel of a map of shape {:?}",
        constant.shape(),
        view.shape
    );
    if shapes::broadcast(&view.shape, constant.shape()).as_ref() != Ok(&view.shape) {
        return Err(refusal);
    }
    if constant.count() == 1 {
        return budget.repeat(view.channels(), constant.into_floats(budget)?[0]);
    }
    let parts = view.parts()?;
    let mut aligned = constant.shape().iter().rev().zip(parts.iter().rev());
    if !aligned.all(|(&side, part)| side == 1 || part == &[Dim::Channel]) {
        return Err(refusal);
    }
    constant.into_floats(budget)
}
