//! Finds a unit among some layers, and packs its weights for the kernels in f16.

use faceloc_tensor::{Conv, Input, Op, Pool};
use half::f16;

use crate::kernels::WARP;
use crate::kernels::constants::CHUNK;

/// The tensor cores make this many outputs at a time, so a chunk is two blocks.
const BLOCK: usize = CHUNK / 2;

/// A stem takes each byte as a half that is this much larger, since that needs no arithmetic.
const BYTE_OFFSET: f64 = 1024.0;

/// A unit, with the layer before it and the pool after it if it has those.
#[derive(Clone, Copy)]
pub struct Layers<'a> {
    /// A 3×3 layer at a stride of 2 on the 8-bit pixels.
    pub stem: Option<&'a Conv>,
    pub pointwise: &'a Conv,
    pub depthwise: &'a Conv,
    pub ending: Ending,
}

/// What becomes of the depthwise layer's result.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Stored,
    Pooled,
    /// It is stored as planes of f32, to be read out.
    Head,
}

/// One thread of a warp. Four make a quad.
#[derive(Clone, Copy)]
struct Lane(usize);

impl<'a> Layers<'a> {
    /// The unit that these operations start with, and its pool if it has one.
    pub fn at(ops: &[&'a Op]) -> Option<Self> {
        let [Op::Conv(pointwise), Op::Depthwise(depthwise), ref rest @ ..] = *ops else {
            return None;
        };
        let layers = Self {
            stem: None,
            pointwise,
            depthwise,
            ending: match rest {
                [Op::MaxPool(Pool::HALVING), ..] => Ending::Pooled,
                _ => Ending::Stored,
            },
        };
        let fits = pointwise.square() == Some((1, 1, 0))
            && pointwise.is_linear()
            && depthwise.square() == Some((3, 1, 1));
        fits.then_some(layers)
    }

    /// How many of a graph's layers these are.
    pub fn count(self) -> usize {
        usize::from(self.stem.is_some()) + 2 + usize::from(self.ending == Ending::Pooled)
    }

    pub fn input_chunks(self) -> usize {
        self.pointwise.inputs().div_ceil(CHUNK)
    }

    pub fn output_chunks(self) -> usize {
        self.pointwise.outputs().div_ceil(CHUNK)
    }

    /// Whether a kernel has this ending. Only a head comes without a ReLU.
    pub fn has_usual_activation(self) -> bool {
        match self.ending {
            Ending::Stored | Ending::Pooled => self.depthwise.has_relu(),
            Ending::Head => self.depthwise.is_linear(),
        }
    }

    /// All the weights, by chunk of outputs, word and lane. A stem's allow for the graph's `input`.
    pub fn pack(self, input: Input) -> Vec<u32> {
        let mut packed = Vec::new();
        for chunk in 0..self.output_chunks() {
            let words = |lane: usize| self.words(chunk, Lane(lane), input);
            let lanes: Vec<Vec<u32>> = (0..WARP).map(words).collect();
            for word in 0..lanes[0].len() {
                packed.extend(lanes.iter().map(|lane| lane[word]));
            }
        }
        packed
    }

    /// One lane's words for a chunk of outputs, as `kernels/fused/unit_layers_f16.cuh` reads them.
    fn words(self, chunk: usize, lane: Lane, input: Input) -> Vec<u32> {
        let mut words = match self.stem {
            Some(stem) => stem_words(stem, lane, input),
            None => Vec::new(),
        };
        let blocks = [CHUNK * chunk, CHUNK * chunk + BLOCK];
        for (input_chunk, block, half) in ndarray::indices((self.input_chunks(), 2, 2)) {
            let output = blocks[block] + lane.quad();
            let inputs = lane.channels(CHUNK * input_chunk + BLOCK * half);
            words.push(halves(
                inputs.map(|channel| self.pointwise.weight(output, channel, 0, 0)),
            ));
        }
        for block in blocks {
            let outputs = lane.channels(block);
            for (row, column) in ndarray::indices((3, 3)) {
                let taps = outputs.map(|output| self.depthwise.weight(output, 0, row, column));
                words.extend(taps.map(f32::to_bits));
            }
            words.extend(outputs.map(|output| self.joint_bias(output).to_bits()));
        }
        for block in blocks {
            let padding = lane
                .channels(block)
                .map(|output| -bias(self.pointwise, output));
            words.extend(padding.map(f32::to_bits));
        }
        words
    }

    /// The depthwise layer's bias, and what its taps make of the bias of the 1×1 layer.
    fn joint_bias(self, output: usize) -> f32 {
        let tap = |(row, column)| self.depthwise.weight(output, 0, row, column);
        let taps: f32 = ndarray::indices((3, 3)).into_iter().map(tap).sum();
        bias(self.depthwise, output) + taps * bias(self.pointwise, output)
    }
}

impl Ending {
    /// The end of a kernel's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stored => "stored",
            Self::Pooled => "pooled",
            Self::Head => "head",
        }
    }
}

impl Lane {
    /// The lane's quad, which is the column of a block whose weights it holds.
    fn quad(self) -> usize {
        self.0 / 4
    }

    fn in_quad(self) -> usize {
        self.0 % 4
    }

    /// The two channels that the lane holds of the block that starts at `first`.
    fn channels(self, first: usize) -> [usize; 2] {
        let even = first + 2 * self.in_quad();
        [even, even + 1]
    }
}

/// One lane's words as `kernels/fused/unit_stem_f16.cuh` reads them.
fn stem_words(stem: &Conv, lane: Lane, input: Input) -> Vec<u32> {
    let mut words = Vec::new();
    for (step, block, half) in ndarray::indices((3, 2, 2)) {
        let output = BLOCK * block + lane.quad();
        let weight =
            |byte: usize| input.scale * stem.weight(output, byte % 3, lane.in_quad(), byte / 3);
        let first_byte = 4 * step + 2 * half;
        words.push(halves([weight(first_byte), weight(first_byte + 1)]));
    }
    for block in [0, BLOCK] {
        let biases = lane
            .channels(block)
            .map(|output| stem_bias(stem, output, input));
        words.extend(biases.map(f32::to_bits));
    }
    words
}

/// A stem's bias, less what its rounded weights make of the means and of [`BYTE_OFFSET`].
fn stem_bias(stem: &Conv, output: usize, input: Input) -> f32 {
    let mut sum = f64::from(bias(stem, output));
    for (channel, row, column) in ndarray::indices((3, 3, 3)) {
        let weight = f16::from_f32(input.scale * stem.weight(output, channel, row, column));
        sum -= weight.to_f64() * (BYTE_OFFSET + f64::from(input.mean[channel]));
    }
    sum as f32
}

/// A bias, which is zero for a channel that only pads a chunk.
fn bias(conv: &Conv, output: usize) -> f32 {
    conv.bias.get(output).copied().unwrap_or(0.0)
}

/// Two values in f16 as one word.
fn halves(pair: [f32; 2]) -> u32 {
    let [low, high] = pair.map(|value| u32::from(f16::from_f32(value).to_bits()));
    (high << 16) | low
}
