//! A 1×1 convolution, a depthwise 3×3 and perhaps a halving pool, with no map stored between them.

use faceloc_tensor::{Conv, Op, Pool};

use super::operation::{Kind, Maps, Operation, Target, table};
use crate::driver::Version;
use crate::kernels::Kernel;
use crate::kernels::args::{Map, UnitArgs};
use crate::kernels::catalog::{self, Block};
use crate::memory::Weights;
use crate::problem::Result;
use crate::program::script::{Part, Script};

pub const KIND: Kind = Kind {
    fits: |ops| parts(ops).is_some(),
    load,
};

// As in `kernels/op_unit.cuh`.
const THREADS: usize = 256;
const TILE_WIDTH: usize = 56;
const TILE_HEIGHT: usize = 14;
const PATCH_FLOATS: usize = 4 * (4 * THREADS + 16);

/// With more inputs than this, a block's weights would not fit in shared memory beside its patch.
const MOST_INPUTS: usize = 384;

/// Before this, a thread has 63 registers: too few for the sums of 16 channels.
const MANY_REGISTERS: Version = Version(3, 2);

struct Unit {
    kernel: Kernel<UnitArgs, Map>,
    args: UnitArgs,
    /// Blocks of output channels.
    blocks: usize,
    _weights: Weights,
}

/// The two convolutions, and whether a pool follows.
fn parts<'a>(ops: &[&'a Op]) -> Option<(&'a Conv, &'a Conv, bool)> {
    let [Op::Conv(pointwise), Op::Depthwise(depthwise), ref rest @ ..] = *ops else {
        return None;
    };
    let fits = pointwise.square() == Some((1, 1, 0))
        && pointwise.inputs() <= MOST_INPUTS
        && depthwise.square() == Some((3, 1, 1))
        && matches!(rest, [] | [Op::MaxPool(Pool::HALVING)]);
    fits.then_some((pointwise, depthwise, !rest.is_empty()))
}

fn load(
    &Target {
        module, compute, ..
    }: &Target<'_>,
    ops: &[&Op],
) -> Result<Box<dyn Operation>> {
    let (pointwise, depthwise, pooled) = parts(ops).expect("it fits");
    let block = if pointwise.outputs() > 8 && compute >= MANY_REGISTERS {
        16
    } else {
        8
    };
    let packed = pack(pointwise, depthwise, block);
    let blocks = pointwise.outputs().div_ceil(block);
    let shared_memory = (PATCH_FLOATS + packed.len() / blocks) * size_of::<f32>();
    let weights = Weights::new(module.context(), &packed)?;
    let args = UnitArgs {
        weights: weights.address(),
        count: 0,
        inputs: pointwise.inputs() as i32,
        outputs: pointwise.outputs() as i32,
        pooled: pooled.into(),
        floors: [pointwise.floor(), depthwise.floor()],
    };
    let kernel = catalog::unit(
        module,
        block,
        Block {
            threads: THREADS,
            shared_memory,
        },
    )?;
    Ok(Box::new(Unit {
        kernel,
        args,
        blocks,
        _weights: weights,
    }))
}

/// The weights in the order that the kernel's file gives.
fn pack(pointwise: &Conv, depthwise: &Conv, block: usize) -> Vec<f32> {
    let channels = pointwise.outputs().next_multiple_of(block);
    let first_bias = pointwise.padded_bias(channels);
    let second_bias = depthwise.padded_bias(channels);
    let mut packed = Vec::new();
    for first in (0..channels).step_by(block) {
        let outputs = first..first + block;
        for input in 0..pointwise.inputs() {
            packed.extend(
                outputs
                    .clone()
                    .map(|output| pointwise.weight(output, input, 0, 0)),
            );
        }
        packed.extend(&first_bias[outputs.clone()]);
        for output in outputs {
            packed.extend((0..9).map(|tap| depthwise.weight(output, 0, tap / 3, tap % 3)));
            packed.extend([second_bias[output], 0.0, 0.0]);
        }
    }
    packed
}

impl Operation for Unit {
    fn append(&self, script: &mut Script<'_>, part: Part, pieces: &[Maps]) {
        let mut table = table(pieces);
        let mut tiles = 0;
        for map in &mut table {
            // The tiles also cover the zeros past the output's width.
            let strips = ((map.plane as usize) << self.args.pooled).div_ceil(TILE_WIDTH);
            (map.first_unit, map.strips) = (tiles as i32, strips as i32);
            tiles += strips * (map.input_height as usize).div_ceil(TILE_HEIGHT);
        }
        let args = UnitArgs {
            count: table.len() as i32,
            ..self.args
        };
        script.launch(part, &self.kernel, [tiles * self.blocks, 1], &table, args);
    }
}
