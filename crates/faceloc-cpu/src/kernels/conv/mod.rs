//! The kernels of a dense convolution, and the sites that each of them suits.

mod batch_direct;
mod batch_winograd;
mod direct;
mod filters;
mod fixed_step;
mod matrices;
mod narrow;
mod points;
mod row_winograd;
mod stem;
mod transform;

pub use batch_direct::BatchDirect;
use batch_winograd::BatchWinograd;
pub use direct::Direct;
use faceloc_tensor::{Conv, Op, Size};
use narrow::Narrow;
use row_winograd::RowWinograd;
use stem::Stem;

use super::epilogue::Epilogue;
use super::interface::{BatchKernel, Chosen, Kernel, RowKernel};
use super::site::{Site, Usage};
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
        return Kernel::Batch(Box::new(BatchDirect::new(simd, conv, &conv.activation)));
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

/// Suits 3×3 and 5×5 layers on large maps.
pub fn winograd_on_rows<S: Simd>(simd: S, site: &Site<'_>) -> Option<Chosen> {
    let conv = first_conv(site)?;
    if !matches!(site.usage, Usage::Trunk | Usage::Scores) || !site.has_whole_vectors::<S>() {
        return None;
    }
    match conv.square()? {
        (5, 1, _) => Some(on_rows(RowWinograd::<S, 4, 1>::new(simd, conv), conv)),
        (5, 2, _) => Some(on_rows(RowWinograd::<S, 6, 2>::new(simd, conv), conv)),
        (3, 1, _) => Some(on_rows(RowWinograd::<S, 6, 1>::new(simd, conv), conv)),
        _ => None,
    }
}

/// Suits 3×3 and 4×4 layers at stride 1 on chips, and takes in the sum that follows such a layer.
pub fn winograd_on_batch<S: Simd>(simd: S, site: &Site<'_>) -> Option<Chosen> {
    let conv = first_conv(site)?;
    let Usage::Batch { output, .. } = site.usage else {
        return None;
    };
    let (taps, 1, _) = conv.square()? else {
        return None;
    };
    if output.area() == 1 || !site.has_whole_vectors::<S>() {
        return None;
    }
    let (activation, ops) = site.ending_with_sum(conv, 1);
    let channels = conv.outputs().next_multiple_of(S::LANES);
    let epilogue = Epilogue::with_activation(conv, &activation, channels);
    let kernel: Box<dyn BatchKernel> = match (taps, best_3x3_tile(conv, output)) {
        (3, 2) => Box::new(BatchWinograd::<S, 4, 2>::new(simd, conv, epilogue)),
        (3, 3) => Box::new(BatchWinograd::<S, 5, 3>::new(simd, conv, epilogue)),
        (3, 4) => Box::new(BatchWinograd::<S, 6, 4>::new(simd, conv, epilogue)),
        (3, _) => Box::new(BatchWinograd::<S, 8, 6>::new(simd, conv, epilogue)),
        (4, _) => Box::new(BatchWinograd::<S, 8, 5>::new(simd, conv, epilogue)),
        _ => return None,
    };
    Some(Kernel::Batch(kernel).for_ops(ops))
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
    Some(Kernel::Batch(Box::new(BatchDirect::new(simd, conv, &activation))).for_ops(ops))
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
