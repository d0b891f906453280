//! Computes a dense convolution of any shape as a matrix product, and perhaps the sum after it.

use std::sync::Arc;

use faceloc_gpu::Part;
use faceloc_tensor::{Activation, Conv, Op, Pool};
use ndarray::Array4;

use super::epilogue::load_epilogue;
use super::launch::{operands, pixels, window_args};
use super::packing::{pack_f16, pack_f32};
use crate::driver::Module;
use crate::kernels::args::{GeneralArgs, Operands};
use crate::kernels::catalog::{self, Block};
use crate::kernels::constants::{
    CONV_F16_THREADS, CONV_F32_DEPTH, CONV_F32_RESULTS, CONV_F32_THREADS,
};
use crate::kernels::{Element, Kernel, Tier};
use crate::memory::Weights;
use crate::problem::Result;
use crate::program::maps::MapLayout;
use crate::program::ops::operation::{Operation, Work};
use crate::program::ops::site::{Ending, Match, Site};
use crate::program::script::Script;

/// The kernels are compiled for blocks of these two numbers of outputs.
const NARROW: usize = 32;
const WIDE: usize = 64;

/// A grid has at most this many blocks along its second dimension.
const MOST_GRID_ROWS: usize = 65_535;

/// In f16 a first map may have this many values in a pixel, which is half a vector.
const HALF_VECTOR_DEPTH: usize = 4;

/// In f32 the rows of a block's windows in shared memory have this many floats between them.
const ROW_GAP: usize = 4;

/// A mean pool with a longer side than this is not folded into the layer after it.
const LARGEST_FOLDED_POOL: usize = 2;

struct MatrixConv {
    kernel: Kernel<GeneralArgs, Operands>,
    args: GeneralArgs,
    /// The pixels that one block makes.
    block_pixels: usize,
    _weights: [Weights; 2],
}

/// A kernel, what a block of it makes, and what it has for that.
#[derive(Clone, Copy)]
pub struct Tile {
    pub kernel: &'static str,
    pub element: Element,
    pub pixels: usize,
    pub outputs: usize,
    pub block: Block,
}

pub fn entry<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Conv(conv), ..] = site.ops[..] else {
        return None;
    };
    offer_general(site, conv, site.ending_at(conv, 1))
}

/// Takes a convolution together with the sum of a residual block, if one follows it.
pub fn with_sum<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Conv(conv), ..] = site.ops[..] else {
        return None;
    };
    offer_general(site, conv, site.ending_with_sum(conv, 1))
}

/// Takes a mean pool and the 1×1 layer after it as one convolution over the pool's window, so that
/// the means are never rounded to f16. That takes up to four times as many multiplications.
pub fn after_mean<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [&Op::AvgPool(pool), Op::Conv(pointwise), ..] = site.ops[..] else {
        return None;
    };
    if pool.kernel > LARGEST_FOLDED_POOL || pointwise.square() != Some((1, 1, 0)) {
        return None;
    }
    let tile = Tile::of(pointwise, Element::F16);
    let reads = site.pixels(site.inputs[0].0);
    let ending = site.ending_with_sum(pointwise, 2);
    let writes = site.conv_output(tile.element, ending.layers);
    let args = tile.args(pointwise, &reads, &writes)?;
    let activation = ending.activation.clone();
    Some(ending.offer(reads, writes, move |module| {
        let conv = over_window(pointwise, pool);
        MatrixConv::new(module, &conv, &activation, tile, args)
    }))
}

/// The convolution that gives what `pointwise` gives on the means of a pool.
fn over_window(pointwise: &Conv, pool: Pool) -> Conv {
    let area = pool.kernel.pow(2) as f32;
    let shape = (
        pointwise.outputs(),
        pointwise.inputs(),
        pool.kernel,
        pool.kernel,
    );
    let weights = Array4::from_shape_fn(shape, |(output, input, _, _)| {
        pointwise.weight(output, input, 0, 0) / area
    });
    Conv {
        weights,
        bias: pointwise.bias.clone(),
        rows: pool.axis(),
        columns: pool.axis(),
        activation: pointwise.activation.clone(),
    }
}

fn offer_general<'a>(site: &Site<'a>, conv: &'a Conv, ending: Ending) -> Option<Match<'a>> {
    // The kernels that go with cuDNN have no tensor cores, and get only the layers that make
    // scores.
    let element = match site.target.tier {
        Tier::Cudnn => Element::F32,
        _ => site.target.element,
    };
    let reads = input_layout(site, conv, element);
    offer(site, conv, Tile::of(conv, element), reads, ending)
}

/// Offers any kernel that is launched as the general one is, and has its weights.
pub fn offer<'a>(
    site: &Site<'a>,
    conv: &'a Conv,
    tile: Tile,
    reads: MapLayout,
    ending: Ending,
) -> Option<Match<'a>> {
    let writes = site.conv_output(tile.element, ending.layers);
    let args = tile.args(conv, &reads, &writes)?;
    let activation = ending.activation.clone();
    Some(ending.offer(reads, writes, move |module| {
        MatrixConv::new(module, conv, &activation, tile, args)
    }))
}

/// A first map takes half the memory and half the products if it can be read two pixels at a time.
fn input_layout(site: &Site<'_>, conv: &Conv, element: Element) -> MapLayout {
    let reads_whole_pairs = site.input_extent().has_even_width()
        && conv.columns.stride.is_multiple_of(2)
        && conv.columns.pad.is_multiple_of(2);
    if *site.input_layout() == MapLayout::Bytes && reads_whole_pairs {
        let depth = HALF_VECTOR_DEPTH;
        return MapLayout::Pixels { element, depth };
    }
    MapLayout::pixels(element, conv.inputs())
}

impl Tile {
    fn of(conv: &Conv, element: Element) -> Self {
        match element {
            Element::F16 => {
                let fills_wide_blocks =
                    conv.outputs().next_multiple_of(NARROW).is_multiple_of(WIDE);
                let (kernel, outputs) = if fills_wide_blocks {
                    ("conv_n64_f16", WIDE)
                } else {
                    ("conv_n32_f16", NARROW)
                };
                Self {
                    kernel,
                    element,
                    pixels: CONV_F16_THREADS,
                    outputs,
                    block: Block::of(CONV_F16_THREADS),
                }
            }
            Element::F32 => {
                let (kernel, outputs) = if conv.outputs() <= NARROW {
                    ("conv_n32_f32", NARROW)
                } else {
                    ("conv_n64_f32", WIDE)
                };
                let pixels = CONV_F32_RESULTS / outputs;
                let floats = CONV_F32_DEPTH * (pixels + ROW_GAP + outputs);
                Self {
                    kernel,
                    element,
                    pixels,
                    outputs,
                    block: Block::of(CONV_F32_THREADS).sharing(floats * size_of::<f32>()),
                }
            }
        }
    }

    /// The arguments that follow from the layouts, or `None` if the outputs are too many for a
    /// grid.
    fn args(self, conv: &Conv, reads: &MapLayout, writes: &MapLayout) -> Option<GeneralArgs> {
        let output_blocks = conv.outputs().div_ceil(self.outputs);
        let grid_rows = output_blocks.next_power_of_two();
        (grid_rows <= MOST_GRID_ROWS).then(|| GeneralArgs {
            input_depth: reads.depth() as i32,
            output_blocks: output_blocks as i32,
            block_bits: grid_rows.ilog2() as i32,
            writes_f32: writes.is_f32().into(),
            ..GeneralArgs::default()
        })
    }
}

impl MatrixConv {
    /// `layouts` is the result of [`Tile::args`].
    fn new(
        module: &Arc<Module>,
        conv: &Conv,
        activation: &Activation,
        tile: Tile,
        layouts: GeneralArgs,
    ) -> Result<Self> {
        let context = module.context();
        let depth = layouts.input_depth as usize;
        let weights = match tile.element {
            Element::F32 => Weights::new(context, &pack_f32(conv, depth, tile.outputs))?,
            Element::F16 => {
                Weights::new(context, &pack_f16(conv.weights.view(), depth, tile.outputs))?
            }
        };
        let GeneralArgs {
            kernel,
            stride,
            pad,
            ..
        } = window_args(conv.rows, conv.columns);
        let mut args = GeneralArgs {
            weights: weights.address(),
            kernel,
            stride,
            pad,
            ..layouts
        };
        let biases = conv.padded_bias(conv.outputs().next_multiple_of(tile.outputs));
        let epilogue = load_epilogue(module, biases, activation, &mut args)?;
        Ok(Self {
            kernel: catalog::on_pixels(module, tile.kernel, tile.block)?,
            args,
            block_pixels: tile.pixels,
            _weights: [weights, epilogue],
        })
    }
}

impl Operation for MatrixConv {
    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]) {
        for some in work.chunks(MOST_GRID_ROWS >> self.args.block_bits) {
            let table: Vec<Operands> = some.iter().map(operands).collect();
            let most_pixels = table.iter().map(pixels).max().unwrap_or(0);
            let grid = [
                most_pixels.div_ceil(self.block_pixels),
                table.len() << self.args.block_bits,
            ];
            script.launch(part, &self.kernel, grid, &table, self.args);
        }
    }
}
