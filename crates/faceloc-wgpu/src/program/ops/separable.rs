//! A depthwise layer, the 1×1 layer after it, and the sum after that.

use faceloc_tensor::Op;

use super::depthwise::{filters_of, strip_setting, strip_work};
use super::operation::Operation;
use super::site::Site;
use super::tile::{Limits, Tile};
use super::weights::{Order, Packing};
use crate::program::args::LANES;

const LIMITS: Limits = Limits::new(3, 4, 4, 128);

pub fn offer(site: Site<'_>) -> Option<(Operation, Vec<Packing<'_>>)> {
    let depthwise = filters_of(site)?;
    let Op::Conv(pointwise) = site.op(1)? else {
        return None;
    };
    let outputs = site.planes(site.output(2));
    // One workgroup has all the outputs, since each would repeat the depthwise layer.
    let is_pointwise = pointwise.square() == Some((1, 1, 0)) && pointwise.inputs() >= LANES;
    if !is_pointwise || outputs > LIMITS.planes * LIMITS.teams {
        return None;
    }
    let mut operation = site.operation_with_sum(2);
    let tile = Tile::within(LIMITS, site, operation.output);
    let shader = site
        .shader("layers/separable.wgsl", &operation)
        .with("depthwise", strip_setting(depthwise, tile.rows))
        .with("tile", tile.setting())
        .with_threads(tile.threads());
    let rounds = site.planes(site.input()).div_ceil(tile.teams);
    let products = tile.rows * tile.planes * LANES * pointwise.inputs();
    let thread_work = rounds * strip_work(depthwise, tile.rows) + products;
    operation.add_variant(shader, tile.grid(), thread_work);
    let packings = vec![
        Packing::new(pointwise, Order::Dense),
        Packing::new(depthwise, Order::Depthwise),
    ];
    Some((operation, packings))
}
