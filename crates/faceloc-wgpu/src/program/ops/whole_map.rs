//! A dense layer whose window is its whole input, such as an encoder's last one.

use faceloc_gpu::Extent;
use faceloc_tensor::{KernelChoice, Op, Size};

use super::operation::{Grid, Operation};
use super::site::Site;
use super::weights::{Order, Packing};
use crate::program::args::LANES;

/// The images that share each weight that is read.
const IMAGES: usize = 4;

/// Shorter sums are not worth sharing among threads.
const LEAST_TERMS: usize = 1024;

pub fn offer(site: Site<'_>) -> Option<(Operation, Vec<Packing<'_>>)> {
    let Op::Conv(conv) = site.op(0)? else {
        return None;
    };
    let window = Size::new(conv.columns.kernel, conv.rows.kernel);
    let is_padded = conv.rows.pad > 0 || conv.columns.pad > 0;
    let is_whole = site.extent(site.input()) == Extent::Fixed(window) && !is_padded;
    let terms = conv.inputs() * window.area();
    if !is_whole || terms < LEAST_TERMS || site.target.kernels == KernelChoice::General {
        return None;
    }
    let mut operation = site.operation_with_sum(1);
    let shader = site
        .shader("layers/whole_map.wgsl", &operation)
        .with("images", IMAGES);
    // The kernel is bound by memory, and takes several times as long as its products.
    let thread_work = 8 * IMAGES * LANES * terms / shader.threads;
    operation.add_variant(shader, Grid::Cells { images: IMAGES }, thread_work);
    Some((operation, vec![Packing::new(conv, Order::WholeMap)]))
}
