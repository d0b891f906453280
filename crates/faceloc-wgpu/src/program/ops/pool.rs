//! A pool of any shape.

use faceloc_tensor::Op;

use super::operation::{Grid, Operation};
use super::site::{Site, axis_setting};
use super::weights::Packing;
use crate::program::script::VECTOR_WORK;

pub fn offer(site: Site<'_>) -> Option<(Operation, Vec<Packing<'_>>)> {
    let op = site.op(0)?;
    let (Op::MaxPool(pool) | Op::AvgPool(pool)) = op else {
        return None;
    };
    let mut operation = site.operation(1, None);
    let shader = site
        .shader("layers/pool.wgsl", &operation)
        .with("axis", axis_setting(pool.axis()))
        .with("is_max", matches!(op, Op::MaxPool(_)));
    let thread_work = pool.kernel * pool.kernel * VECTOR_WORK;
    operation.add_variant(shader, Grid::Strips { rows: 1 }, thread_work);
    Some((operation, Vec::new()))
}
