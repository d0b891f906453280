//! A sum of maps of any shapes, a doubling, or a doubling and the sum after it.

use faceloc_tensor::Op;

use super::operation::{Added, Grid, Operation};
use super::site::Site;
use super::weights::Packing;
use crate::program::script::VECTOR_WORK;

pub fn offer(site: Site<'_>) -> Option<(Operation, Vec<Packing<'_>>)> {
    let op = site.op(0)?;
    let mut operation = match *op {
        Op::Add { relu } => {
            let map = site.chain[0].inputs[1];
            site.operation(1, Some(Added { map, relu }))
        }
        Op::Upsample => {
            let added = site.sum_after(1);
            site.operation(1 + usize::from(added.is_some()), added)
        }
        _ => return None,
    };
    // The shader adds the other map by itself, since that may have another shape.
    let shader = site
        .shader("layers/sum.wgsl", &operation)
        .with("adds", false)
        .with("doubles", matches!(op, Op::Upsample));
    operation.add_variant(shader, Grid::Strips { rows: 1 }, 3 * VECTOR_WORK);
    Some((operation, Vec::new()))
}
