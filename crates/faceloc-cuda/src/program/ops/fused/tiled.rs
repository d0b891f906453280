//! Computes a dense layer with many channels through shared memory, with the scale and shift before
//! it and the sum after it where a graph has those.

use std::sync::Arc;

use faceloc_gpu::{Extent, Part, round_filters};
use faceloc_tensor::{Activation, Conv, Op};
use half::f16;
use ndarray::{ArrayView1, Axis, s};

use super::tiled_shapes::{LEAST_OUTPUTS, Shape};
use crate::driver::Module;
use crate::kernels::args::{GeneralArgs, Operands};
use crate::kernels::constants::TILED_DEPTH;
use crate::kernels::{Kernel, catalog};
use crate::memory::Weights;
use crate::problem::Result;
use crate::program::ops::general::{column_of, load_epilogue, operands, window_args};
use crate::program::ops::operation::{Operation, Work};
use crate::program::ops::site::{Match, Site};
use crate::program::script::Script;

/// The kernel has one bit of a word for each tap.
const MOST_TAPS: usize = 32;

/// A layer with fewer multiplications than these for a chip is as fast in the general kernel.
const LEAST_PRODUCTS: usize = 12_000_000;

// The bit for each edge of its map that a pixel touches, as `place_at` in the kernel sets them.
const TOP: usize = 1;
const BOTTOM: usize = 2;
const LEFT: usize = 4;
const RIGHT: usize = 8;

/// The ways in which a pixel can touch those edges.
const EDGE_CASES: usize = 16;

/// Scales whose largest lies outside this range are not folded into weights, which they might take
/// out of the range of f16.
const FOLDED_SCALES: std::ops::Range<f32> = 1.0 / 64.0..64.0;

/// The halves in a vector.
const VECTOR: usize = 8;

/// The layers that one launch computes, up to any sum.
#[derive(Clone, Copy)]
struct Layers<'a> {
    /// A scale and a shift for each input.
    norm: Option<&'a Conv>,
    conv: &'a Conv,
}

struct TiledConv {
    /// The kernels that may run the layer, with the most outputs first.
    kernels: Vec<(Shape, Kernel<GeneralArgs, Operands>)>,
    args: GeneralArgs,
    /// The outputs, padded to whole blocks.
    outputs: usize,
    multiprocessors: usize,
    _weights: [Weights; 2],
}

pub fn entry<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let layers = Layers::at(&site.ops)?;
    let conv = layers.conv;
    // At most a quarter of the inputs, and of the outputs, may be padding.
    let fills =
        |channels: usize, block: usize| 4 * channels >= 3 * channels.next_multiple_of(block);
    let suits = fills(conv.inputs(), TILED_DEPTH)
        && fills(conv.outputs(), LEAST_OUTPUTS)
        && conv.rows.kernel * conv.columns.kernel <= MOST_TAPS;
    let products = |input| conv.output(input).area() * conv.weights.len();
    let is_small =
        matches!(site.input_extent(), Extent::Fixed(size) if products(size) < LEAST_PRODUCTS);
    if !suits || is_small {
        return None;
    }
    let ending = site.ending_with_sum(conv, 1 + usize::from(layers.norm.is_some()));
    if site.is_result(ending.layers) {
        return None;
    }
    let shapes = Shape::all(site.target.tier, conv, site.input_extent());
    let reads = site.pixels(site.inputs[0].0);
    let writes = site.pixels(site.output(ending.layers));
    let args = GeneralArgs {
        input_depth: reads.depth() as i32,
        ..window_args(conv.rows, conv.columns)
    };
    let activation = ending.activation.clone();
    Some(ending.offer(reads, writes, move |module| {
        TiledConv::new(module, layers, &activation, &shapes, args)
    }))
}

impl<'a> Layers<'a> {
    fn at(ops: &[&'a Op]) -> Option<Self> {
        match *ops {
            [Op::Conv(conv), ..] => Some(Self { norm: None, conv }),
            [Op::Depthwise(norm), Op::Conv(conv), ..] => {
                let largest = norm.weights.fold(0.0, |most, scale| scale.abs().max(most));
                let folds = norm.square() == Some((1, 1, 0))
                    && norm.is_linear()
                    && FOLDED_SCALES.contains(&largest)
                    && conv.square() == Some((3, 1, 1));
                let norm = Some(norm);
                folds.then_some(Self { norm, conv })
            }
            _ => None,
        }
    }

    /// The weights as `kernels/fused/tiled_conv.cuh` reads them, for so many padded `outputs`.
    fn pack(self, outputs: usize) -> Vec<f16> {
        let (_, inputs, rows, columns) = self.conv.weights.dim();
        let taps = rows * columns;
        let mut packed = vec![f16::ZERO; inputs.next_multiple_of(TILED_DEPTH) * taps * outputs];
        let blocks = self.conv.weights.axis_chunks_iter(Axis(0), LEAST_OUTPUTS);
        for (block, filters) in blocks.enumerate() {
            let rounded = match self.norm {
                Some(norm) => {
                    let scales = norm.weights.view().permuted_axes([1, 0, 2, 3]);
                    round_filters((&filters * &scales).view())
                }
                None => round_filters(filters),
            };
            for ((input, tap), weights) in ndarray::indices((inputs, taps))
                .into_iter()
                .zip(rounded.rows())
            {
                let step = input / TILED_DEPTH * taps + tap;
                let first_line = step * outputs + block * LEAST_OUTPUTS;
                for (output, &weight) in weights.iter().enumerate() {
                    let line = first_line + column_of(output);
                    let place = (input % TILED_DEPTH) ^ (line % 8 * VECTOR);
                    packed[line * TILED_DEPTH + place] = weight;
                }
            }
        }
        packed
    }

    /// The biases, padded to so many `outputs`. After a shift there is one set for each way to
    /// touch the edges of the map, since the padding beyond those is not shifted.
    fn biases(self, outputs: usize) -> Vec<f32> {
        let own = self.conv.padded_bias(outputs);
        let Some(norm) = self.norm else {
            return own;
        };
        let shifts = ArrayView1::from(&norm.bias);
        let mut biases = own.repeat(EDGE_CASES);
        for (output, filter) in self.conv.weights.outer_iter().enumerate() {
            for (row, column) in ndarray::indices((3, 3)) {
                let added = filter.slice(s![.., row, column]).dot(&shifts);
                // On these edges of the map, this tap reads padding.
                let beyond_edges = [TOP, 0, BOTTOM][row] | [LEFT, 0, RIGHT][column];
                for edges in (0..EDGE_CASES).filter(|edges| edges & beyond_edges == 0) {
                    biases[edges * outputs + output] += added;
                }
            }
        }
        biases
    }
}

impl TiledConv {
    /// `args` has everything but the weights and the epilogue.
    fn new(
        module: &Arc<Module>,
        layers: Layers<'_>,
        activation: &Activation,
        shapes: &[Shape],
        mut args: GeneralArgs,
    ) -> Result<Self> {
        let outputs = layers.conv.outputs().next_multiple_of(LEAST_OUTPUTS);
        let weights = Weights::new(module.context(), &layers.pack(outputs))?;
        args.weights = weights.address();
        args.edge_step = layers.norm.map_or(0, |_| outputs as i32);
        let epilogue = load_epilogue(module, layers.biases(outputs), activation, &mut args)?;
        let mut kernels = Vec::new();
        for &shape in shapes {
            let kernel = catalog::on_pixels(module, &shape.name(), shape.block())?;
            kernels.push((shape, kernel));
        }
        Ok(Self {
            kernels,
            args,
            outputs,
            multiprocessors: module.context().multiprocessors,
            _weights: [weights, epilogue],
        })
    }

    /// The blocks that one stack takes in a shape.
    fn blocks(&self, shape: Shape, item: &Work<'_>) -> usize {
        let positions = item.output.count * shape.positions(item.output.size);
        positions.div_ceil(shape.pixels) * (self.outputs / shape.outputs)
    }
}

impl Operation for TiledConv {
    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]) {
        // A block of more outputs reads less for each product, but there may be too few of them.
        let fills_the_card = |shape: Shape| {
            let blocks: usize = work.iter().map(|item| self.blocks(shape, item)).sum();
            4 * blocks >= 3 * self.multiprocessors
        };
        let narrowest = &self.kernels[self.kernels.len() - 1];
        let found = self
            .kernels
            .iter()
            .find(|(shape, _)| fills_the_card(*shape));
        let (shape, kernel) = found.unwrap_or(narrowest);
        let args = GeneralArgs {
            output_blocks: (self.outputs / shape.outputs) as i32,
            ..self.args
        };
        let most_blocks = work.iter().map(|item| self.blocks(*shape, item)).max();
        let table: Vec<Operands> = work.iter().map(operands).collect();
        let mut blocks = most_blocks.unwrap_or(0);
        if shape.is_resident() {
            let output_blocks = self.outputs / shape.outputs;
            blocks = blocks.min((self.multiprocessors / output_blocks).max(1) * output_blocks);
        }
        let grid = [blocks, table.len()];
        script.launch(part, kernel, grid, &table, args);
    }
}
