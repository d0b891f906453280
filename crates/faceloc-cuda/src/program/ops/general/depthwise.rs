//! Computes a convolution of any shape whose groups are single channels, or pairs of them.

use std::sync::Arc;

use faceloc_tensor::{Conv, Op};

use super::epilogue::load_epilogue;
use super::launch::{VectorKernel, window_args};
use crate::driver::Module;
use crate::kernels::args::GeneralArgs;
use crate::kernels::{Element, catalog};
use crate::memory::Weights;
use crate::problem::Result;
use crate::program::maps::MapLayout;
use crate::program::ops::site::{Match, Site};

pub fn entry<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Depthwise(conv) | Op::Paired(conv), ..] = site.ops[..] else {
        return None;
    };
    let element = site.target.element;
    let reads = site.pixels(site.output(1));
    let writes = site.conv_output(element, 1);
    let writes_f32 = writes.is_f32();
    Some(Match::new(1, vec![reads], writes, move |module| {
        let mut kernel = load(module, conv, element)?;
        kernel.args.writes_f32 = writes_f32.into();
        Ok(kernel)
    }))
}

/// Loads the kernel for a layer that reads and writes `element`.
pub fn load(module: &Arc<Module>, conv: &Conv, element: Element) -> Result<VectorKernel> {
    let name = if conv.inputs() == 1 {
        "depthwise"
    } else {
        "paired"
    };
    let depth = MapLayout::pixels(element, conv.outputs()).depth();
    let weights = Weights::new(module.context(), &pack(conv, depth))?;
    let mut args = GeneralArgs {
        weights: weights.address(),
        input_depth: depth as i32,
        ..window_args(conv.rows, conv.columns)
    };
    let epilogue = load_epilogue(module, conv.padded_bias(depth), &conv.activation, &mut args)?;
    Ok(VectorKernel {
        kernel: catalog::general(module, name, element)?,
        args,
        element,
        _weights: vec![weights, epilogue],
    })
}

/// The weights by row, column, input of a group and stored channel.
fn pack(conv: &Conv, depth: usize) -> Vec<f32> {
    let shape = (conv.rows.kernel, conv.columns.kernel, conv.inputs(), depth);
    let weight = |(row, column, input, channel)| conv.weight(channel, input, row, column);
    ndarray::indices(shape).into_iter().map(weight).collect()
}
