//! A dense convolution of any shape from planes to planes, on the kernels of `kernels/conv_f32.cuh`.

use std::sync::Arc;

use faceloc_tensor::Conv;

use super::planes::RUN;
use super::script::{Part, Script};
use crate::driver::Module;
use crate::kernels::Kernel;
use crate::kernels::args::{ConvArgs, Map};
use crate::kernels::catalog::{self, Block};
use crate::memory::Weights;
use crate::problem::Result;

const THREADS: usize = 128;
/// As in the kernels.
const STAGED_INPUTS: usize = 16;

pub struct DenseConv {
    kernel: Kernel<ConvArgs, Map>,
    args: ConvArgs,
    /// Blocks of output channels.
    blocks: usize,
    _weights: [Weights; 2],
}

impl DenseConv {
    pub fn new(module: &Arc<Module>, conv: &Conv) -> Result<Self> {
        let (shape, block) = match conv.square() {
            Some((k, s, p))
                if [(5, 2, 0), (5, 1, 2), (3, 1, 1), (3, 2, 1)].contains(&(k, s, p)) =>
            {
                (format!("k{k}s{s}p{p}"), 8)
            }
            Some((9, 1, 4)) => ("k9s1p4".into(), 1),
            _ => ("any".into(), 8),
        };
        let (_, inputs, rows, columns) = conv.weights.dim();
        let shared_memory = if shape == "any" {
            0
        } else {
            STAGED_INPUTS * rows * columns * block * size_of::<f32>()
        };
        let blocks = conv.outputs().div_ceil(block);
        let packed: Vec<f32> = ndarray::indices((blocks, inputs, rows, columns, block))
            .into_iter()
            .map(|(first, input, row, column, output)| {
                conv.weight(first * block + output, input, row, column)
            })
            .collect();
        let weights = Weights::new(module.context(), &packed)?;
        let bias = Weights::new(module.context(), &conv.padded_bias(blocks * block))?;
        Ok(Self {
            kernel: catalog::conv(
                module,
                &format!("{shape}_n{block}"),
                Block {
                    threads: THREADS,
                    shared_memory,
                },
            )?,
            args: conv_args(conv, &weights, &bias),
            blocks,
            _weights: [weights, bias],
        })
    }

    pub fn launch(&self, script: &mut Script<'_>, part: Part, table: &[Map]) {
        let runs = |map: &Map| map.plane as usize / RUN * map.height as usize;
        script.launch_each(
            part,
            &self.kernel,
            table,
            |map| runs(map).next_multiple_of(THREADS) * self.blocks,
            self.args,
        );
    }
}

/// The arguments of an f32 kernel for these filters.
pub fn conv_args(conv: &Conv, weights: &Weights, bias: &Weights) -> ConvArgs {
    let axes = [conv.rows, conv.columns];
    ConvArgs {
        weights: weights.address(),
        bias: bias.address(),
        inputs: conv.inputs() as i32,
        outputs: conv.outputs() as i32,
        floor: conv.floor(),
        kernel: axes.map(|axis| axis.kernel as i32),
        stride: axes.map(|axis| axis.stride as i32),
        pad: axes.map(|axis| axis.pad as i32),
        ..ConvArgs::default()
    }
}
