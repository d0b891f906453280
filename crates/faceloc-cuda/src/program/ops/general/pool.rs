//! Takes the largest value or the mean of each window.

use faceloc_tensor::Op;

use super::launch::{VectorKernel, window_args};
use crate::kernels::catalog;
use crate::program::ops::site::{Match, Site};

pub fn entry<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let (name, pool) = match site.ops.first()? {
        Op::MaxPool(pool) => ("max_pool", *pool),
        Op::AvgPool(pool) => ("mean_pool", *pool),
        _ => return None,
    };
    let element = site.target.element;
    let layout = site.pixels(site.output(1));
    Some(Match::new(1, vec![layout.clone()], layout, move |module| {
        Ok(VectorKernel {
            kernel: catalog::general(module, name, element)?,
            args: window_args(pool.axis(), pool.axis()),
            element,
            _weights: Vec::new(),
        })
    }))
}
