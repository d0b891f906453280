//! A 1×1 convolution and a depthwise 3×3 on maps in f16: with a pool after them, with a stem before them too, or as a whole head.

use faceloc_tensor::{Conv, Head, Op, Pool, Size};
use half::f16;
use ndarray::Axis;

use super::operation::{Kind, Maps, Operation, Target};
use crate::kernels::args::{StripArgs, Strips};
use crate::kernels::{Kernel, catalog};
use crate::memory::Weights;
use crate::problem::Result;
use crate::program::planes::Planes;
use crate::program::script::{Part, Script};

pub const UNIT: Kind = Kind {
    fits: |ops| Parts::of(ops).is_some(),
    load,
};
pub const STEM: Kind = Kind {
    fits: |ops| with_stem(ops).is_some(),
    load,
};

// As in `kernels/unit_f16.cuh`.
const THREADS: usize = 128;
const STRIP_RESULTS: usize = 28;
pub const CHUNK: usize = 16;

/// The floats that take as many bytes as a pixel's chunk.
pub const CHUNK_FLOATS: usize = CHUNK / 2;

/// A task has the most of these rows that leaves this many warps. Each computes two rows more than it gives.
const ROWS: [usize; 5] = [32, 16, 8, 4, 2];
const LEAST_WARPS: usize = 1500;

struct Parts<'a> {
    stem: Option<&'a Conv>,
    pointwise: &'a Conv,
    depthwise: &'a Conv,
    ending: Ending,
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Stored,
    Pooled,
    /// In f32.
    Head,
}

struct HalfUnit {
    kernel: Kernel<StripArgs, Strips>,
    args: StripArgs,
    has_stem: bool,
    _weights: Weights,
}

impl<'a> Parts<'a> {
    fn of(ops: &[&'a Op]) -> Option<Self> {
        let (pointwise, depthwise, ending) = match *ops {
            [Op::Conv(pointwise), Op::Depthwise(depthwise)] => {
                (pointwise, depthwise, Ending::Stored)
            }
            [
                Op::Conv(pointwise),
                Op::Depthwise(depthwise),
                Op::MaxPool(Pool::HALVING),
            ] => (pointwise, depthwise, Ending::Pooled),
            _ => return None,
        };
        let fits = pointwise.square() == Some((1, 1, 0))
            && !pointwise.relu
            && [1, 2, 4].contains(&pointwise.inputs().div_ceil(CHUNK))
            && depthwise.square() == Some((3, 1, 1));
        fits.then_some(Self {
            stem: None,
            pointwise,
            depthwise,
            ending,
        })
    }

    /// The rest of its kernel's name.
    fn shape(&self) -> String {
        let source = self.stem.map_or(
            format!("c{}", self.pointwise.inputs().div_ceil(CHUNK)),
            |_| "stem".into(),
        );
        let sink = match self.ending {
            Ending::Stored => "stored",
            Ending::Pooled => "pooled",
            Ending::Head => "head",
        };
        format!("{source}_{sink}")
    }

    /// One lane's words for a chunk of outputs, in the order that the kernels' files give.
    fn words(&self, chunk: usize, lane: usize, scale: f32) -> Vec<u32> {
        let column = lane / 4;
        let quad_lane = lane % 4;
        let mut words = Vec::new();
        // A block's two channels, of which this lane has the sums.
        let channels = |first: usize| [first + 2 * quad_lane, first + 2 * quad_lane + 1];
        if let Some(stem) = self.stem {
            for (step, block, pair) in ndarray::indices((3, 2, 2)) {
                let weight = |byte: usize| {
                    scale * stem.weight(8 * block + column, byte % 3, quad_lane, byte / 3)
                };
                words.push(halves(
                    [4 * step + 2 * pair, 4 * step + 2 * pair + 1].map(weight),
                ));
            }
            words.extend(
                [0, 8]
                    .map(channels)
                    .as_flattened()
                    .iter()
                    .map(|&output| bias(stem, output).to_bits()),
            );
        }
        let blocks = [CHUNK * chunk, CHUNK * chunk + 8];
        for (inputs, block, pair) in
            ndarray::indices((self.pointwise.inputs().div_ceil(CHUNK), 2, 2))
        {
            let weight = |input: usize| self.pointwise.weight(blocks[block] + column, input, 0, 0);
            words.push(halves(channels(CHUNK * inputs + 8 * pair).map(weight)));
        }
        words.extend(
            blocks
                .map(channels)
                .as_flattened()
                .iter()
                .map(|&output| bias(self.pointwise, output).to_bits()),
        );
        for outputs in blocks.map(channels) {
            let taps = (0..9).map(|tap| {
                outputs.map(|output| self.depthwise.weight(output, 0, tap / 3, tap % 3))
            });
            let pairs = taps.chain([outputs.map(|output| bias(self.depthwise, output))]);
            words.extend(pairs.flatten().map(f32::to_bits));
        }
        words
    }

    fn load(&self, target: &Target<'_>) -> Result<Box<dyn Operation>> {
        let chunks = self.pointwise.outputs().div_ceil(CHUNK);
        let mut packed = Vec::new();
        for chunk in 0..chunks {
            let lanes: Vec<Vec<u32>> = (0..32)
                .map(|lane| self.words(chunk, lane, target.input.scale))
                .collect();
            packed.extend(
                (0..lanes[0].len()).flat_map(|word| lanes.iter().map(move |lane| lane[word])),
            );
        }
        let weights = Weights::new(target.module.context(), &packed)?;
        let [red, green, blue] = target.input.mean;
        let args = StripArgs {
            weights: weights.address(),
            chunks: chunks as i32,
            words: (packed.len() / chunks / 32) as i32,
            floor: self.depthwise.floor(),
            means: u32::from_le_bytes([red as u8, green as u8, blue as u8, 0]),
            ..StripArgs::default()
        };
        let kernel = catalog::half_unit(target.module, &self.shape(), THREADS)?;
        Ok(Box::new(HalfUnit {
            kernel,
            args,
            has_stem: self.stem.is_some(),
            _weights: weights,
        }))
    }
}

fn bias(conv: &Conv, output: usize) -> f32 {
    conv.bias.get(output).copied().unwrap_or(0.0)
}

fn halves(pair: [f32; 2]) -> u32 {
    let [low, high] = pair.map(|value| u32::from(f16::from_f32(value).to_bits()));
    high << 16 | low
}

fn with_stem<'a>(ops: &[&'a Op]) -> Option<Parts<'a>> {
    let [Op::Conv(stem), ref rest @ ..] = *ops else {
        return None;
    };
    let fits = stem.square() == Some((3, 2, 1))
        && stem.inputs() == 3
        && stem.outputs() <= CHUNK
        && stem.relu;
    let parts = Parts::of(rest).filter(|parts| fits && parts.ending == Ending::Pooled)?;
    Some(Parts {
        stem: Some(stem),
        ..parts
    })
}

fn load(target: &Target<'_>, ops: &[&Op]) -> Result<Box<dyn Operation>> {
    with_stem(ops)
        .or(Parts::of(ops))
        .expect("it fits")
        .load(target)
}

/// A head's scores and then its details as the two layers of one unit, if they are such units and fit in one chunk.
pub fn joined(head: &Head) -> Option<[Conv; 2]> {
    let ([Op::Conv(a), Op::Depthwise(b) | Op::Conv(b)], [Op::Conv(c), Op::Depthwise(d)]) =
        (&head.scores[..], &head.details[..])
    else {
        return None;
    };
    let join = |first: &Conv, second: &Conv, geometry| {
        let weights =
            ndarray::concatenate(Axis(0), &[first.weights.view(), second.weights.view()]).ok()?;
        let fits = [first, second]
            .iter()
            .all(|conv| conv.square() == Some(geometry) && !conv.relu);
        fits.then(|| Conv {
            weights,
            bias: [&first.bias[..], &second.bias].concat(),
            ..first.clone()
        })
    };
    let [pointwise, depthwise] = [join(a, c, (1, 1, 0))?, join(b, d, (3, 1, 1))?];
    let fits = pointwise.inputs().div_ceil(CHUNK) == 4
        && pointwise.outputs() <= CHUNK
        && a.outputs() == b.outputs();
    fits.then_some([pointwise, depthwise])
}

/// For the layers of a [`joined`] head. It writes [`CHUNK`] planes in f32.
pub fn load_head(
    target: &Target<'_>,
    [pointwise, depthwise]: &[Conv; 2],
) -> Result<Box<dyn Operation>> {
    Parts {
        stem: None,
        pointwise,
        depthwise,
        ending: Ending::Head,
    }
    .load(target)
}

impl HalfUnit {
    fn entry(
        &self,
        &Maps {
            pixels,
            mut input,
            output,
            ..
        }: &Maps,
    ) -> Strips {
        if self.has_stem {
            input = Planes {
                place: pixels.offset,
                size: Size::new(input.size.width / 2, input.size.height / 2),
                ..input
            };
        }
        let mut map = input.step_to(output);
        map.strips = input.size.width.div_ceil(STRIP_RESULTS) as i32;
        Strips {
            map,
            image_width: pixels.width,
            image_height: pixels.height,
        }
    }
}

impl Operation for HalfUnit {
    fn append(&self, script: &mut Script<'_>, part: Part, pieces: &[Maps]) {
        let mut table: Vec<Strips> = pieces.iter().map(|maps| self.entry(maps)).collect();
        let tasks = |entry: &Strips, rows: usize| {
            entry.map.strips as usize * (entry.map.input_height as usize).div_ceil(rows)
        };
        let warps = |rows: usize| {
            table.iter().map(|entry| tasks(entry, rows)).sum::<usize>() * self.args.chunks as usize
        };
        let rows = ROWS
            .into_iter()
            .find(|&rows| warps(rows) >= LEAST_WARPS)
            .unwrap_or(ROWS[ROWS.len() - 1]);
        let grid = [(32 * warps(rows)).div_ceil(THREADS), 1];
        let mut units = 0;
        for entry in &mut table {
            entry.map.first_unit = units;
            units += tasks(entry, rows) as i32;
        }
        let args = StripArgs {
            count: table.len() as i32,
            units,
            rows: rows as i32,
            ..self.args
        };
        script.launch(part, &self.kernel, grid, &table, args);
    }
}
