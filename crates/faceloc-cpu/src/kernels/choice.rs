//! The one chooser: which kernel computes the ops at a place in a graph.
// A new op has to be a compile error here.
#![warn(clippy::wildcard_enum_match_arm)]

use faceloc_tensor::{KernelChoice, Op};

use super::interface::{Chosen, Kernel, WindowLayer};
use super::site::{Site, Usage};
use super::{conv, depthwise, pool, sum, upsample};
use crate::rows::RowLayout;
use crate::simd::Simd;

/// Packs a kernel for a site, if the kernel suits it.
type Rule<S> = fn(S, &Site<'_>) -> Option<Chosen>;

/// The kernels that are fused, or tuned for one shape, in the order in which they are tried.
fn fast_kernels<S: Simd>() -> [Rule<S>; 9] {
    [
        conv::on_planes,
        conv::for_few_scores,
        conv::winograd_on_rows,
        conv::winograd_on_batch,
        conv::with_sum_on_batch,
        conv::pointwise_or_first_layer,
        depthwise::with_pointwise_on_batch,
        depthwise::three_by_three,
        sum::with_doubling,
    ]
}

/// Packs a kernel in bf16 for a site, if there is one that is faster than in f32.
pub type Bf16Rule<'a> = &'a dyn Fn(&Site<'_>) -> Option<Chosen>;

/// The kernels that may be chosen from.
#[derive(Clone, Copy)]
pub struct Chooser<'a> {
    pub kernels: KernelChoice,
    /// A tier in bf16 tries this first.
    pub bf16: Option<Bf16Rule<'a>>,
}

/// The kernel for the first op of a site, and for as many of the next as it fuses.
pub fn choose<S: Simd>(simd: S, site: &Site<'_>, chooser: Chooser<'_>) -> Chosen {
    if let Some(chosen) = chooser.bf16.and_then(|rule| rule(site)) {
        return chosen;
    }
    if chooser.kernels == KernelChoice::Fastest
        && let Some(chosen) = fast_kernels().iter().find_map(|rule| rule(simd, site))
    {
        return chosen;
    }
    let kernel = match site.ops[0] {
        Op::Conv(conv) => conv::general(simd, conv, site),
        Op::Depthwise(conv) => depthwise::general(simd, conv, site),
        Op::Paired(conv) => depthwise::paired(simd, conv),
        Op::MaxPool(pool) => pool::largest(simd, *pool, site),
        Op::AvgPool(pool) => pool::mean(simd, *pool, site),
        Op::Upsample => upsample::general(),
        Op::Add { relu } => sum::general(simd, *relu),
    };
    kernel.for_ops(1)
}

/// The kernels for convolutions that follow each other on rows.
pub fn choose_windows<S: Simd>(
    simd: S,
    ops: &[&Op],
    mut input: RowLayout,
    usage: Usage,
    chooser: Chooser<'_>,
) -> Vec<WindowLayer> {
    let mut layers = Vec::new();
    let mut next = 0;
    while next < ops.len() {
        let site = Site {
            ops: &ops[next..],
            input,
            may_get_words: false,
            usage,
        };
        let chosen = choose(simd, &site, chooser);
        let Kernel::Window(layer) = chosen.kernel else {
            unreachable!("a convolution on rows slides a window");
        };
        input = RowLayout::Interleaved(layer.kernel.channels());
        layers.push(layer);
        next += chosen.ops;
    }
    layers
}
