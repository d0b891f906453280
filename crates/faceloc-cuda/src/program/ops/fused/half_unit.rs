//! Computes a unit in f16, with no map stored between its layers. The unit may have a pool after
//! it, and then also YuNet's first layer before it, or it may be a head.

use std::sync::Arc;

use faceloc_gpu::Part;
use faceloc_tensor::{Input, Op};

use super::half_unit_layers::{Ending, Layers};
use crate::driver::Module;
use crate::kernels::args::{HalfUnitArgs, UnitMaps};
use crate::kernels::constants::{CHUNK, HALF_UNIT_THREADS, HALF_UNIT_WIDTH};
use crate::kernels::{Kernel, WARP, catalog};
use crate::memory::Weights;
use crate::problem::Result;
use crate::program::maps::MapLayout;
use crate::program::ops::operation::{Operation, Work, entry_for_each_image};
use crate::program::ops::site::{Match, Site};
use crate::program::script::Script;

/// The kernels are compiled for inputs of these numbers of chunks, and the head for the last.
const INPUT_CHUNKS: [usize; 3] = [1, 2, 4];
const HEAD_CHUNKS: usize = 4;

/// A task takes the most of these rows that still leaves [`LEAST_WARPS`] in the launch. Tall tasks
/// waste less, because each computes two rows more than it gives.
const TASK_ROWS: [usize; 5] = [32, 16, 8, 4, SHORTEST_TASK];
const SHORTEST_TASK: usize = 2;
const LEAST_WARPS: usize = 1500;

struct HalfUnit {
    kernel: Kernel<HalfUnitArgs, UnitMaps>,
    args: HalfUnitArgs,
    has_stem: bool,
    _weights: Weights,
}

pub fn entry<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let mut layers = unit_at(&site.ops)?;
    if site.input_extent().is_narrower_than(HALF_UNIT_WIDTH) {
        return None;
    }
    if site.is_result(2) {
        // Without a kernel that keeps the scores in f32, the general kernels are the better choice.
        let has_kernel =
            layers.input_chunks() == HEAD_CHUNKS && layers.pointwise.outputs() <= CHUNK;
        if !has_kernel {
            return None;
        }
        layers.ending = Ending::Head;
    }
    if !layers.has_usual_activation() {
        return None;
    }
    Some(offer(
        layers,
        site,
        MapLayout::pairs(layers.pointwise.inputs(), false),
    ))
}

/// Takes a first layer of YuNet's shape together with the pooled unit after it.
pub fn with_stem<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Conv(stem), ref rest @ ..] = site.ops[..] else {
        return None;
    };
    let unit = unit_at(rest)?;
    // Beyond the image, the kernel puts the means in the place of bytes.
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
        && unit.ending == Ending::Pooled
        && unit.has_usual_activation();
    if !fits {
        return None;
    }
    let stem = Some(stem);
    Some(offer(Layers { stem, ..unit }, site, MapLayout::Bytes))
}

/// The unit that these operations start with, if a kernel takes its number of inputs.
fn unit_at<'a>(ops: &[&'a Op]) -> Option<Layers<'a>> {
    Layers::at(ops).filter(|layers| INPUT_CHUNKS.contains(&layers.input_chunks()))
}

fn offer<'a>(layers: Layers<'a>, site: &Site<'a>, reads: MapLayout) -> Match<'a> {
    let writes = match layers.ending {
        Ending::Stored | Ending::Pooled => MapLayout::pairs(layers.pointwise.outputs(), false),
        Ending::Head => MapLayout::Planes { depth: CHUNK },
    };
    let input = site.graph.input;
    Match::new(layers.count(), vec![reads], writes, move |module| {
        HalfUnit::new(module, layers, input)
    })
}

/// The end of the kernel's name.
fn shape(layers: Layers<'_>) -> String {
    let sink = layers.ending.name();
    match layers.stem {
        Some(_) => format!("stem_{sink}"),
        None => format!("c{}_{sink}", layers.input_chunks()),
    }
}

impl HalfUnit {
    fn new(module: &Arc<Module>, layers: Layers<'_>, input: Input) -> Result<Self> {
        let chunks = layers.output_chunks();
        let packed = layers.pack(input);
        let weights = Weights::new(module.context(), &packed)?;
        let [red, green, blue] = input.mean.map(|mean| mean as u8);
        Ok(Self {
            kernel: catalog::half_unit(module, &shape(layers))?,
            args: HalfUnitArgs {
                weights: weights.address(),
                chunks: chunks as i32,
                words: (packed.len() / chunks / WARP) as i32,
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
            maps: maps.of_unit(),
            image_width: image.width,
            image_height: image.height,
        }
    }
}

impl Operation for HalfUnit {
    fn takes_any_rows(&self) -> bool {
        true
    }

    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]) {
        let mut table = entry_for_each_image(work, |item, index| self.table_entry(item, index));
        let tasks_of = |entry: &UnitMaps, rows: usize| {
            entry.maps.strips as usize * entry.maps.rows().div_ceil(rows)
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
