//! Which kernel a layer gets.

use faceloc_tensor::{Axis, Conv, Op, Pool};

use super::depthwise::Depthwise;
use super::direct::Direct;
use super::narrow::{self, Narrow};
use super::stem::Stem;
use super::window::Window;
use super::winograd::Winograd;
use super::{Kernel, Layer, packed};
use crate::buffer::Layout;
use crate::simd::Simd;

/// What a row of operations is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Trunk,
    /// Few channels, at every cell.
    Scores,
    /// A few cells at a time, so tiles are one row high.
    Details,
}

/// Packs the layers of a chain, which start from a planar canvas.
pub fn pack_chain<S: Simd>(simd: S, convs: &[Conv]) -> Vec<Layer> {
    let mut layout = Layout::Planar;
    let mut layers = Vec::with_capacity(convs.len());
    for (index, conv) in convs.iter().enumerate() {
        let kernel = chain_kernel(simd, conv, layout, index + 1 == convs.len());
        layout = Layout::Interleaved(kernel.channels());
        layers.push(Layer::new(kernel, conv.rows, conv.columns));
    }
    align_columns(align_rows(layers))
}

fn chain_kernel<S: Simd>(simd: S, conv: &Conv, input: Layout, last: bool) -> Box<dyn Kernel> {
    match (input, conv.square()) {
        (Layout::Planar, Some((5, 2, _))) => Box::new(Stem::new(simd, conv)),
        (Layout::Interleaved(_), _)
            if last && conv.columns.stride == 1 && conv.outputs() <= narrow::MOST_OUTPUTS =>
        {
            Box::new(Narrow::new(simd, conv))
        }
        (Layout::Interleaved(_), Some((5, 1, _))) => Box::new(Winograd::<S, 4, 1>::new(simd, conv)),
        (Layout::Interleaved(_), Some((5, 2, _))) => Box::new(Winograd::<S, 6, 2>::new(simd, conv)),
        (Layout::Interleaved(_), Some((3, 1, _))) => Box::new(Winograd::<S, 6, 1>::new(simd, conv)),
        _ => Box::new(Direct::new(simd, conv)),
    }
}

/// Packs convolutions and pools that follow each other, from a map with `step` floats in a pixel. A depthwise layer or
/// a pool needs those to be whole vectors.
pub fn pack_ops<S: Simd>(simd: S, mut ops: &[Op], mut step: usize, role: Role) -> Vec<Layer> {
    let mut layers = Vec::new();
    while !ops.is_empty() {
        let (layer, taken) = next_layer(simd, ops, step, role);
        step = layer.kernel.channels();
        layers.push(layer);
        ops = &ops[taken..];
    }
    align_rows(layers)
}

/// The layer for the first of `ops`, and how many of them it computes.
fn next_layer<S: Simd>(simd: S, ops: &[Op], step: usize, role: Role) -> (Layer, usize) {
    let by_channel = |kernel, rows, columns| Layer {
        by_channel: true,
        ..Layer::new(kernel, rows, columns)
    };
    let is_3x3 = |conv: &Conv| conv.square() == Some((3, 1, 1));
    match ops {
        [Op::Conv(conv), ..] => (
            Layer::new(
                dense_kernel(simd, conv, step, role),
                conv.rows,
                conv.columns,
            ),
            1,
        ),
        // With one channel the two kinds are the same, and the dense kernels take a pixel of any length.
        [Op::Depthwise(conv), ..] if conv.outputs() == 1 => (
            Layer::new(Box::new(Direct::new(simd, conv)), conv.rows, conv.columns),
            1,
        ),
        [Op::Depthwise(conv), Op::MaxPool(Pool::HALVING), ..] if is_3x3(conv) => {
            let both = Axis {
                kernel: 4,
                stride: 2,
                pad: 1,
            };
            (
                by_channel(
                    Box::new(Depthwise::<S, 2, true>::new(simd, conv)),
                    both,
                    both,
                ),
                2,
            )
        }
        [Op::Depthwise(conv), ..] => {
            let kernel: Box<dyn Kernel> = match role {
                _ if !is_3x3(conv) => Box::new(Window::filters(simd, conv)),
                Role::Trunk => Box::new(Depthwise::<S, 2, false>::new(simd, conv)),
                _ => Box::new(Depthwise::<S, 1, false>::new(simd, conv)),
            };
            (by_channel(kernel, conv.rows, conv.columns), 1)
        }
        [Op::MaxPool(pool), ..] => (
            by_channel(
                Box::new(Window::largest(simd, *pool, step)),
                pool.axis(),
                pool.axis(),
            ),
            1,
        ),
        _ => unreachable!(
            "a stream's source does sums and doublings, and only chips have mean pools"
        ),
    }
}

fn dense_kernel<S: Simd>(simd: S, conv: &Conv, step: usize, role: Role) -> Box<dyn Kernel> {
    if role == Role::Scores && conv.outputs() == 1 && step.is_multiple_of(S::LANES) {
        return Box::new(Narrow::new(simd, conv));
    }
    packed::kernel(simd, conv, step).unwrap_or_else(|| Box::new(Direct::new(simd, conv)))
}

/// Starts a layer's tiles where the next one's reads do. Otherwise each layer would round a band's margin up again.
fn align_rows(mut layers: Vec<Layer>) -> Vec<Layer> {
    for index in (1..layers.len()).rev() {
        let rows = layers[index].rows;
        let first_row = layers[index].first_row;
        layers[index - 1].first_row = rows.reads(first_row..first_row + 1).start;
    }
    layers
}

/// The same across, for the sake of a chain's small windows.
fn align_columns(mut layers: Vec<Layer>) -> Vec<Layer> {
    for index in (1..layers.len()).rev() {
        let columns = layers[index].columns;
        let first_column = layers[index].first_column;
        layers[index - 1].first_column = columns.reads(first_column..first_column + 1).start;
    }
    layers
}
