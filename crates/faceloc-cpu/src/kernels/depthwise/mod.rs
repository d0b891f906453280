//! The kernels of a depthwise convolution, and the sites that each of them suits.

mod any_shape;
mod three_by_three;

use any_shape::AnyDepthwise;
use faceloc_tensor::{Axis, Conv, Op, Pool};
use three_by_three::Depthwise3x3;

use super::conv::{Direct, LineInput, direct_on_batch};
use super::interface::{Before, Chosen, Kernel, WindowLayer};
use super::precision::{InF32, Product};
use super::site::{Site, Usage};
use crate::simd::Simd;

/// The kernel that computes any depthwise convolution.
pub fn general<S: Simd>(simd: S, conv: &Conv, site: &Site<'_>) -> Kernel {
    if site.has_whole_vectors::<S>() {
        return Kernel::window(
            AnyDepthwise::<S, 1>::new(simd, conv),
            conv.rows,
            conv.columns,
        );
    }
    // Only a map of one channel comes here, and on that a depthwise layer is a dense one.
    Kernel::window(Direct::new(simd, conv), conv.rows, conv.columns)
}

/// The kernel that computes any convolution in pairs of channels.
pub fn paired<S: Simd>(simd: S, conv: &Conv) -> Kernel {
    Kernel::window(
        AnyDepthwise::<S, 2>::new(simd, conv),
        conv.rows,
        conv.columns,
    )
}

/// Suits a 3×3 layer on chips that is followed by a 1×1 layer, and takes in a sum after that.
pub fn with_pointwise_on_batch<S: Simd>(simd: S, site: &Site<'_>) -> Option<Chosen> {
    if !site.is_batch() {
        return None;
    }
    let (before, pointwise) = before_pointwise(InF32(simd), site, |_| true)?;
    let input = LineInput::after(before);
    let (activation, ops) = site.ending_with_sum(pointwise, input.ops());
    Some(direct_on_batch(simd, input, pointwise, &activation).for_ops(ops))
}

/// Suits a 3×3 layer, and takes in a 2×2 pool after it.
pub fn three_by_three<S: Simd>(simd: S, site: &Site<'_>) -> Option<Chosen> {
    let ops = ops_of_3x3::<S>(site)?;
    Some(Kernel::Window(layer_3x3(InF32(simd), site, ops)).for_ops(ops))
}

/// A 3×3 layer, if a 1×1 layer that is `wanted` follows it, and that layer. On rows there may be a
/// pool between the two. The first layer's results are the words that `product` multiplies.
pub fn before_pointwise<'a, S: Simd>(
    product: impl Product<S>,
    site: &Site<'a>,
    wanted: impl Fn(&Conv) -> bool,
) -> Option<(Before, &'a Conv)> {
    let ops = ops_of_3x3::<S>(site)?;
    let Op::Conv(pointwise) = site.ops.get(ops)? else {
        return None;
    };
    if pointwise.square() != Some((1, 1, 0)) || !wanted(pointwise) || (site.is_batch() && ops > 1) {
        return None;
    }
    let layer = layer_3x3(product, site, ops);
    Some((Before { layer, ops }, pointwise))
}

/// How many ops the kernel for 3×3 layers computes at a site, if it suits that.
fn ops_of_3x3<S: Simd>(site: &Site<'_>) -> Option<usize> {
    match site.ops {
        [Op::Paired(conv), ..] => (conv.square() == Some((3, 1, 1))).then_some(1),
        [Op::Depthwise(conv), rest @ ..] if site.has_whole_vectors::<S>() => {
            let (3, stride @ (1 | 2), 1) = conv.square()? else {
                return None;
            };
            // The pool comes before the activation, which a negative slope would not allow.
            let is_pooled = matches!(rest, [Op::MaxPool(Pool::HALVING), ..])
                && stride == 1
                && conv.activation.is_floor();
            Some(1 + usize::from(is_pooled))
        }
        _ => None,
    }
}

/// The kernel for so many `ops` as [`ops_of_3x3`] has found.
fn layer_3x3<S: Simd, P: Product<S>>(product: P, site: &Site<'_>, ops: usize) -> WindowLayer {
    let conv = site.ops[0].filters().expect("it is a convolution");
    let axis = conv.rows;
    if matches!(site.ops[0], Op::Paired(_)) {
        WindowLayer::new(
            Depthwise3x3::<S, P, 1, 1, false, 2>::new(product, conv),
            axis,
            axis,
        )
    } else if ops == 2 {
        // With its pool, the layer slides a window of 4 by 2.
        let axis = Axis::new(4, 2, 1);
        WindowLayer::new(
            Depthwise3x3::<S, P, 1, 2, true>::new(product, conv),
            axis,
            axis,
        )
    } else if axis.stride == 2 {
        WindowLayer::new(
            Depthwise3x3::<S, P, 2, 1, false>::new(product, conv),
            axis,
            axis,
        )
    } else if site.usage == Usage::Trunk {
        WindowLayer::new(
            Depthwise3x3::<S, P, 1, 2, false>::new(product, conv),
            axis,
            axis,
        )
    } else {
        WindowLayer::new(
            Depthwise3x3::<S, P, 1, 1, false>::new(product, conv),
            axis,
            axis,
        )
    }
}
