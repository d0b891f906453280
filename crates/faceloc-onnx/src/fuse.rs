//! Merges scalings into the layers beside them.
//!
//! A *scaling* is a depthwise layer of 1×1 cells, which scales and shifts each channel and may then
//! apply an activation. Every BatchNorm, activation and sum with a constant starts as one.

use faceloc_tensor::{Activation, Conv, Map, Op};

use crate::network::{Layer, Network};

pub fn fuse(network: &mut Network) {
    merge_into_earlier(network);
    move_into_input(network);
    merge_into_later(network);
}

fn as_scaling(op: &Op) -> Option<&Conv> {
    match op {
        Op::Depthwise(conv) if conv.square() == Some((1, 1, 0)) => Some(conv),
        _ => None,
    }
}

/// A scaling with no activation.
fn as_linear_scaling(op: &Op) -> Option<&Conv> {
    as_scaling(op).filter(|conv| conv.is_linear())
}

fn has_scale(scaling: &Conv) -> bool {
    scaling.weights.iter().any(|&scale| scale != 1.0)
}

fn has_shift(scaling: &Conv) -> bool {
    scaling.bias.iter().any(|&shift| shift != 0.0)
}

/// Merges each scaling into the layer before it, where nothing else reads that.
fn merge_into_earlier(network: &mut Network) {
    let readers = network.readers();
    drop_layers(network, |layer, old_input, earlier| {
        match (as_scaling(&layer.op), earlier) {
            (Some(scaling), Some(earlier)) if readers[old_input.0] == 1 => {
                append(&mut earlier.op, scaling)
            }
            _ => false,
        }
    });
}

/// Makes a scaling the last step of an op, and tells whether it could.
fn append(op: &mut Op, scaling: &Conv) -> bool {
    let is_only_activation = !has_scale(scaling) && !has_shift(scaling);
    match op {
        Op::Conv(conv) | Op::Depthwise(conv) | Op::Paired(conv) => {
            if !conv.is_linear() {
                return false;
            }
            conv.activation = scaling.activation.clone();
            if is_only_activation {
                return true;
            }
            for (channel, mut filter) in conv.weights.outer_iter_mut().enumerate() {
                let scale = scaling.weight(channel, 0, 0, 0);
                filter *= scale;
                conv.bias[channel] = conv.bias[channel] * scale + scaling.bias[channel];
            }
            true
        }
        Op::Add { relu } if is_only_activation && scaling.has_relu() => {
            *relu = true;
            true
        }
        _ => false,
    }
}

/// Moves a first scaling into the network's mean and scale. Scales that differ between channels
/// stay behind, and can then be merged even into a padded layer.
fn move_into_input(network: &mut Network) {
    let is_only_reader = network.readers()[Map::FIRST.0] == 1;
    let Some(first) = network.layers.first_mut() else {
        return;
    };
    let Some(scaling) = as_linear_scaling(&first.op) else {
        return;
    };
    let scales: Vec<f32> = scaling.weights.iter().copied().collect();
    let mean_of = |(shift, scale): (&f32, &f32)| -shift / scale;
    let mean: Vec<f32> = scaling.bias.iter().zip(&scales).map(mean_of).collect();
    let is_sound = mean.iter().all(|value| value.is_finite())
        && scales.iter().all(|scale| scale.is_normal() && *scale > 0.0);
    if !is_only_reader || !is_sound {
        return;
    }
    let relative: Vec<f32> = scales.iter().map(|scale| scale / scales[0]).collect();
    let rest = Conv::scale_and_shift(relative, vec![0.0; mean.len()], Activation::None);
    first.op = Op::Depthwise(rest);
    network.mean = mean;
    network.scale = scales[0];
}

/// Merges each linear scaling into its only reader, if that is a dense layer. A shift cannot go
/// into a padded layer, whose zeros it would change.
fn merge_into_later(network: &mut Network) {
    let readers = network.readers();
    for later in 0..network.layers.len() {
        let (before, after) = network.layers.split_at_mut(later);
        let input = after[0].inputs[0];
        let (Op::Conv(conv), Some(index)) = (&mut after[0].op, input.0.checked_sub(1)) else {
            continue;
        };
        let Some(scaling) = as_linear_scaling(&before[index].op) else {
            continue;
        };
        let is_padded = conv.rows.pad > 0 || conv.columns.pad > 0;
        if readers[input.0] == 1 && !(is_padded && has_shift(scaling)) {
            prepend(scaling, conv);
            before[index].op = Op::Depthwise(identity(conv.inputs()));
        }
    }
    drop_layers(network, |layer, _, _| {
        as_linear_scaling(&layer.op).is_some_and(|conv| !has_scale(conv) && !has_shift(conv))
    });
}

fn identity(channels: usize) -> Conv {
    Conv::scale_and_shift(vec![1.0; channels], vec![0.0; channels], Activation::None)
}

/// Makes a linear scaling the first step of a dense layer.
fn prepend(scaling: &Conv, conv: &mut Conv) {
    let taps = conv.rows.kernel * conv.columns.kernel;
    let scales: Vec<f32> = scaling.weights.iter().copied().collect();
    let weights = conv.weights.as_slice_mut();
    let weights = weights.expect("imported filters are in their plain order");
    for (filter, bias) in weights.chunks_mut(scales.len() * taps).zip(&mut conv.bias) {
        let mut sum = f64::from(*bias);
        for (channel, window) in filter.chunks_mut(taps).enumerate() {
            let total: f64 = window.iter().copied().map(f64::from).sum();
            sum += total * f64::from(scaling.bias[channel]);
            for weight in window {
                *weight *= scales[channel];
            }
        }
        *bias = sum as f32;
    }
}

/// Drops each layer whose result has become its first input, and numbers the maps anew.
///
/// `goes` is given a layer, the old number of its first input, and the layer that now makes that.
fn drop_layers(
    network: &mut Network,
    mut goes: impl FnMut(&Layer, Map, Option<&mut Layer>) -> bool,
) {
    // For each old map, its new number.
    let mut places = vec![Map::FIRST];
    for mut layer in std::mem::take(&mut network.layers) {
        let old_input = layer.inputs[0];
        for input in &mut layer.inputs {
            *input = places[input.0];
        }
        let input = layer.inputs[0];
        let earlier = input
            .0
            .checked_sub(1)
            .map(|index| &mut network.layers[index]);
        if goes(&layer, old_input, earlier) {
            places.push(input);
        } else {
            network.layers.push(layer);
            places.push(Map(network.layers.len()));
        }
    }
    for output in &mut network.outputs {
        output.map = places[output.map.0];
    }
}
