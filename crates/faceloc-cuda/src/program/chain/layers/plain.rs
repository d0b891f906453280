//! The f32 kernels of `kernels/conv_f32.cuh`, which run any network.

use faceloc_tensor::{Chain, Conv, Size};

use super::{Element, Layers, Piece, plane, planes_bytes};
use crate::args::{ConvArgs, Map, Repack, View};
use crate::device::{Kernel, Memory, Module};
use crate::problem::Result;
use crate::program::{Part, Program};

const THREADS: usize = 128;
/// As in the kernels.
const RUN: usize = 8;
const STAGED_INPUTS: usize = 16;

/// One layer, from f32 planes to f32 planes.
pub struct Layer {
    pub conv: Conv,
    kernel: Kernel,
    /// Blocks of output channels.
    blocks: usize,
    weights: Memory,
    bias: Memory,
}

impl Layer {
    pub fn new(module: &Module, conv: &Conv) -> Result<Self> {
        let (shape, block) = match conv.square() {
            Some((k, s, p)) if [(5, 2, 0), (5, 1, 2), (3, 1, 1)].contains(&(k, s, p)) => (format!("k{k}s{s}p{p}"), 8),
            Some((9, 1, 4)) => ("k9s1p4".into(), 1),
            _ => ("any".into(), 8),
        };
        let (_, inputs, rows, columns) = conv.weights.dim();
        let staged = if shape == "any" { 0 } else { STAGED_INPUTS * rows * columns * block * size_of::<f32>() };
        let blocks = conv.outputs().div_ceil(block);
        let weights: Vec<f32> = ndarray::indices((blocks, inputs, rows, columns, block))
            .into_iter()
            .map(|(first, input, row, column, output)| conv.weight(first * block + output, input, row, column))
            .collect();
        Ok(Self {
            conv: conv.clone(),
            kernel: module.kernel(&format!("conv_{shape}_n{block}"), THREADS, staged)?,
            blocks,
            weights: Memory::with(module.context(), &weights)?,
            bias: Memory::with(module.context(), &conv.padded_bias(blocks * block))?,
        })
    }

    /// Adds the layer with this `number`, after which the pieces stand for its outputs.
    pub fn append(&self, program: &mut Program<'_>, number: usize, pieces: &mut [Piece]) {
        let Self { conv, kernel, blocks, weights, bias } = self;
        let step = |piece: &mut Piece| {
            let size = conv.output(piece.size);
            piece.step(plane(piece.size), size, plane(size))
        };
        let table: Vec<Map> = pieces.iter_mut().map(step).collect();
        let axes = [conv.rows, conv.columns];
        let args = ConvArgs {
            weights: weights.handle,
            bias: bias.handle,
            inputs: conv.inputs() as i32,
            outputs: conv.outputs() as i32,
            floor: conv.floor(),
            kernel: axes.map(|axis| axis.kernel as i32),
            stride: axes.map(|axis| axis.stride as i32),
            pad: axes.map(|axis| axis.pad as i32),
            ..ConvArgs::default()
        };
        let threads = |map: &Map| (map.plane as usize / RUN * map.height as usize).next_multiple_of(THREADS) * blocks;
        program.launch_each(Part::Layers(number, number), *kernel, &table, threads, args);
    }
}

pub struct Plain {
    to_planes: Kernel,
    layers: Vec<Layer>,
}

impl Plain {
    pub fn new(module: &Module, network: &Chain) -> Result<Self> {
        let layers = network.layers.iter().map(|conv| Layer::new(module, conv)).collect::<Result<_>>()?;
        Ok(Self { to_planes: module.kernel("repack_f32_f32", 256, 0)?, layers })
    }
}

impl Layers for Plain {
    fn element(&self) -> Element {
        Element::F32
    }

    fn map_bytes(&self, mut size: Size) -> Vec<usize> {
        let canvas = planes_bytes(size, 3);
        let maps = self.layers.iter().map(|layer| {
            size = layer.conv.output(size);
            planes_bytes(size, layer.conv.outputs())
        });
        std::iter::once(canvas).chain(maps).collect()
    }

    fn append(&self, program: &mut Program<'_>, pieces: &[Piece]) -> Vec<View> {
        let mut pieces = pieces.to_vec();
        let to_planes = pieces.iter_mut().map(|piece| {
            let source = piece.canvas();
            piece.buffers.swap(0, 1);
            Repack { source, dest: piece.whole_planes(3) }
        });
        program.repack(Part::Pyramid, self.to_planes, &to_planes.collect::<Vec<_>>(), 0);

        (1..).zip(&self.layers).for_each(|(number, layer)| layer.append(program, number, &mut pieces));
        let outputs = self.layers[self.layers.len() - 1].conv.outputs();
        pieces.iter().map(|piece| piece.planes(outputs)).collect()
    }
}
