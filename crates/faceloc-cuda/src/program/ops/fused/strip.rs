//! Computes the large square layers of dlib's MMOD on the tensor cores. Each warp walks down a
//! strip of the map, as `kernels/fused/strip.cuh` explains.

use std::sync::Arc;

use faceloc_gpu::Part;
use faceloc_tensor::{Conv, Op};
use half::f16;

use super::strip_shapes::{STEM, Shape};
use super::strip_weights::{pack, pack_first};
use crate::driver::Module;
use crate::kernels::args::{ConvArgs, LayerMaps};
use crate::kernels::catalog::{self, Block};
use crate::kernels::constants::{CHUNK, STEM_ROW, VECTOR_BYTES};
use crate::kernels::{Element, Kernel, WARP};
use crate::memory::Weights;
use crate::problem::Result;
use crate::program::maps::{MapLayout, Stack};
use crate::program::ops::operation::{Operation, Work, entry_for_each_image};
use crate::program::ops::site::{Match, Site};
use crate::program::script::Script;

/// A warp of the stem passes this many canvas rows around in shared memory.
const STEM_STAGED_ROWS: usize = 4;

/// This many warps always work together, as `wgmma` needs it.
const WARP_GROUP: usize = 4;

/// The height of a task is sought among the best ones for this many numbers of waves.
const WAVES_TRIED: usize = 6;

struct StripConv {
    kernel: Kernel<ConvArgs, LayerMaps>,
    shape: Shape,
    args: ConvArgs,
    output_blocks: usize,
    multiprocessors: usize,
    _weights: [Weights; 2],
}

/// Takes two halving layers on a canvas together, so that the map between them is never stored.
pub fn stem<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Conv(first), Op::Conv(second), ..] = site.ops[..] else {
        return None;
    };
    let fits = |conv: &Conv, most_outputs: usize| {
        has_window(conv, STEM) && conv.outputs() <= most_outputs && conv.has_relu()
    };
    let canvas = MapLayout::Canvas(Element::F16);
    if *site.input_layout() != canvas || !fits(first, CHUNK) || !fits(second, STEM.outputs) {
        return None;
    }
    let writes = MapLayout::pairs(STEM.outputs, true);
    Some(Match::new(2, vec![canvas], writes, move |module| {
        let weights = [pack(second, STEM), pack_first(first)].concat();
        let bias = [second.padded_bias(STEM.outputs), first.padded_bias(CHUNK)].concat();
        let staged_bytes = STEM.threads / WARP * STEM_STAGED_ROWS * STEM_ROW * VECTOR_BYTES;
        let shared_memory = size_of_val(&weights[..]) + size_of_val(&bias[..]) + staged_bytes;
        let block = Block::of(STEM.threads).sharing(shared_memory);
        let kernel = catalog::strip(module, "strip_stem_f16", block)?;
        StripConv::new(module, kernel, STEM, second, &weights, &bias)
    }))
}

/// Takes one layer of a compiled shape. Of several that fit, it picks the one that pads least.
pub fn layer<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Conv(conv), ..] = site.ops[..] else {
        return None;
    };
    // A strip kernel before this one may have stored more chunks than the channels need.
    let reads = match site.input_layout() {
        stored @ MapLayout::Pairs {
            is_zero_padded: true,
            ..
        } => stored.clone(),
        _ => MapLayout::pairs(conv.inputs(), true),
    };
    let fits = |shape: &Shape| {
        has_window(conv, *shape)
            && shape.chunks * CHUNK == reads.depth()
            && shape.writes_scores() == site.is_result(1)
            && (conv.has_relu() || (shape.writes_scores() && conv.is_linear()))
            && (shape.outputs > 1 || conv.outputs() == 1)
            && !site.input_extent().is_narrower_than(shape.strip_width)
    };
    let padded_outputs = |shape: &Shape| conv.outputs().next_multiple_of(shape.outputs);
    let shapes = Shape::all(site.target.tier, site.target.compute);
    let shape = shapes.filter(fits).min_by_key(padded_outputs)?;
    let depth = padded_outputs(&shape);
    let writes = if shape.writes_scores() {
        MapLayout::Planes {
            depth: conv.outputs(),
        }
    } else {
        MapLayout::pairs(depth, true)
    };
    Some(Match::new(1, vec![reads], writes, move |module| {
        let block = Block::of(shape.threads).sharing(shape.shared_memory());
        let kernel = catalog::strip(module, &shape.name(), block)?;
        StripConv::new(
            module,
            kernel,
            shape,
            conv,
            &pack(conv, shape),
            &conv.padded_bias(depth),
        )
    }))
}

fn has_window(conv: &Conv, shape: Shape) -> bool {
    conv.rows == shape.axis && conv.columns == shape.axis
}

impl StripConv {
    /// `last` is the last layer that the kernel computes.
    fn new(
        module: &Arc<Module>,
        kernel: Kernel<ConvArgs, LayerMaps>,
        shape: Shape,
        last: &Conv,
        weights: &[f16],
        bias: &[f32],
    ) -> Result<Self> {
        let weights = Weights::new(module.context(), weights)?;
        let bias = Weights::new(module.context(), bias)?;
        Ok(Self {
            kernel,
            shape,
            args: ConvArgs {
                weights: weights.address(),
                bias: bias.address(),
                floor: last.activation.floor(),
                ..ConvArgs::default()
            },
            output_blocks: last.outputs().div_ceil(shape.outputs),
            multiprocessors: module.context().multiprocessors,
            _weights: [weights, bias],
        })
    }
}

impl Operation for StripConv {
    fn takes_any_rows(&self) -> bool {
        true
    }

    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]) {
        let mut table = entry_for_each_image(work, |item, index| LayerMaps {
            input_plane: plane(item.input),
            plane: plane(item.output),
            strips: item.output.size.width.div_ceil(self.shape.strip_width) as i32,
            ..item.layer_maps(index)
        });
        // One block fills a multiprocessor's registers, so the grid is no larger than the card.
        let blocks = (self.multiprocessors / self.output_blocks).max(1);
        let lead = self.shape.axis.kernel.div_ceil(self.shape.axis.stride);
        let rows = rows_in_a_task(&table, blocks * self.shape.threads / WARP, lead);
        let mut tasks = 0;
        for maps in &mut table {
            maps.first_task = tasks as i32;
            tasks += tasks_of(maps, rows);
        }
        let args = ConvArgs {
            count: table.len() as i32,
            tasks: tasks as i32,
            rows: rows as i32,
            outputs: work[0].output.layout.depth() as i32,
            ..self.args
        };
        let grid = [blocks.min(tasks.div_ceil(WARP_GROUP)), self.output_blocks];
        script.launch(part, &self.kernel, grid, &table, args);
    }
}

/// The length of a row as these kernels count it. That is the vectors in a row of a canvas or in
/// one chunk of a row of pairs, or the floats in one channel of a row of scores.
fn plane(stack: Stack<'_>) -> i32 {
    let steps = stack.layout.steps(stack.room);
    let halves_in_vector = VECTOR_BYTES / size_of::<f16>();
    let length = match stack.layout {
        MapLayout::Canvas(_) => steps.row / halves_in_vector,
        MapLayout::Pairs { .. } => steps.channel / halves_in_vector,
        _ => steps.channel,
    };
    length as i32
}

fn tasks_of(maps: &LayerMaps, rows: usize) -> usize {
    maps.strips as usize * maps.rows().div_ceil(rows)
}

/// The height of a warp's task that ends the launch soonest. Tall tasks waste less on the `lead`
/// steps before their first row, and short ones are shared out more evenly. In a *wave*, each of
/// the `warps` does one task.
fn rows_in_a_task(table: &[LayerMaps], warps: usize, lead: usize) -> usize {
    let tasks = |rows: usize| -> usize { table.iter().map(|maps| tasks_of(maps, rows)).sum() };
    let tallest = table.iter().map(LayerMaps::rows).max().unwrap_or(1);
    let shortest_for = |waves: usize| {
        let mut low = (tasks(1) / (waves * warps)).clamp(1, tallest);
        let mut high = tallest;
        while low < high {
            let middle = low.midpoint(high);
            if tasks(middle) <= waves * warps {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        low
    };
    let fewest_waves = tasks(tallest).div_ceil(warps);
    let heights = (fewest_waves..fewest_waves + WAVES_TRIED).map(shortest_for);
    let steps = |&rows: &usize| tasks(rows).div_ceil(warps) * (rows + lead);
    heights.min_by_key(steps).unwrap_or(1)
}
