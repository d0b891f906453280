//! The table of kernels for layers. Each entry looks at a chain of layers, and may take its start.

mod dense;
mod depthwise;
mod operation;
mod pool;
mod separable;
mod site;
mod sum;
mod tile;
mod weights;
mod whole_map;

use faceloc_tensor::BackendError;
pub use operation::{Operation, Tiles};
pub use site::{Site, Target};
pub use weights::Packing;

use crate::Result;

type Entry = for<'a> fn(Site<'a>) -> Option<(Operation, Vec<Packing<'a>>)>;

/// The first entry that takes a layer gets it.
const TABLE: [Entry; 6] = [
    separable::offer,
    whole_map::offer,
    dense::offer,
    depthwise::offer,
    pool::offer,
    sum::offer,
];

/// The operation for the first layers of a site, and the weights that it reads, in their order.
pub fn choose(site: Site<'_>) -> Result<(Operation, Vec<Packing<'_>>)> {
    TABLE.iter().find_map(|offer| offer(site)).ok_or_else(|| {
        let layer = &site.chain[0];
        BackendError::new(format!("has no kernel for {} ({})", layer.part, layer.op))
    })
}
