//! The kernels of a dense convolution, and the sites that each of them suits.

mod batch_direct;
mod batch_winograd;
mod by_lines;
mod direct;
mod filters;
mod fixed_step;
mod line_input;
mod matrices;
mod narrow;
mod points;
mod row_winograd;
mod stem;
mod transform;

pub use batch_direct::kernel as direct_on_batch;
use batch_winograd::BatchWinograd;
pub use by_lines::{ByLines, LineProduct};
pub use direct::Direct;
use faceloc_tensor::{Conv, Op, Size};
pub use line_input::LineInput;
use narrow::Narrow;
use row_winograd::RowWinograd;
use stem::Stem;

use super::epilogue::Epilogue;
use super::interface::{Chosen, Kernel, RowKernel};
use super::precision::{InBf16, InF32, Product};
use super::site::{Site, Usage};
use crate::bf16::Dot;
use crate::rows::RowLayout;
use crate::simd::Simd;

/// The transformed weights of a layer with this many filters come from memory for each batch.
const UNCACHED_FILTERS: usize = 128 * 256;

/// With this many filters, the weights for the largest tiles crowd the tiles themselves out of the
/// second-level cache, which makes each product about a third slower.
const CROWDING_FILTERS: usize = 64 * 64;

/// The kernel that computes any dense convolution.
pub fn general<S: Simd>(simd: S, conv: &Conv, site: &Site<'_>) -> Kernel {
    if site.is_batch() {
        return direct_on_batch(simd, LineInput::of(conv), conv, &conv.activation);
    }
    Kernel::window(Direct::new(simd, conv), conv.rows, conv.columns)
}

/// Suits a 5×5 layer at stride 2 that reads a pyramid's canvas.
pub fn on_planes<S: Simd>(simd: S, site: &Site<'_>) -> Option<Chosen> {
    let conv = first_conv(site)?;
    let suits = site.input == RowLayout::Planar && matches!(conv.square(), Some((5, 2, _)));
    suits.then(|| on_rows(Stem::new(simd, conv), conv))
}

/// Suits a layer that makes a few scores. Its output is not padded to whole vectors, which the next
/// layer needs unless there is a single channel. So only the last layer may have more.
pub fn for_few_scores<S: Simd>(simd: S, site: &Site<'_>) -> Option<Chosen> {
    let conv = first_conv(site)?;
    let is_last = site.ops.len() == 1;
    let most_outputs = if is_last { narrow::MOST_OUTPUTS } else { 1 };
    let suits = site.usage == Usage::Scores
        && site.has_whole_vectors::<S>()
        && conv.columns.stride == 1
        && conv.outputs() <= most_outputs;
    suits.then(|| on_rows(Narrow::new(simd, conv), conv))
}

/// Whether one of the kernels for Winograd's method takes the first layer of a site.
pub fn suits_winograd<S: Simd>(site: &Site<'_>) -> bool {
    let Some(shape) = first_conv(site).and_then(Conv::square) else {
        return false;
    };
    let has_kernel = match site.usage {
        Usage::Trunk | Usage::Scores => matches!(shape, (5, 1 | 2, _) | (3, 1, _)),
        Usage::Batch { output, .. } => matches!(shape, (3 | 4, 1, _)) && output.area() > 1,
        Usage::Details => false,
    };
    has_kernel && site.has_whole_vectors::<S>()
}

/// Suits 3×3 and 5×5 layers on large maps.
pub fn winograd_on_rows<S: Simd>(simd: S, site: &Site<'_>) -> Option<Chosen> {
    let conv = first_conv(site)?;
    if site.is_batch() || !suits_winograd::<S>(site) {
        return None;
    }
    Some(match conv.square()? {
        (5, 1, _) => on_rows(RowWinograd::<S, 4, 1>::new(simd, conv), conv),
        (5, 2, _) => on_rows(RowWinograd::<S, 6, 2>::new(simd, conv), conv),
        _ => on_rows(RowWinograd::<S, 6, 1>::new(simd, conv), conv),
    })
}

/// Suits 3×3 and 4×4 layers at stride 1 on chips, and takes in the sum that follows such a layer.
pub fn winograd_on_batch<S: Simd>(simd: S, site: &Site<'_>) -> Option<Chosen> {
    let conv = first_conv(site)?;
    let Usage::Batch { output, .. } = site.usage else {
        return None;
    };
    if !suits_winograd::<S>(site) {
        return None;
    }
    let product = InF32(simd);
    Some(match (conv.rows.kernel, best_3x3_tile(conv, output)) {
        (3, 2) => in_tiles::<S, _, 4, 2>(product, conv, site),
        (3, 3) => in_tiles::<S, _, 5, 3>(product, conv, site),
        (3, 4) => in_tiles::<S, _, 6, 4>(product, conv, site),
        (3, _) => in_tiles::<S, _, 8, 6>(product, conv, site),
        _ => in_tiles::<S, _, 8, 5>(product, conv, site),
    })
}

/// Works like [`winograd_on_batch`] in bf16, for 3×3 layers in the smallest tiles.
pub fn small_winograd_on_batch<S: Simd>(dot: impl Dot<S>, site: &Site<'_>) -> Option<Chosen> {
    let conv = first_conv(site)?;
    let suits = site.is_batch() && suits_winograd::<S>(site) && conv.rows.kernel == 3;
    suits.then(|| in_tiles::<S, _, 4, 2>(InBf16(dot), conv, site))
}

fn in_tiles<S: Simd, P: Product<S>, const N: usize, const M: usize>(
    product: P,
    conv: &Conv,
    site: &Site<'_>,
) -> Chosen {
    let (activation, ops) = site.ending_with_sum(conv, 1);
    let channels = conv.outputs().next_multiple_of(S::LANES);
    let epilogue = Epilogue::with_activation(conv, &activation, channels);
    let kernel = BatchWinograd::<S, P, N, M>::new(product, conv, epilogue);
    Kernel::Batch(Box::new(kernel)).for_ops(ops)
}

/// The side of the tiles in which a 3×3 layer costs least for one chip. Larger tiles save more
/// products. But they waste more along the edge of a small map, and have larger weights to read.
fn best_3x3_tile(conv: &Conv, output: Size) -> usize {
    let filters = conv.inputs() * conv.outputs();
    // Reading the weights costs as much as multiplying them by this many tiles.
    let reading = if filters >= UNCACHED_FILTERS { 6 } else { 2 };
    let cost = |&side: &usize| {
        let tiles = output.width.div_ceil(side) * output.height.div_ceil(side);
        let products = (side + 2).pow(2) * (tiles + reading);
        if side == 6 && filters >= CROWDING_FILTERS {
            return products + products / 3;
        }
        products
    };
    [2, 3, 4, 6]
        .into_iter()
        .min_by_key(cost)
        .expect("there are four")
}

/// Suits any layer on chips that is followed by a sum.
pub fn with_sum_on_batch<S: Simd>(simd: S, site: &Site<'_>) -> Option<Chosen> {
    let conv = first_conv(site)?;
    let (activation, ops @ 2) = site.ending_with_sum(conv, 1) else {
        return None;
    };
    Some(direct_on_batch(simd, LineInput::of(conv), conv, &activation).for_ops(ops))
}

/// Suits the 1×1 layers and the first layer of a separable network on large maps.
pub fn pointwise_or_first_layer<S: Simd>(simd: S, site: &Site<'_>) -> Option<Chosen> {
    let conv = first_conv(site)?;
    let RowLayout::Interleaved(step) = site.input else {
        return None;
    };
    if site.is_batch() {
        return None;
    }
    Some(fixed_step::kernel(simd, conv, step)?.for_ops(1))
}

fn first_conv<'a>(site: &Site<'a>) -> Option<&'a Conv> {
    let Op::Conv(conv) = site.ops[0] else {
        return None;
    };
    Some(conv)
}

fn on_rows(kernel: impl RowKernel + 'static, conv: &Conv) -> Chosen {
    Kernel::window(kernel, conv.rows, conv.columns).for_ops(1)
}
