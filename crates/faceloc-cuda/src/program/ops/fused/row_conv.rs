//! Computes square layers of a few common shapes in f32, along the rows of wide maps.

use std::sync::Arc;

use faceloc_gpu::Part;
use faceloc_tensor::{Axis, Conv, Op};

use crate::driver::Module;
use crate::kernels::Kernel;
use crate::kernels::args::{ConvArgs, LayerMaps};
use crate::kernels::catalog::{self, Block};
use crate::kernels::constants::{ROW_CONV_THREADS, RUN, STAGED_INPUTS};
use crate::memory::Weights;
use crate::problem::Result;
use crate::program::maps::MapLayout;
use crate::program::ops::operation::{Operation, Work, entry_for_each_image};
use crate::program::ops::site::{Match, Site};
use crate::program::script::Script;

/// The window of each compiled shape, with the outputs that a block makes.
const SHAPES: [(Axis, usize); 5] = [
    (Axis::new(5, 2, 0), 8),
    (Axis::new(5, 1, 2), 8),
    (Axis::new(3, 1, 1), 8),
    (Axis::new(3, 2, 1), 8),
    (Axis::new(9, 1, 4), 1),
];

/// A block works on one map alone, so a narrower map would leave many of its threads idle.
const LEAST_WIDTH: usize = 64;

/// A layer with no larger a window than this gains too little to pay for leaving the general
/// layout.
const SMALL_WINDOW: usize = 3;

struct RowConv {
    kernel: Kernel<ConvArgs, LayerMaps>,
    args: ConvArgs,
    output_blocks: usize,
    _weights: [Weights; 2],
}

pub fn entry<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Conv(conv), ..] = site.ops[..] else {
        return None;
    };
    let (_, block_outputs) = SHAPES
        .into_iter()
        .find(|&(axis, _)| conv.rows == axis && conv.columns == axis)?;
    let is_in_general_layout = matches!(site.input_layout(), MapLayout::Pixels { .. });
    if site.input_extent().is_narrower_than(LEAST_WIDTH)
        || !conv.activation.is_floor()
        || (is_in_general_layout && conv.rows.kernel <= SMALL_WINDOW)
    {
        return None;
    }
    let reads = MapLayout::Planes {
        depth: conv.inputs(),
    };
    let writes = MapLayout::Planes {
        depth: conv.outputs(),
    };
    Some(Match::new(1, vec![reads], writes, move |module| {
        RowConv::new(module, conv, block_outputs)
    }))
}

impl RowConv {
    fn new(module: &Arc<Module>, conv: &Conv, block_outputs: usize) -> Result<Self> {
        let (outputs, inputs, rows, columns) = conv.weights.dim();
        let output_blocks = outputs.div_ceil(block_outputs);
        let order = ndarray::indices((output_blocks, inputs, rows, columns, block_outputs));
        let mut packed = Vec::new();
        for (block, input, row, column, output) in order {
            packed.push(conv.weight(block * block_outputs + output, input, row, column));
        }
        let weights = Weights::new(module.context(), &packed)?;
        let bias = Weights::new(
            module.context(),
            &conv.padded_bias(output_blocks * block_outputs),
        )?;

        let staged_floats = STAGED_INPUTS * rows * columns * block_outputs;
        let block = Block::of(ROW_CONV_THREADS).sharing(staged_floats * size_of::<f32>());
        Ok(Self {
            kernel: catalog::row_conv(module, conv.rows, block_outputs, block)?,
            args: ConvArgs {
                weights: weights.address(),
                bias: bias.address(),
                inputs: inputs as i32,
                outputs: outputs as i32,
                floor: conv.activation.floor(),
                ..ConvArgs::default()
            },
            output_blocks,
            _weights: [weights, bias],
        })
    }
}

impl Operation for RowConv {
    fn takes_any_rows(&self) -> bool {
        true
    }

    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]) {
        let table = entry_for_each_image(work, Work::layer_maps);
        let threads = |maps: &LayerMaps| {
            let runs = maps.plane as usize / RUN * maps.rows();
            runs.next_multiple_of(ROW_CONV_THREADS) * self.output_blocks
        };
        script.launch_each(part, &self.kernel, &table, threads, self.args);
    }
}
