//! Computes a depthwise 3×3 layer in patches of pixels, alone or with the 1×1 layer after it. Those
//! two are a *separable pair*, of which SFace, MobileFaceNet and SCRFD are made.

use std::sync::Arc;

use faceloc_gpu::Part;
use faceloc_tensor::{Conv, Op};

use super::unit::MANY_REGISTERS;
use crate::driver::Module;
use crate::kernels::args::{GeneralArgs, Operands};
use crate::kernels::catalog::{self, Block};
use crate::kernels::constants::{CONV_F16_DEPTH, PATCH_HEIGHT, PATCH_THREADS, PATCH_WIDTH};
use crate::kernels::{Element, Kernel};
use crate::memory::Weights;
use crate::problem::Result;
use crate::program::ops::general::{WARP_OUTPUTS, load_epilogue, operands, pack_f16};
use crate::program::ops::operation::{Operation, Work};
use crate::program::ops::site::{Match, Site};
use crate::program::script::Script;

/// A thread filters this many channels.
const QUAD: usize = 4;

/// Each 32 pixels of a pair read all weights of its 1×1 layer. With more weights than these, that
/// costs more than storing the map between the two layers.
const MOST_WEIGHTS: usize = 96 << 10;

/// With more channels than these, two patches would not fit in shared memory.
const MOST_CHANNELS: usize = 512;

struct Patches {
    kernel: Kernel<GeneralArgs, Operands>,
    args: GeneralArgs,
    /// The quads of channels that a block filters, over all its patches.
    block_quads: usize,
    _weights: Vec<Weights>,
}

/// Takes a depthwise layer, or one in pairs of channels.
pub fn depthwise<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let (kind, conv) = match site.ops[..] {
        [Op::Paired(conv), ..] if conv.square() == Some((3, 1, 1)) => ("paired", conv),
        _ => ("depthwise", first_3x3(site)?),
    };
    if site.is_result(1) || site.target.compute < MANY_REGISTERS {
        return None;
    }
    let layout = site.pixels(site.output(1));
    let depth = layout.depth();
    let name = format!("{kind}_3x3_s{}_{}", conv.rows.stride, site.target.element);
    Some(Match::new(1, vec![layout.clone()], layout, move |module| {
        Patches::new(module, &name, Block::of(PATCH_THREADS), conv, depth)
    }))
}

/// Takes a separable pair, and the sum after it if there is one.
pub fn separable<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let depthwise = first_3x3(site)?;
    let [_, Op::Conv(pointwise), ..] = site.ops[..] else {
        return None;
    };
    let suits = pointwise.square() == Some((1, 1, 0))
        && pointwise.inputs() <= MOST_CHANNELS
        && pointwise.weights.len() <= MOST_WEIGHTS;
    if !suits {
        return None;
    }
    let reads = site.pixels(site.inputs[0].0);
    let depth = reads.depth();
    let ending = site.ending_with_sum(pointwise, 2);
    if site.is_result(ending.layers) {
        return None;
    }
    let writes = site.pixels(site.output(ending.layers));
    let activation = ending.activation.clone();
    Some(ending.offer(reads, writes, move |module| {
        let patches = block_patches(depth);
        let pixel_bytes = shared_depth(depth) * Element::F16.bytes() + size_of::<i32>();
        let shared_memory = patches * PATCH_WIDTH * PATCH_HEIGHT * pixel_bytes;
        let block = Block::of(PATCH_THREADS).sharing(shared_memory);
        let name = format!("separable_s{}_f16", depthwise.rows.stride);
        let mut loaded = Patches::new(module, &name, block, depthwise, depth)?;

        let outputs = pointwise.outputs().next_multiple_of(WARP_OUTPUTS);
        let packed = pack_f16(pointwise.weights.view(), depth, WARP_OUTPUTS);
        let weights = Weights::new(module.context(), &packed)?;
        loaded.block_quads = patches * depth / QUAD;
        loaded.args = GeneralArgs {
            weights: weights.address(),
            output_blocks: (outputs / WARP_OUTPUTS) as i32,
            block_patches: patches as i32,
            shared_depth: shared_depth(depth) as i32,
            ..loaded.args
        };
        let biases = pointwise.padded_bias(outputs);
        let epilogue = load_epilogue(module, biases, &activation, &mut loaded.args)?;
        loaded._weights.extend([weights, epilogue]);
        Ok(loaded)
    }))
}

fn first_3x3<'a>(site: &Site<'a>) -> Option<&'a Conv> {
    let [Op::Depthwise(conv), ..] = site.ops[..] else {
        return None;
    };
    matches!(conv.square(), Some((3, 1 | 2, 1))).then_some(conv)
}

/// As many patches as give each thread one quad. The number is even, since a warp multiplies the
/// pixels of two.
fn block_patches(depth: usize) -> usize {
    (PATCH_THREADS * QUAD / depth / 2).max(1) * 2
}

/// Eight lanes read one step of two pixels at once. Where the pixels are an odd number of steps
/// apart, those lie on different banks.
fn shared_depth(depth: usize) -> usize {
    if depth <= CONV_F16_DEPTH {
        return depth;
    }
    (depth.div_ceil(CONV_F16_DEPTH) | 1) * CONV_F16_DEPTH
}

/// The filters as `kernels/fused/depthwise_3x3.cuh` reads them. Every activation is a slope there.
fn pack_filters(conv: &Conv, depth: usize) -> Vec<f32> {
    let mut packed = Vec::new();
    for (row, column, input, channel) in ndarray::indices((3, 3, conv.inputs(), depth)) {
        packed.push(conv.weight(channel, input, row, column));
    }
    packed.extend(conv.padded_bias(depth));
    let one_slope = || vec![f32::from(conv.is_linear()); depth];
    let slopes = conv.activation.padded_slopes(depth);
    packed.extend(slopes.unwrap_or_else(one_slope));
    packed
}

impl Patches {
    /// Loads the depthwise layer, for an input with `depth` values in a pixel.
    fn new(
        module: &Arc<Module>,
        name: &str,
        block: Block,
        conv: &Conv,
        depth: usize,
    ) -> Result<Self> {
        let filters = Weights::new(module.context(), &pack_filters(conv, depth))?;
        Ok(Self {
            kernel: catalog::on_pixels(module, name, block)?,
            args: GeneralArgs {
                filters: filters.address(),
                input_depth: depth as i32,
                ..GeneralArgs::default()
            },
            block_quads: PATCH_THREADS,
            _weights: vec![filters],
        })
    }
}

impl Operation for Patches {
    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]) {
        let patches = |item: &Work<'_>| {
            let size = item.output.size;
            item.output.count
                * size.width.div_ceil(PATCH_WIDTH)
                * size.height.div_ceil(PATCH_HEIGHT)
        };
        let most_patches = work.iter().map(patches).max().unwrap_or(0);
        let quads = most_patches * self.args.input_depth as usize / QUAD;
        let table: Vec<Operands> = work.iter().map(operands).collect();
        let grid = [quads.div_ceil(self.block_quads), table.len()];
        script.launch(part, &self.kernel, grid, &table, self.args);
    }
}
