//! The kernels of a depthwise convolution, and the sites that each of them suits.

mod any_shape;
mod three_by_three;

use any_shape::AnyDepthwise;
use faceloc_tensor::{Axis, Conv, Op, Pool};
use three_by_three::Depthwise3x3;

use super::conv::{BatchDirect, Direct};
use super::interface::{Chosen, Kernel};
use super::site::{Site, Usage};
use crate::buffer::LINE;
use crate::simd::Simd;

/// For each lane, the other lane of its pair.
const PARTNERS: [u32; LINE] = [1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14];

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

/// Suits a 3×3 layer that is followed by a 2×2 pool.
pub fn with_pool<S: Simd>(simd: S, site: &Site<'_>) -> Option<Chosen> {
    let conv = first_3x3::<S>(site)?;
    let is_pooled = matches!(site.ops, [_, Op::MaxPool(Pool::HALVING), ..]);
    // The pool comes before the activation, which a negative slope would not allow.
    if !is_pooled || conv.rows.stride != 1 || !conv.activation.is_floor() {
        return None;
    }
    // Together the two slide a window of 4 by 2.
    let axis = Axis::new(4, 2, 1);
    let kernel = Depthwise3x3::<S, 1, 2, true>::new(simd, conv);
    Some(Kernel::window(kernel, axis, axis).for_ops(2))
}

/// Suits a 3×3 layer on chips that is followed by a 1×1 layer, and takes in a sum after that.
pub fn with_pointwise_on_batch<S: Simd>(simd: S, site: &Site<'_>) -> Option<Chosen> {
    let [_, Op::Conv(pointwise), ..] = site.ops else {
        return None;
    };
    if !site.is_batch() || pointwise.square() != Some((1, 1, 0)) {
        return None;
    }
    let first = three_by_three(simd, site).or_else(|| paired_3x3(simd, site))?;
    let Kernel::Window(depthwise) = first.kernel else {
        return None;
    };
    let (activation, ops) = site.ending_with_sum(pointwise, 2);
    let kernel = BatchDirect::new(simd, pointwise, &activation).after(depthwise);
    Some(Kernel::Batch(Box::new(kernel)).for_ops(ops))
}

/// Suits a 3×3 layer at a stride of 1 or 2.
pub fn three_by_three<S: Simd>(simd: S, site: &Site<'_>) -> Option<Chosen> {
    let conv = first_3x3::<S>(site)?;
    let kernel = if conv.rows.stride == 2 {
        let halving = Depthwise3x3::<S, 2, 1, false>::new(simd, conv);
        Kernel::window(halving, conv.rows, conv.columns)
    } else if site.usage == Usage::Trunk {
        let two_rows = Depthwise3x3::<S, 1, 2, false>::new(simd, conv);
        Kernel::window(two_rows, conv.rows, conv.columns)
    } else {
        let one_row = Depthwise3x3::<S, 1, 1, false>::new(simd, conv);
        Kernel::window(one_row, conv.rows, conv.columns)
    };
    Some(kernel.for_ops(1))
}

/// Suits a 3×3 layer in pairs of channels, at a stride of 1.
pub fn paired_3x3<S: Simd>(simd: S, site: &Site<'_>) -> Option<Chosen> {
    let Op::Paired(conv) = site.ops[0] else {
        return None;
    };
    if conv.square() != Some((3, 1, 1)) {
        return None;
    }
    let kernel = Depthwise3x3::<S, 1, 1, false, 2>::new(simd, conv);
    Some(Kernel::window(kernel, conv.rows, conv.columns).for_ops(1))
}

fn first_3x3<'a, S: Simd>(site: &Site<'a>) -> Option<&'a Conv> {
    let Op::Depthwise(conv) = site.ops[0] else {
        return None;
    };
    (matches!(conv.square(), Some((3, 1 | 2, 1))) && site.has_whole_vectors::<S>()).then_some(conv)
}
