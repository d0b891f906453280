//! Adds two maps, whose shapes may differ.

use faceloc_tensor::{Activation, Op};

use super::launch::VectorKernel;
use crate::kernels::args::GeneralArgs;
use crate::kernels::catalog;

use crate::program::ops::site::{Match, Site};

pub fn entry<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [&Op::Add { relu }, ..] = site.ops[..] else {
        return None;
    };
    let element = site.target.element;
    let reads = site.inputs[..2]
        .iter()
        .map(|&(map, _)| site.pixels(map))
        .collect();
    Some(Match::new(
        1,
        reads,
        site.pixels(site.output(1)),
        move |module| {
            Ok(VectorKernel {
                kernel: catalog::general(module, "sum", element)?,
                args: GeneralArgs {
                    floor: Activation::relu_if(relu).floor(),
                    ..GeneralArgs::default()
                },
                element,
                _weights: Vec::new(),
            })
        },
    ))
}
