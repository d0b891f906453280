//! Lets a chip's first map be stored in f16 with no rounding.
//!
//! A pixel minus a whole number is exact in f16, and a pixel minus 122.782 is not. So the input
//! takes whole means, and their fractions go into the biases of the layers that read it.

use faceloc_tensor::{Layout, Map, Op};

use super::flat::{FlatGraph, Layer};

/// Rounds a chip's means, and corrects the biases. It does nothing where a layer would read
/// padding, since that is zero whatever the means are.
pub fn make_means_whole(graph: &mut FlatGraph<'_>) {
    let reads_first = |layer: &Layer<'_>| layer.inputs.contains(&Map::FIRST);
    let mut readers = graph.layers.iter().filter(|layer| reads_first(layer));
    let is_chip = matches!(graph.input.layout, Layout::Chip { .. });
    if !is_chip || graph.is_read_out(Map::FIRST) || !readers.all(is_conv_without_padding) {
        return;
    }

    let means = graph.input.mean;
    let shifts = means.map(|mean| (mean.round() - mean) * graph.input.scale);
    graph.input.mean = means.map(f32::round);
    for layer in graph.layers.iter_mut().filter(|layer| reads_first(layer)) {
        let Op::Conv(conv) = layer.op.to_mut() else {
            continue;
        };
        for (bias, filter) in conv.bias.iter_mut().zip(conv.weights.outer_iter()) {
            for (taps, shift) in filter.outer_iter().zip(shifts) {
                *bias += shift * taps.sum();
            }
        }
    }
}

fn is_conv_without_padding(layer: &Layer<'_>) -> bool {
    matches!(&*layer.op, Op::Conv(conv) if conv.rows.pad == 0 && conv.columns.pad == 0)
}
