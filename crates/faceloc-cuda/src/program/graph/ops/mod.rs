//! The kernels of a graph's nodes. Each is one file here and one in `kernels/`, and has a place in [`kinds`].

mod between;
mod conv;
mod depthwise;
mod doubling;
pub mod half_unit;
mod operation;
mod pool;
mod sum;
mod unit;

use faceloc_tensor::Op;
use operation::Kind;
pub use operation::{Maps, Operation, Target};

use crate::kernels::Element;
use crate::problem::Result;

fn kinds(element: Element) -> &'static [Kind] {
    match element {
        Element::F32 => &[
            conv::KIND,
            depthwise::KIND,
            doubling::KIND,
            pool::KIND,
            sum::KIND,
            unit::KIND,
        ],
        Element::F16 => &[
            between::POOL,
            between::SUM,
            half_unit::STEM,
            half_unit::UNIT,
        ],
    }
}

/// Whether one launch computes these operations, of which each reads the one before.
pub fn has_kernel(element: Element, ops: &[&Op]) -> bool {
    kinds(element).iter().any(|kind| (kind.fits)(ops))
}

/// For operations that [have a kernel](has_kernel).
pub fn load(target: &Target<'_>, ops: &[&Op]) -> Result<Box<dyn Operation>> {
    let kind = kinds(target.element).iter().find(|kind| (kind.fits)(ops));
    (kind.expect("the graph was checked").load)(target, ops)
}
