//! The tensor-core kernels of `kernels/stem_f16.cuh` and `kernels/conv_f16.cuh`, for networks of the shapes that they
//! are compiled for.

use std::ops::Range;
use std::sync::Arc;

use faceloc_tensor::{Chain, Conv, Size};
use half::f16;

use crate::driver::Module;
use crate::kernels::args::{ConvArgs, Map, View};
use crate::kernels::catalog::{self, Block};
use crate::kernels::{Element, Kernel, Tier};
use crate::memory::Weights;
use crate::problem::{Problem, Result};
use crate::program::chain::canvas;
use crate::program::chain::piece::{Layers, Piece};
use crate::program::planes::{plane, planes_bytes};
use crate::program::script::{Part, Script};

/// One compiled kernel, as its tier's `.cu` file lists it.
#[derive(Clone, Copy)]
pub struct Shape {
    /// Kernel, stride and padding.
    square: (usize, usize, usize),
    /// Input channels, in sixteens.
    chunks: usize,
    /// Output channels of a block. With 8 or 1, it writes the scores.
    outputs: usize,
    /// Pixels across a warp's strip.
    strip: usize,
    threads: usize,
}

const fn shape(
    square: (usize, usize, usize),
    chunks: usize,
    outputs: usize,
    tiles: usize,
    threads: usize,
) -> Shape {
    Shape {
        square,
        chunks,
        outputs,
        strip: 16 * tiles,
        threads,
    }
}

impl Shape {
    fn is_last(self) -> bool {
        self.outputs <= 8
    }
}

/// The second half of the stem.
const STEM: Shape = Shape {
    square: (5, 2, 0),
    chunks: 1,
    outputs: 32,
    strip: 14,
    threads: 384,
};

/// Bytes of shared memory in which a warp of the stem passes canvas rows around.
const STEM_WARP_BYTES: usize = 4 * 26 * 16;

const WARP_SHAPES: &[Shape] = &[
    shape((5, 2, 0), 2, 32, 1, 384),
    shape((5, 1, 2), 2, 16, 2, 256),
    shape((5, 1, 2), 3, 16, 2, 256),
    shape((5, 1, 2), 4, 16, 2, 256),
    shape((9, 1, 4), 3, 1, 1, 384),
    shape((9, 1, 4), 3, 8, 1, 256),
    shape((9, 1, 4), 4, 8, 1, 256),
];

const HOPPER_SHAPES: &[Shape] = &[
    shape((5, 2, 0), 2, 32, 1, 384),
    shape((5, 1, 2), 2, 48, 1, 256),
    shape((5, 1, 2), 3, 48, 1, 256),
    shape((5, 1, 2), 2, 32, 1, 256),
    shape((5, 1, 2), 4, 32, 1, 256),
    shape((9, 1, 4), 3, 1, 1, 384),
    shape((9, 1, 4), 3, 8, 1, 256),
    shape((9, 1, 4), 4, 8, 1, 256),
];

/// The kernel for each layer after the first, or why there is none.
pub fn fit(tier: Tier, network: &Chain) -> Result<Vec<Shape>> {
    let refuse = |layer: usize| {
        Problem::new(format!(
            "has no kernel for the shape of this model's layer {}",
            layer + 1
        ))
    };
    let layers = &network.layers;
    for (index, outputs) in [16, STEM.outputs].into_iter().enumerate() {
        let fits = |conv: &Conv| {
            conv.square() == Some(STEM.square) && conv.outputs() <= outputs && conv.relu
        };
        if !layers.get(index).is_some_and(fits) || layers.len() < 3 {
            return Err(refuse(index.min(layers.len() - 1)));
        }
    }
    let mut shapes = vec![STEM];
    for (index, conv) in layers.iter().enumerate().skip(2) {
        let last = index + 1 == layers.len();
        let chunks = channels(shapes[index - 2], &layers[index - 1]) / 16;
        let fits = |shape: &&Shape| {
            Some(shape.square) == conv.square()
                && shape.chunks == chunks
                && last == shape.is_last()
                && (shape.outputs > 1 || conv.outputs() == 1)
                && (last || conv.relu)
        };
        let all = if tier == Tier::Sm90 {
            HOPPER_SHAPES
        } else {
            WARP_SHAPES
        };
        shapes.push(
            *all.iter()
                .filter(fits)
                .min_by_key(|&&shape| channels(shape, conv))
                .ok_or_else(|| refuse(index))?,
        );
    }
    Ok(shapes)
}

/// A layer's output channels, padded to whole blocks.
fn channels(shape: Shape, conv: &Conv) -> usize {
    conv.outputs().next_multiple_of(shape.outputs)
}

struct Launch {
    shape: Shape,
    /// The layers that it computes.
    layers: Range<usize>,
    kernel: Kernel<ConvArgs, Map>,
    weights: Weights,
    bias: Weights,
}

pub struct Tensor {
    network: Chain,
    launches: Vec<Launch>,
    multiprocessors: usize,
}

impl Tensor {
    pub fn new(module: &Arc<Module>, tier: Tier, network: &Chain) -> Result<Self> {
        let context = module.context();
        let launch = |(shape, index): (Shape, usize)| {
            let conv = &network.layers[index];
            let (k, s, p) = shape.square;
            let mut weights = pack(conv, shape);
            let mut bias = conv.padded_bias(channels(shape, conv));
            let mut shared = 2 * weights.len() / conv.outputs().div_ceil(shape.outputs)
                + 4 * shape.outputs.max(8);
            let name = format!("k{k}s{s}p{p}_c{}_n{}", shape.chunks, shape.outputs);
            if index == 1 {
                weights.extend(pack_first(&network.layers[0]));
                bias.extend(network.layers[0].padded_bias(16));
                shared = 2 * weights.len() + 4 * bias.len() + shape.threads / 32 * STEM_WARP_BYTES;
            }
            if shared > context.shared_memory {
                return Err(Problem::new(format!(
                    "layer {} needs more shared memory than this card has",
                    index + 1
                )));
            }
            let block = Block {
                threads: shape.threads,
                shared_memory: shared,
            };
            Ok(Launch {
                shape,
                layers: if index == 1 { 0..2 } else { index..index + 1 },
                kernel: if index == 1 {
                    catalog::stem(module, block)?
                } else {
                    catalog::conv(module, &name, block)?
                },
                weights: Weights::new(context, &weights)?,
                bias: Weights::new(context, &bias)?,
            })
        };
        let launches = fit(tier, network)?
            .into_iter()
            .zip(1..)
            .map(launch)
            .collect::<Result<_>>()?;
        Ok(Self {
            network: network.clone(),
            launches,
            multiprocessors: context.multiprocessors,
        })
    }

    fn output(&self, launch: &Launch, input: Size) -> Size {
        self.network.layers[launch.layers.clone()]
            .iter()
            .fold(input, |size, conv| conv.output(size))
    }
}

/// The `uint4` in one row of one chunk of channels: whole cache lines of pairs of pixels.
fn chunk_plane(size: Size) -> usize {
    2 * size.width.next_multiple_of(4)
}

impl Layers for Tensor {
    fn element(&self) -> Element {
        Element::F16
    }

    fn map_bytes(&self, mut size: Size) -> Vec<usize> {
        let bytes = |launch: &Launch| {
            let conv = &self.network.layers[launch.layers.end - 1];
            size = self.output(launch, size);
            match launch.shape.is_last() {
                true => planes_bytes(size, conv.outputs()),
                false => size.height * channels(launch.shape, conv) * chunk_plane(size),
            }
        };
        self.launches.iter().map(bytes).collect()
    }

    fn append(&self, script: &mut Script<'_>, pieces: &[Piece]) -> Vec<View> {
        let mut pieces = pieces.to_vec();
        for launch in &self.launches {
            let shape = launch.shape;
            let conv = &self.network.layers[launch.layers.end - 1];
            let first = launch.layers.start == 0;
            let last = shape.is_last();
            let step = |piece: &mut Piece| {
                let size = self.output(launch, piece.size);
                let input_plane = if first {
                    canvas::pitch(piece.size.width) / 8
                } else {
                    chunk_plane(piece.size)
                };
                let map = piece.step(
                    input_plane,
                    size,
                    if last { plane(size) } else { chunk_plane(size) },
                );
                Map {
                    strips: size.width.div_ceil(shape.strip) as i32,
                    ..map
                }
            };
            let mut table: Vec<Map> = pieces.iter_mut().map(step).collect();

            // One block fills a multiprocessor's registers, so the grid is as large as the card and no larger.
            let blocks_of_outputs = channels(shape, conv) / shape.outputs;
            let blocks = (self.multiprocessors / blocks_of_outputs).max(1);
            let rows = rows_per_unit(
                &table,
                blocks * shape.threads / 32,
                shape.square.0.div_ceil(shape.square.1),
            );
            let mut units = 0;
            for map in &mut table {
                map.first_unit = units;
                units += map.strips * (map.height as usize).div_ceil(rows) as i32;
            }
            let args = ConvArgs {
                weights: launch.weights.address(),
                bias: launch.bias.address(),
                count: table.len() as i32,
                units,
                rows: rows as i32,
                outputs: if last {
                    conv.outputs()
                } else {
                    channels(shape, conv)
                } as i32,
                floor: conv.floor(),
                ..ConvArgs::default()
            };
            let grid = [blocks.min((units as usize).div_ceil(4)), blocks_of_outputs];
            script.launch(
                Part::Layers(launch.layers.start + 1, launch.layers.end),
                &launch.kernel,
                grid,
                &table,
                args,
            );
        }
        pieces
            .iter()
            .map(|piece| piece.planes(self.network.outputs()).view())
            .collect()
    }
}

/// The height of a warp's task that ends the launch soonest. Tall tasks waste less on the `lead` steps before their
/// first row; short ones share out more evenly.
fn rows_per_unit(maps: &[Map], warps: usize, lead: usize) -> usize {
    let units = |rows: usize| {
        maps.iter()
            .map(|map| map.strips as usize * (map.height as usize).div_ceil(rows))
            .sum::<usize>()
    };
    let tallest = maps
        .iter()
        .map(|map| map.height as usize)
        .max()
        .unwrap_or(1);
    let shortest_for = |waves: usize| {
        let mut low = (units(1) / (waves * warps)).clamp(1, tallest);
        let mut high = tallest;
        while low < high {
            let middle = (low + high) / 2;
            if units(middle) <= waves * warps {
                high = middle
            } else {
                low = middle + 1
            }
        }
        low
    };
    let fewest = units(tallest).div_ceil(warps);
    (fewest..fewest + 6)
        .map(shortest_for)
        .min_by_key(|&rows| units(rows).div_ceil(warps) * (rows + lead))
        .unwrap_or(1)
}

/// A 16 × 8 block of weights as `ldmatrix` and `wgmma` read it, from a function of input and output.
fn block(weight: impl Fn(usize, usize) -> f32) -> impl Iterator<Item = f16> {
    (0..128).map(move |at| f16::from_f32(weight(at / 64 * 8 + at % 8, at / 8 % 8)))
}

fn pack(conv: &Conv, shape: Shape) -> Vec<f16> {
    if shape.outputs == 1 {
        return pack_one_output(conv, shape);
    }
    let (kernel, stride, _) = shape.square;
    let mut packed = Vec::new();
    for first in (0..conv.outputs()).step_by(shape.outputs) {
        for (phase, chunk, column) in ndarray::indices((stride, shape.chunks, kernel)) {
            for row in (phase..kernel).step_by(stride) {
                for first in (first..first + shape.outputs).step_by(8) {
                    packed.extend(block(|input, output| {
                        conv.weight(first + output, chunk * 16 + input, row, column)
                    }));
                }
            }
        }
    }
    packed
}

/// The filter's rows take the place of outputs: three for each lane of a quad, two in the first block and one in the second.
fn pack_one_output(conv: &Conv, shape: Shape) -> Vec<f16> {
    let blocks = ndarray::indices((shape.chunks, shape.square.0, 2))
        .into_iter()
        .flat_map(|(chunk, column, half)| {
            block(move |input, output| match 2 * half + output % 2 {
                own @ 0..3 => conv.weight(0, chunk * 16 + input, output / 2 * 3 + own, column),
                _ => 0.0,
            })
        });
    blocks.collect()
}

/// The first layer's inputs are the 15 values of five pixels in a row of the canvas.
fn pack_first(conv: &Conv) -> impl Iterator<Item = f16> {
    let blocks = ndarray::indices((5, 2)).into_iter();
    blocks.flat_map(move |(row, half)| {
        block(move |input, output| conv.weight(half * 8 + output, input % 3, row, input / 3))
    })
}
