//! Computes a unit and perhaps a halving pool in f32, with no map stored between them.

use std::sync::Arc;

use faceloc_gpu::Part;
use faceloc_tensor::{Conv, Op, Pool};

use crate::driver::{Module, Version};
use crate::kernels::Kernel;
use crate::kernels::args::{LayerMaps, UnitArgs};
use crate::kernels::catalog::{self, Block};
use crate::kernels::constants::{
    UNIT_CHANNEL, UNIT_HEIGHT, UNIT_ROUND, UNIT_TAPS, UNIT_THREADS, UNIT_WIDTH,
};
use crate::memory::Weights;
use crate::problem::Result;
use crate::program::maps::MapLayout;
use crate::program::ops::operation::{Operation, Work, entry_for_each_image};
use crate::program::ops::site::{Match, Site};
use crate::program::script::Script;

/// The kernel is compiled for blocks of these two numbers of outputs.
const NARROW: usize = 8;
const WIDE: usize = 16;

/// With more inputs than this, a block's weights would not fit in shared memory beside its patch.
const MOST_INPUTS: usize = 384;

/// On older cards a thread has 63 registers, which are too few for the sums of a wide block.
pub const MANY_REGISTERS: Version = Version(3, 2);

/// The layers that one launch computes.
#[derive(Clone, Copy)]
struct Layers<'a> {
    pointwise: &'a Conv,
    depthwise: &'a Conv,
    is_pooled: bool,
}

struct Unit {
    kernel: Kernel<UnitArgs, LayerMaps>,
    args: UnitArgs,
    output_blocks: usize,
    _weights: Weights,
}

pub fn entry<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Conv(pointwise), Op::Depthwise(depthwise), ref rest @ ..] = site.ops[..] else {
        return None;
    };
    let fits = pointwise.square() == Some((1, 1, 0))
        && pointwise.inputs() <= MOST_INPUTS
        && depthwise.square() == Some((3, 1, 1))
        && pointwise.is_linear()
        && depthwise.activation.is_floor();
    if !fits || site.input_extent().is_narrower_than(UNIT_WIDTH) {
        return None;
    }
    // With an odd width, the pool would write the last column where the planes have to be zero.
    let is_pooled =
        matches!(rest, [Op::MaxPool(Pool::HALVING), ..]) && site.input_extent().has_even_width();
    let layers = Layers {
        pointwise,
        depthwise,
        is_pooled,
    };
    let can_be_wide = pointwise.outputs() > NARROW && site.target.compute >= MANY_REGISTERS;
    let block_outputs = if can_be_wide { WIDE } else { NARROW };
    let reads = MapLayout::Planes {
        depth: pointwise.inputs(),
    };
    let writes = MapLayout::Planes {
        depth: pointwise.outputs(),
    };
    Some(Match::new(
        2 + usize::from(is_pooled),
        vec![reads],
        writes,
        move |module| Unit::new(module, layers, block_outputs),
    ))
}

impl Layers<'_> {
    /// The weights as `kernels/fused/unit_f32.cuh` reads them.
    fn pack(self, block_outputs: usize) -> Vec<f32> {
        let channels = self.pointwise.outputs().next_multiple_of(block_outputs);
        let pointwise_bias = self.pointwise.padded_bias(channels);
        let depthwise_bias = self.depthwise.padded_bias(channels);
        let mut packed = Vec::new();
        for first in (0..channels).step_by(block_outputs) {
            let outputs = first..first + block_outputs;
            for input in 0..self.pointwise.inputs() {
                let weight = |output: usize| self.pointwise.weight(output, input, 0, 0);
                packed.extend(outputs.clone().map(weight));
            }
            packed.extend(&pointwise_bias[outputs.clone()]);
            for output in outputs {
                let end = packed.len() + UNIT_TAPS;
                for (row, column) in ndarray::indices((3, 3)) {
                    packed.push(self.depthwise.weight(output, 0, row, column));
                }
                packed.push(depthwise_bias[output]);
                packed.resize(end, 0.0);
            }
        }
        packed
    }
}

impl Unit {
    fn new(module: &Arc<Module>, layers: Layers<'_>, block_outputs: usize) -> Result<Self> {
        let packed = layers.pack(block_outputs);
        let weights = Weights::new(module.context(), &packed)?;
        let output_blocks = layers.pointwise.outputs().div_ceil(block_outputs);
        let shared_floats = UNIT_ROUND * UNIT_CHANNEL + packed.len() / output_blocks;
        let block = Block::of(UNIT_THREADS).sharing(shared_floats * size_of::<f32>());
        Ok(Self {
            kernel: catalog::unit(module, block_outputs, block)?,
            args: UnitArgs {
                weights: weights.address(),
                count: 0,
                inputs: layers.pointwise.inputs() as i32,
                outputs: layers.pointwise.outputs() as i32,
                pooled: layers.is_pooled.into(),
                floor: layers.depthwise.activation.floor(),
                unused: 0,
            },
            output_blocks,
            _weights: weights,
        })
    }
}

impl Operation for Unit {
    fn takes_any_rows(&self) -> bool {
        true
    }

    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]) {
        let mut table = entry_for_each_image(work, |item, index| item.layer_maps(index).of_unit());
        let mut tiles = 0;
        for maps in &mut table {
            // The tiles also cover the zeros past the output's width.
            let strips = ((maps.plane as usize) << self.args.pooled).div_ceil(UNIT_WIDTH);
            maps.first_task = tiles as i32;
            maps.strips = strips as i32;
            tiles += strips * maps.rows().div_ceil(UNIT_HEIGHT);
        }
        let args = UnitArgs {
            count: table.len() as i32,
            ..self.args
        };
        script.launch(
            part,
            &self.kernel,
            [tiles * self.output_blocks, 1],
            &table,
            args,
        );
    }
}
