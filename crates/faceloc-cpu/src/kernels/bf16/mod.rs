//! The kernels that multiply in bf16, and the sites where they are faster than those in f32.

mod dot;
mod ending;
mod filters;
mod narrowing;
mod on_batch;
mod on_rows;
mod patches;
mod scale;
mod task;
mod tiles;

use dot::ByDots;
use faceloc_tensor::{Conv, Op};
use filters::Multiplier;
use on_batch::OnBatch;
use on_rows::{OnRows, Words};
use scale::Scale;
use tiles::ByTiles;

use super::conv::{self, ByLines, LineInput};
use super::depthwise;
use super::interface::{Chosen, Kernel};
use super::precision::InBf16;
use super::site::{Site, Usage};
use crate::bf16::{Dot, Tiles};
use crate::rows::RowLayout;
use crate::simd::Simd;

/// In a sum of fewer terms than these, rounding errors do not average out. YuNet's three layers of
/// 16 inputs would cause three quarters of its error.
const LEAST_TERMS: usize = 24;

/// The dot product only doubles the rate of f32, and Winograd's method gains more than that. Of its
/// forms, only the smallest tiles bear the rounding to bf16.
pub fn with_dots<S: Simd>(dot: impl Dot<S>, site: &Site<'_>) -> Option<Chosen> {
    if let Some(chosen) = conv::small_winograd_on_batch(dot, site) {
        return Some(chosen);
    }
    if conv::suits_winograd::<S>(site) || site.input == RowLayout::Planar {
        return None;
    }
    direct(ByDots(dot), site)
}

/// AMX is so much faster than f32 that it multiplies every layer out.
pub fn with_tiles<S: Simd>(tiles: impl Tiles<S>, site: &Site<'_>) -> Option<Chosen> {
    if let [Op::Depthwise(scale), Op::Conv(_), ..] = site.ops
        && scale.square() == Some((1, 1, 0))
        && site.has_whole_vectors::<S>()
    {
        return Some(Scale::kernel(tiles, scale).for_ops(1).able_to_give_words());
    }
    direct(ByTiles(tiles), site)
}

fn direct<S: Simd, M: Multiplier<S>>(multiplier: M, site: &Site<'_>) -> Option<Chosen> {
    // A head's own layers stay in f32. Their errors would go straight into its scores.
    if matches!(site.usage, Usage::Scores | Usage::Details) {
        return None;
    }
    let chosen = match site.ops[0] {
        Op::Conv(conv) => dense(multiplier, site, conv),
        _ => separable(multiplier, site),
    };
    chosen.map(Chosen::able_to_give_words)
}

fn dense<S: Simd, M: Multiplier<S>>(multiplier: M, site: &Site<'_>, conv: &Conv) -> Option<Chosen> {
    let (words, step) = match site.input {
        RowLayout::Planar => (Words::OfPlanes, 3),
        RowLayout::Interleaved(step) if site.may_get_words => (Words::Given, step),
        RowLayout::Interleaved(step) => (Words::OfPixels, step),
    };
    let has_whole_words = (conv.columns.stride * step).is_multiple_of(2);
    if !has_whole_words || !is_worth_it::<S, M>(conv) {
        return None;
    }
    let chosen = if site.is_batch() {
        on_batch(multiplier, site, conv, LineInput::of(conv), step)
    } else {
        OnRows::kernel(multiplier, conv, words, step).for_ops(1)
    };
    Some(Chosen {
        reads_words: site.may_get_words,
        ..chosen
    })
}

/// Suits a depthwise layer with the 1×1 layer after it.
fn separable<S: Simd, M: Multiplier<S>>(multiplier: M, site: &Site<'_>) -> Option<Chosen> {
    let product = InBf16(multiplier.dot());
    let (before, pointwise) = depthwise::before_pointwise(product, site, is_worth_it::<S, M>)?;
    let step = 2 * before.layer.kernel.channels();
    if site.is_batch() {
        let input = LineInput::after(before);
        return Some(on_batch(multiplier, site, pointwise, input, step));
    }
    let words = Words::OfLayer(before.layer);
    Some(OnRows::kernel(multiplier, pointwise, words, step).for_ops(before.ops + 1))
}

fn is_worth_it<S: Simd, M: Multiplier<S>>(conv: &Conv) -> bool {
    let weights = conv.weights.len();
    weights >= M::LEAST_WEIGHTS && weights >= LEAST_TERMS * conv.outputs()
}

fn on_batch<S: Simd, M: Multiplier<S>>(
    multiplier: M,
    site: &Site<'_>,
    conv: &Conv,
    input: LineInput,
    pixel_step: usize,
) -> Chosen {
    let (activation, ops) = site.ending_with_sum(conv, input.ops());
    // An encoder's last layer has few outputs and many weights. Narrow blocks let more threads
    // share the reading of those.
    let is_one_pixel = matches!(site.usage, Usage::Batch { output, .. } if output.area() == 1);
    let most_vectors = if is_one_pixel {
        M::MOST_VECTORS / 2
    } else {
        M::MOST_VECTORS
    };
    let product = OnBatch::new(multiplier, conv, &activation, pixel_step, most_vectors);
    Kernel::Batch(Box::new(ByLines::new(input, product))).for_ops(ops)
}
