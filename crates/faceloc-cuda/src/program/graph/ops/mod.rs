//! The kernels of a graph's nodes. Each is one file here and one in `kernels/`, and has a place in [`KINDS`].

mod conv;
mod depthwise;
mod doubling;
mod operation;
mod pool;
mod sum;
mod unit;

use faceloc_tensor::Op;
use operation::Kind;
pub use operation::{Maps, Operation, Target};

use crate::problem::{Problem, Result};

const KINDS: &[Kind] = &[conv::KIND, depthwise::KIND, doubling::KIND, pool::KIND, sum::KIND, unit::KIND];

/// Whether one launch computes these operations, of which each reads the one before.
pub fn has_kernel(ops: &[&Op]) -> bool {
    KINDS.iter().any(|kind| (kind.fits)(ops))
}

pub fn load(target: &Target<'_>, ops: &[&Op]) -> Result<Box<dyn Operation>> {
    match KINDS.iter().find(|kind| (kind.fits)(ops)) {
        Some(kind) => (kind.load)(target, ops),
        None => Err(Problem::new(format!("has no kernel for this model's {}", ops[0]))),
    }
}
