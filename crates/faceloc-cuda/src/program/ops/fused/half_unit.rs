//! Computes a unit in f16, with no map stored between its layers. The unit may have a pool after
//! it, and then also YuNet's first layer before it, or it may be a head.

use std::sync::Arc;

use faceloc_tensor::{Conv, Input, Op, Pool};
use half::f16;

use crate::driver::Module;
use crate::kernels::args::{HalfUnitArgs, UnitMaps};
use crate::kernels::constants::{CHUNK, HALF_UNIT_THREADS, HALF_UNIT_WIDTH};
use crate::kernels::{Kernel, WARP, catalog};
use crate::memory::Weights;
use crate::problem::Result;
use crate::program::maps::MapLayout;
use crate::program::ops::operation::{Operation, Work, entry_for_each_image};
use crate::program::ops::site::{Match, Site};
use crate::program::script::{Part, Script};

/// The kernels are compiled for inputs of these numbers of chunks, and the head for the last.
const INPUT_CHUNKS: [usize; 3] = [1, 2, 4];
const HEAD_CHUNKS: usize = 4;

/// A task takes the most of these rows that still leaves [`LEAST_WARPS`] in the launch. Tall tasks
/// waste less, because each computes two rows more than it gives.
const TASK_ROWS: [usize; 5] = [32, 16, 8, 4, SHORTEST_TASK];
const SHORTEST_TASK: usize = 2;
const LEAST_WARPS: usize = 1500;

/// The tensor cores make this many outputs at a time, so a chunk is two blocks.
const BLOCK: usize = CHUNK / 2;

/// The layers that one launch computes.
#[derive(Clone, Copy)]
struct Layers<'a> {
    /// A 3×3 layer at a stride of 2 on the 8-bit pixels.
    stem: Option<&'a Conv>,
    pointwise: &'a Conv,
    depthwise: &'a Conv,
    ending: Ending,
}

/// What becomes of the depthwise layer's result.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Stored,
    Pooled,
    /// It is stored as planes of f32, to be read out.
    Head,
}

/// One thread of a warp. Four make a quad.
#[derive(Clone, Copy)]
struct Lane(usize);

struct HalfUnit {
    kernel: Kernel<HalfUnitArgs, UnitMaps>,
    args: HalfUnitArgs,
    has_stem: bool,
    _weights: Weights,
}

pub fn entry<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let mut layers = Layers::at(&site.ops)?;
    if site.input_extent().is_narrower_than(HALF_UNIT_WIDTH) {
        return None;
    }
    if site.is_result(2) {
        // Without a kernel that keeps the scores in f32, the general kernels are the better choice.
        let has_kernel = layers.input_chunks() == HEAD_CHUNKS
            && layers.pointwise.outputs() <= CHUNK
            && layers.depthwise.is_linear();
        if !has_kernel {
            return None;
        }
        layers.ending = Ending::Head;
    }
    Some(layers.offer(site, MapLayout::pairs(layers.pointwise.inputs(), false)))
}

/// Takes a first layer of YuNet's shape together with the pooled unit after it.
pub fn with_stem<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Conv(stem), ref rest @ ..] = site.ops[..] else {
        return None;
    };
    let unit = Layers::at(rest)?;
    // The kernel subtracts the means from the pixels while those are still bytes.
    let means_are_bytes = site
        .graph
        .input
        .mean
        .iter()
        .all(|&mean| f32::from(mean as u8) == mean);
    let fits = *site.input_layout() == MapLayout::Bytes
        && means_are_bytes
        && stem.square() == Some((3, 2, 1))
        && stem.outputs() <= CHUNK
        && stem.has_relu()
        && unit.ending == Ending::Pooled;
    if !fits {
        return None;
    }
    let stem = Some(stem);
    Some(Layers { stem, ..unit }.offer(site, MapLayout::Bytes))
}

impl<'a> Layers<'a> {
    /// The unit that these operations start with, and its pool if it has one.
    fn at(ops: &[&'a Op]) -> Option<Self> {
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
            && INPUT_CHUNKS.contains(&layers.input_chunks())
            && depthwise.square() == Some((3, 1, 1))
            && depthwise.activation.is_floor();
        fits.then_some(layers)
    }

    fn offer(self, site: &Site<'a>, reads: MapLayout) -> Match<'a> {
        let count =
            usize::from(self.stem.is_some()) + 2 + usize::from(self.ending == Ending::Pooled);
        let writes = match self.ending {
            Ending::Stored | Ending::Pooled => MapLayout::pairs(self.pointwise.outputs(), false),
            Ending::Head => MapLayout::Planes { depth: CHUNK },
        };
        let input = site.graph.input;
        Match::new(count, vec![reads], writes, move |module| {
            HalfUnit::new(module, self, input)
        })
    }

    fn input_chunks(self) -> usize {
        self.pointwise.inputs().div_ceil(CHUNK)
    }

    /// The end of the kernel's name.
    fn shape(self) -> String {
        let sink = match self.ending {
            Ending::Stored => "stored",
            Ending::Pooled => "pooled",
            Ending::Head => "head",
        };
        match self.stem {
            Some(_) => format!("stem_{sink}"),
            None => format!("c{}_{sink}", self.input_chunks()),
        }
    }

    /// One lane's words for a chunk of outputs, as `kernels/fused/unit_f16.cuh` reads them.
    fn words(self, chunk: usize, lane: Lane, scale: f32) -> Vec<u32> {
        let mut words = match self.stem {
            Some(stem) => stem_words(stem, lane, scale),
            None => Vec::new(),
        };
        let blocks = [CHUNK * chunk, CHUNK * chunk + BLOCK];
        for (input_chunk, block, half) in ndarray::indices((self.input_chunks(), 2, 2)) {
            let output = blocks[block] + lane.quad();
            let inputs = lane.channels(CHUNK * input_chunk + BLOCK * half);
            words.push(halves(
                inputs.map(|input| self.pointwise.weight(output, input, 0, 0)),
            ));
        }
        for block in blocks {
            words.extend(
                lane.channels(block)
                    .map(|output| bias_bits(self.pointwise, output)),
            );
        }
        for block in blocks {
            let outputs = lane.channels(block);
            for (row, column) in ndarray::indices((3, 3)) {
                let taps = outputs.map(|output| self.depthwise.weight(output, 0, row, column));
                words.extend(taps.map(f32::to_bits));
            }
            words.extend(outputs.map(|output| bias_bits(self.depthwise, output)));
        }
        words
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
fn stem_words(stem: &Conv, lane: Lane, scale: f32) -> Vec<u32> {
    let mut words = Vec::new();
    for (step, block, half) in ndarray::indices((3, 2, 2)) {
        let output = BLOCK * block + lane.quad();
        let weight = |byte: usize| scale * stem.weight(output, byte % 3, lane.in_quad(), byte / 3);
        let first_byte = 4 * step + 2 * half;
        words.push(halves([weight(first_byte), weight(first_byte + 1)]));
    }
    for block in [0, BLOCK] {
        words.extend(lane.channels(block).map(|output| bias_bits(stem, output)));
    }
    words
}

/// The bits of a bias in f32, which is zero for a channel that only pads a chunk.
fn bias_bits(conv: &Conv, output: usize) -> u32 {
    conv.bias.get(output).copied().unwrap_or(0.0).to_bits()
}

/// Two values in f16 as one word.
fn halves(pair: [f32; 2]) -> u32 {
    let [low, high] = pair.map(|value| u32::from(f16::from_f32(value).to_bits()));
    (high << 16) | low
}

impl HalfUnit {
    fn new(module: &Arc<Module>, layers: Layers<'_>, input: Input) -> Result<Self> {
        let chunks = layers.pointwise.outputs().div_ceil(CHUNK);
        let mut packed = Vec::new();
        for chunk in 0..chunks {
            let words = |lane: usize| layers.words(chunk, Lane(lane), input.scale);
            let lanes: Vec<Vec<u32>> = (0..WARP).map(words).collect();
            for word in 0..lanes[0].len() {
                packed.extend(lanes.iter().map(|lane| lane[word]));
            }
        }
        let weights = Weights::new(module.context(), &packed)?;
        let [red, green, blue] = input.mean.map(|mean| mean as u8);
        Ok(Self {
            kernel: catalog::half_unit(module, &layers.shape())?,
            args: HalfUnitArgs {
                weights: weights.address(),
                chunks: chunks as i32,
                words: (packed.len() / chunks / WARP) as i32,
                floor: layers.depthwise.activation.floor(),
                means: u32::from_le_bytes([red, green, blue, 0]),
                ..HalfUnitArgs::default()
            },
            has_stem: layers.stem.is_some(),
            _weights: weights,
        })
    }

    fn table_entry(&self, work: &Work<'_>, index: usize) -> UnitMaps {
        let image = work.images[index];
        let mut maps = work.layer_maps(index);
        if self.has_stem {
            // The kernel reads the image, and takes the size of the stem's result for its input's.
            maps.input = image.offset;
            maps.input_width = work.input.size.width.div_ceil(2) as i32;
            maps.input_height = work.input.size.height.div_ceil(2) as i32;
        }
        maps.strips = (maps.input_width as usize).div_ceil(HALF_UNIT_WIDTH) as i32;
        UnitMaps {
            maps,
            image_width: image.width,
            image_height: image.height,
        }
    }
}

impl Operation for HalfUnit {
    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]) {
        let mut table = entry_for_each_image(work, |item, index| self.table_entry(item, index));
        let tasks_of = |entry: &UnitMaps, rows: usize| {
            entry.maps.strips as usize * (entry.maps.input_height as usize).div_ceil(rows)
        };
        // Each task takes a warp for each chunk of outputs.
        let warps = |rows: usize| {
            let tasks: usize = table.iter().map(|entry| tasks_of(entry, rows)).sum();
            tasks * self.args.chunks as usize
        };
        let rows = TASK_ROWS
            .into_iter()
            .find(|&rows| warps(rows) >= LEAST_WARPS);
        let rows = rows.unwrap_or(SHORTEST_TASK);
        let grid = [(WARP * warps(rows)).div_ceil(HALF_UNIT_THREADS), 1];

        let mut tasks = 0;
        for entry in &mut table {
            entry.maps.first_task = tasks;
            tasks += tasks_of(entry, rows) as i32;
        }
        let args = HalfUnitArgs {
            count: table.len() as i32,
            tasks,
            rows: rows as i32,
            ..self.args
        };
        script.launch(part, &self.kernel, grid, &table, args);
    }
}
