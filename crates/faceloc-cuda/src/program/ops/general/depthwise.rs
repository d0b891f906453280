//! Computes a depthwise convolution of any shape.

use faceloc_tensor::{Conv, Op};

use super::launch::{VectorKernel, window_args};
use crate::kernels::args::GeneralArgs;
use crate::kernels::catalog;
use crate::memory::Weights;
use crate::program::ops::site::{Match, Site};

pub fn entry<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Depthwise(conv), ..] = site.ops[..] else {
        return None;
    };
    let element = site.target.element;
    let reads = site.pixels(site.output(1));
    let writes = site.conv_output(element, 1);
    let depth = reads.depth();
    let writes_f32 = writes.is_f32();
    Some(Match::new(1, vec![reads], writes, move |module| {
        let weights = Weights::new(module.context(), &pack(conv, depth))?;
        let bias = Weights::new(module.context(), &conv.padded_bias(depth))?;
        Ok(VectorKernel {
            kernel: catalog::general(module, "depthwise", element)?,
            args: GeneralArgs {
                weights: weights.address(),
                bias: bias.address(),
                input_depth: depth as i32,
                writes_f32: writes_f32.into(),
                floor: conv.activation.floor(),
                ..window_args(conv.rows, conv.columns)
            },
            element,
            _weights: vec![weights, bias],
        })
    }))
}

/// The weights by row, column and stored channel.
fn pack(conv: &Conv, depth: usize) -> Vec<f32> {
    let taps = ndarray::indices((conv.rows.kernel, conv.columns.kernel, depth)).into_iter();
    taps.map(|(row, column, channel)| conv.weight(channel, 0, row, column))
        .collect()
}
