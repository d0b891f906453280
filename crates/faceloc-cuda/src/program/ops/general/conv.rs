//! Computes a dense convolution of any shape as a matrix product, and perhaps the sum after it.

use std::borrow::Cow;
use std::sync::Arc;

use faceloc_tensor::{Activation, Conv, Op};
use half::f16;
use ndarray::{Array4, Axis};

use super::launch::{operands, pixels, window_args};
use super::rounding::round_filters;
use crate::driver::Module;
use crate::kernels::args::{GeneralArgs, Operands};
use crate::kernels::catalog::{self, Block};
use crate::kernels::constants::{
    CONV_F16_DEPTH, CONV_F16_THREADS, CONV_F32_DEPTH, CONV_F32_RESULTS, CONV_F32_THREADS,
};
use crate::kernels::{Element, Kernel, Tier};
use crate::memory::Weights;
use crate::problem::Result;
use crate::program::maps::MapLayout;
use crate::program::ops::operation::{Operation, Work};
use crate::program::ops::site::{Match, Site};
use crate::program::script::{Part, Script};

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

/// What a block makes, and what it has for that.
#[derive(Clone, Copy)]
struct Tile {
    pixels: usize,
    outputs: usize,
    block: Block,
}

pub fn entry<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Conv(conv), ..] = site.ops[..] else {
        return None;
    };
    offer(site, Cow::Borrowed(conv), 1, conv.has_relu())
}

/// Takes a convolution together with the sum of a residual block.
pub fn with_sum<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Conv(conv), &Op::Add { relu }, ..] = site.ops[..] else {
        return None;
    };
    if conv.has_relu() || !site.adds_like_shapes() {
        return None;
    }
    let mut found = offer(site, Cow::Borrowed(conv), 2, relu)?;
    found.reads.push(site.pixels(site.inputs[1].0));
    Some(found)
}

/// Takes a mean pool and the 1×1 layer after it as one convolution over the pool's window, so that
/// the means are never rounded to f16. That takes up to four times as many multiplications.
pub fn after_mean<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::AvgPool(pool), Op::Conv(pointwise), ..] = site.ops[..] else {
        return None;
    };
    if pool.kernel > LARGEST_FOLDED_POOL || pointwise.square() != Some((1, 1, 0)) {
        return None;
    }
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
    let conv = Conv {
        weights,
        bias: pointwise.bias.clone(),
        rows: pool.axis(),
        columns: pool.axis(),
        activation: pointwise.activation.clone(),
    };
    offer(site, Cow::Owned(conv), 2, pointwise.has_relu())
}

fn offer<'a>(site: &Site<'a>, conv: Cow<'a, Conv>, layers: usize, relu: bool) -> Option<Match<'a>> {
    // The kernels that go with cuDNN have no tensor cores, and get only the layers that make
    // scores.
    let element = match site.target.tier {
        Tier::Cudnn => Element::F32,
        _ => site.target.element,
    };
    let tile = Tile::of(&conv, element);
    let output_blocks = conv.outputs().div_ceil(tile.outputs);
    if output_blocks.next_power_of_two() > MOST_GRID_ROWS {
        return None;
    }
    let reads = input_layout(site, &conv, element);
    let writes = site.conv_output(element, layers);
    let args = GeneralArgs {
        input_depth: reads.depth() as i32,
        output_blocks: output_blocks as i32,
        block_bits: output_blocks.next_power_of_two().ilog2() as i32,
        writes_f32: writes.is_f32().into(),
        floor: Activation::relu_if(relu).floor(),
        ..window_args(conv.rows, conv.columns)
    };
    Some(Match::new(layers, vec![reads], writes, move |module| {
        MatrixConv::new(module, &conv, element, tile, args)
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
                Self {
                    pixels: CONV_F16_THREADS,
                    outputs: if fills_wide_blocks { WIDE } else { NARROW },
                    block: Block::of(CONV_F16_THREADS),
                }
            }
            Element::F32 => {
                let outputs = if conv.outputs() <= NARROW {
                    NARROW
                } else {
                    WIDE
                };
                let pixels = CONV_F32_RESULTS / outputs;
                let floats = CONV_F32_DEPTH * (pixels + ROW_GAP + outputs);
                Self {
                    pixels,
                    outputs,
                    block: Block::of(CONV_F32_THREADS).sharing(floats * size_of::<f32>()),
                }
            }
        }
    }
}

impl MatrixConv {
    /// `args` has everything but the addresses of the weights.
    fn new(
        module: &Arc<Module>,
        conv: &Conv,
        element: Element,
        tile: Tile,
        args: GeneralArgs,
    ) -> Result<Self> {
        let context = module.context();
        let depth = args.input_depth as usize;
        let weights = match element {
            Element::F32 => Weights::new(context, &pack_f32(conv, depth, tile.outputs))?,
            Element::F16 => Weights::new(context, &pack_f16(conv, depth, tile.outputs))?,
        };
        let padded_outputs = conv.outputs().next_multiple_of(tile.outputs);
        let bias = Weights::new(context, &conv.padded_bias(padded_outputs))?;
        Ok(Self {
            kernel: catalog::conv(module, element, tile.outputs, tile.block)?,
            args: GeneralArgs {
                weights: weights.address(),
                bias: bias.address(),
                ..args
            },
            block_pixels: tile.pixels,
            _weights: [weights, bias],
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

/// The weights as `kernels/general/conv_f32.cuh` reads them, for blocks of so many `outputs`.
fn pack_f32(conv: &Conv, depth: usize, outputs: usize) -> Vec<f32> {
    let window = (conv.rows.kernel * conv.columns.kernel * depth).next_multiple_of(CONV_F32_DEPTH);
    let mut packed = vec![0.0; conv.outputs().next_multiple_of(outputs) * window];
    for (output, filter) in conv.weights.outer_iter().enumerate() {
        let first = output / outputs * outputs * window + output % outputs;
        for (input, taps) in filter.outer_iter().enumerate() {
            let places = packed[first + input * outputs..]
                .iter_mut()
                .step_by(depth * outputs);
            for (place, &weight) in places.zip(taps) {
                *place = weight;
            }
        }
    }
    packed
}

/// The weights as `kernels/general/conv_f16.cuh` reads them, for warps of so many `outputs`.
fn pack_f16(conv: &Conv, depth: usize, outputs: usize) -> Vec<f16> {
    let window_row = (conv.columns.kernel * depth).next_multiple_of(CONV_F16_DEPTH);
    let window = conv.rows.kernel * window_row;
    let mut packed = vec![f16::ZERO; conv.outputs().next_multiple_of(outputs) * window];
    let in_step = CONV_F16_DEPTH * outputs;
    // A lane has two columns in each block of 8. Those of four blocks are channels in a row.
    let start_of = |output: usize| {
        let block = output / 32 * 4 + output % 8 / 2;
        let column = output % 32 / 8 * 2 + output % 2;
        (8 * block + column) * CONV_F16_DEPTH
    };
    let starts: Vec<usize> = (0..outputs).map(start_of).collect();

    let filter_shape = (conv.inputs(), conv.rows.kernel, conv.columns.kernel);
    let warps_filters = conv.weights.axis_chunks_iter(Axis(0), outputs);
    for (filters, packed) in warps_filters.zip(packed.chunks_mut(outputs * window)) {
        let rounded = round_filters(filters);
        let positions = ndarray::indices(filter_shape).into_iter();
        for ((input, row, tap), weights) in positions.zip(rounded.rows()) {
            let at = row * window_row + tap * depth + input;
            let place = at / CONV_F16_DEPTH * in_step + at % CONV_F16_DEPTH;
            for (start, &weight) in starts.iter().zip(weights) {
                packed[start + place] = weight;
            }
        }
    }
    packed
}
