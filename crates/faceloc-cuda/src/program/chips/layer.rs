//! One launch over chips: a convolution or a pool, with the sum that follows it if there is one.

use std::sync::Arc;

use faceloc_tensor::{Conv, Node, Op, Pool};

use super::packing::{self, pixel_step};
use crate::driver::Module;
use crate::kernels::args::{ConvArgs, Operands};
use crate::kernels::catalog::{self, Block};
use crate::kernels::{Element, Kernel};
use crate::memory::Weights;
use crate::problem::Result;
use crate::program::conv::conv_args;
use crate::program::script::{Part, Script};

/// A pool's thread makes this many bytes of a pixel.
const POOL_BYTES: usize = 16;

pub struct Layer {
    kernel: Kernel<ConvArgs, Operands>,
    args: ConvArgs,
    element: Element,
    /// For a convolution, with the weights and the bias.
    filters: Option<(Tile, [Weights; 2])>,
}

/// What a block of a convolution makes, and what it has for that.
#[derive(Clone, Copy)]
struct Tile {
    pixels: usize,
    outputs: usize,
    block: Block,
}

impl Tile {
    /// As in `kernels/chips.cuh` and `kernels/chips_f16.cuh`.
    fn of(conv: &Conv, element: Element) -> Self {
        if element == Element::F16 {
            let outputs = if pixel_step(conv.outputs(), element).is_multiple_of(64) {
                64
            } else {
                32
            };
            return Self {
                pixels: 128,
                outputs,
                block: Block {
                    threads: 128,
                    shared_memory: 0,
                },
            };
        }
        let outputs = if conv.outputs() <= 32 { 32 } else { 64 };
        let pixels = 4096 / outputs;
        let shared_memory = packing::DEPTH * (pixels + 4 + outputs) * size_of::<f32>();
        Self {
            pixels,
            outputs,
            block: Block {
                threads: 256,
                shared_memory,
            },
        }
    }
}

impl Layer {
    /// `nodes` are one node, or a convolution and a sum. Their input has `input_step` values in a pixel.
    pub fn new(
        module: &Arc<Module>,
        element: Element,
        nodes: &[Node],
        input_step: usize,
    ) -> Result<Self> {
        let mut layer = match &nodes[0].op {
            Op::Conv(conv) => Self::convolution(module, element, conv, input_step)?,
            &Op::MaxPool(pool) => Self::pool(module, element, pool, false)?,
            &Op::AvgPool(pool) => Self::pool(module, element, pool, true)?,
            Op::Add { .. } => Self::pool(
                module,
                element,
                Pool {
                    kernel: 1,
                    stride: 1,
                },
                false,
            )?,
            Op::Depthwise(_) | Op::Upsample => unreachable!("a graph over chips has none"),
        };
        if let [
            ..,
            Node {
                op: Op::Add { relu: true },
                ..
            },
        ] = nodes
        {
            layer.args.floor = 0.0;
        }
        Ok(layer)
    }

    fn pool(module: &Arc<Module>, element: Element, pool: Pool, mean: bool) -> Result<Self> {
        let kernel = [pool.kernel as i32; 2];
        let stride = [pool.stride as i32; 2];
        let args = ConvArgs {
            kernel,
            stride,
            floor: f32::NEG_INFINITY,
            ..ConvArgs::default()
        };
        let kind = match (mean, pool.kernel, element) {
            (true, ..) => "mean_pool",
            (false, 3, Element::F16) => "max_pool_3",
            (false, ..) => "max_pool",
        };
        Ok(Self {
            kernel: catalog::chip_pool(module, element, kind)?,
            args,
            element,
            filters: None,
        })
    }

    fn convolution(
        module: &Arc<Module>,
        element: Element,
        conv: &Conv,
        input_step: usize,
    ) -> Result<Self> {
        let tile = Tile::of(conv, element);
        let context = module.context();
        let weights = match element {
            Element::F32 => {
                Weights::new(context, &packing::singles(conv, input_step, tile.outputs))?
            }
            Element::F16 => {
                Weights::new(context, &packing::halves(conv, input_step, tile.outputs))?
            }
        };
        let bias = Weights::new(
            context,
            &conv.padded_bias(conv.outputs().next_multiple_of(tile.outputs)),
        )?;
        Ok(Self {
            kernel: catalog::chip_conv(module, element, tile.outputs, tile.block)?,
            args: ConvArgs {
                inputs: input_step as i32,
                ..conv_args(conv, &weights, &bias)
            },
            element,
            filters: Some((tile, [weights, bias])),
        })
    }

    pub fn append(&self, script: &mut Script<'_>, part: Part, maps: Operands, chips: usize) {
        let pixels = chips * maps.output.area();
        let values = maps.output.pixel_step as usize;
        let grid = match self.filters {
            Some((tile, _)) => [pixels.div_ceil(tile.pixels), values.div_ceil(tile.outputs)],
            None => [
                (pixels * values * self.element.bytes() / POOL_BYTES)
                    .div_ceil(self.kernel.function().threads()),
                1,
            ],
        };
        script.launch(
            part,
            &self.kernel,
            grid,
            &[maps],
            ConvArgs {
                count: chips as i32,
                ..self.args
            },
        );
    }
}
