//! One launch of `kernels/chips.cuh`: a convolution or a pool, with the sum that follows it if there is one.

use std::sync::Arc;

use faceloc_tensor::{Conv, Node, Op, Pool};

use crate::driver::Module;
use crate::kernels::Kernel;
use crate::kernels::args::{ConvArgs, Operands};
use crate::kernels::catalog::{self, Block};
use crate::memory::Weights;
use crate::problem::Result;
use crate::program::conv::conv_args;
use crate::program::script::{Part, Script};

// As in the kernels.
const THREADS: usize = 256;
const SUMS_IN_A_BLOCK: usize = 4096;
const DEPTH: usize = 16;

/// A pixel is a multiple of this many floats.
pub const FOUR: usize = 4;

pub struct Layer {
    kernel: Kernel<ConvArgs, Operands>,
    args: ConvArgs,
    /// For a convolution: the output channels of a block, and the weights and the bias.
    filters: Option<(usize, [Weights; 2])>,
}

impl Layer {
    /// `nodes` are one node, or a convolution and a sum.
    pub fn new(module: &Arc<Module>, nodes: &[Node]) -> Result<Self> {
        let mut layer = match &nodes[0].op {
            Op::Conv(conv) => Self::convolution(module, conv)?,
            &Op::MaxPool(pool) => Self::pool(module, pool, false)?,
            &Op::AvgPool(pool) => Self::pool(module, pool, true)?,
            Op::Add { .. } => Self::pool(module, Pool { kernel: 1, stride: 1 }, false)?,
            Op::Depthwise(_) | Op::Upsample => unreachable!("a graph over chips has none"),
        };
        if let [.., Node { op: Op::Add { relu: true }, .. }] = nodes {
            layer.args.floor = 0.0;
        }
        Ok(layer)
    }

    fn pool(module: &Arc<Module>, pool: Pool, mean: bool) -> Result<Self> {
        let (kernel, stride) = ([pool.kernel as i32; 2], [pool.stride as i32; 2]);
        let args = ConvArgs { kernel, stride, floor: f32::NEG_INFINITY, ..ConvArgs::default() };
        Ok(Self { kernel: catalog::chip_pool(module, mean)?, args, filters: None })
    }

    fn convolution(module: &Arc<Module>, conv: &Conv) -> Result<Self> {
        let block = if conv.outputs() <= 32 { 32 } else { 64 };
        let weights = Weights::new(module.context(), &pack(conv, block))?;
        let bias = Weights::new(module.context(), &conv.padded_bias(conv.outputs().next_multiple_of(block)))?;
        let shared_memory = DEPTH * (SUMS_IN_A_BLOCK / block + FOUR + block) * size_of::<f32>();
        Ok(Self {
            kernel: catalog::chip_conv(module, block, Block { threads: THREADS, shared_memory })?,
            args: conv_args(conv, &weights, &bias),
            filters: Some((block, [weights, bias])),
        })
    }

    pub fn append(&self, script: &mut Script<'_>, part: Part, maps: Operands, chips: usize) {
        let (pixels, floats) = (chips * maps.output.area(), maps.output.pixel_step as usize);
        let grid = match self.filters {
            Some((block, _)) => [pixels.div_ceil(SUMS_IN_A_BLOCK / block), floats.div_ceil(block)],
            None => [(pixels * floats / FOUR).div_ceil(THREADS), 1],
        };
        script.launch(part, &self.kernel, grid, &[maps], ConvArgs { count: chips as i32, ..self.args });
    }
}

/// The weights in the order that the kernel's file gives.
fn pack(conv: &Conv, block: usize) -> Vec<f32> {
    let (pixel, taps) = (conv.inputs().next_multiple_of(FOUR), conv.rows.kernel * conv.columns.kernel);
    let window = (taps * pixel).next_multiple_of(DEPTH);
    let mut packed = vec![0.0; conv.outputs().next_multiple_of(block) * window];
    for (output, filter) in conv.weights.outer_iter().enumerate() {
        let first = output / block * block * window + output % block;
        for (input, weights) in filter.outer_iter().enumerate() {
            let places = packed[first + input * block..].iter_mut().step_by(pixel * block);
            places.zip(weights).for_each(|(place, &weight)| *place = weight);
        }
    }
    packed
}
