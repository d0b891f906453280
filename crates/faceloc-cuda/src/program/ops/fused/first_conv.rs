//! Computes a 3×3 first layer straight from the 8-bit pixels, so that no first map is stored.

use faceloc_gpu::{Part, round_filters};
use faceloc_tensor::{Conv, Op};
use half::f16;

use crate::kernels::Kernel;
use crate::kernels::args::{GeneralArgs, Operands};
use crate::kernels::catalog::{self, Block};
use crate::kernels::constants::{CONV_F16_THREADS, FIRST_CONV_SIDE};
use crate::memory::Weights;
use crate::program::maps::MapLayout;
use crate::program::ops::general::{WARP_OUTPUTS, column_of, load_epilogue, window_args};
use crate::program::ops::operation::{Operation, Work, entry_for_each_image};
use crate::program::ops::site::{Match, Site};
use crate::program::script::Script;

/// The halves that a pixel has in shared memory.
const STAGED_DEPTH: usize = 4;

/// The halves that one product takes for each output: those of four pixels.
const PRODUCT_DEPTH: usize = 4 * STAGED_DEPTH;

struct FirstConv {
    kernel: Kernel<GeneralArgs, Operands>,
    args: GeneralArgs,
    _weights: [Weights; 2],
}

pub fn entry<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Conv(conv), ..] = site.ops[..] else {
        return None;
    };
    let is_3x3 = matches!(conv.square(), Some((3, 1 | 2, _)));
    if *site.input_layout() != MapLayout::Bytes || !is_3x3 || site.is_result(1) {
        return None;
    }
    let writes = site.pixels(site.output(1));
    let outputs = conv.outputs().next_multiple_of(WARP_OUTPUTS);
    let mut args = GeneralArgs {
        output_blocks: (outputs / WARP_OUTPUTS) as i32,
        mean: site.graph.input.mean,
        scale: site.graph.input.scale,
        ..window_args(conv.rows, conv.columns)
    };
    let reads = vec![MapLayout::Bytes];
    Some(Match::new(1, reads, writes, move |module| {
        let weights = Weights::new(module.context(), &pack(conv))?;
        args.weights = weights.address();
        let biases = conv.padded_bias(outputs);
        let epilogue = load_epilogue(module, biases, &conv.activation, &mut args)?;
        let stride = conv.rows.stride;
        let input_side = (FIRST_CONV_SIDE - 1) * stride + 3;
        let staged_bytes = input_side.pow(2) * STAGED_DEPTH * size_of::<f16>();
        let block = Block::of(CONV_F16_THREADS).sharing(staged_bytes);
        Ok(FirstConv {
            kernel: catalog::on_pixels(module, &format!("first_conv_s{stride}_f16"), block)?,
            args,
            _weights: [weights, epilogue],
        })
    }))
}

/// The weights as `kernels/fused/first_conv.cuh` reads them.
fn pack(conv: &Conv) -> Vec<f16> {
    let outputs = conv.outputs().next_multiple_of(WARP_OUTPUTS);
    let mut packed = vec![f16::ZERO; outputs * 3 * PRODUCT_DEPTH];
    for ((at, output), &weight) in round_filters(conv.weights.view()).indexed_iter() {
        let input = at / 9;
        let row = at / 3 % 3;
        let column = at % 3;
        let product = output / WARP_OUTPUTS * 3 + row;
        let line = product * WARP_OUTPUTS + column_of(output % WARP_OUTPUTS);
        packed[line * PRODUCT_DEPTH + column * STAGED_DEPTH + input] = weight;
    }
    packed
}

impl Operation for FirstConv {
    fn append(&self, script: &mut Script<'_>, part: Part, work: &[Work<'_>]) {
        let table = entry_for_each_image(work, |item, index| Operands {
            input: item.images[index],
            output: item.output.view(index),
            count: 1,
            ..Operands::default()
        });
        let squares = |item: &Work<'_>| {
            item.output.size.padded(FIRST_CONV_SIDE).area() / FIRST_CONV_SIDE.pow(2)
        };
        let grid = [work.iter().map(squares).max().unwrap_or(0), table.len()];
        script.launch(part, &self.kernel, grid, &table, self.args);
    }
}
