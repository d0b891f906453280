//! Computes a dense layer whose one window is its whole input, as an encoder's last is.

use faceloc_gpu::Extent;
use faceloc_tensor::{Op, Size};

use crate::kernels::Element;
use crate::kernels::catalog::{Block, WARP};
use crate::kernels::constants::{CONV_F16_DEPTH, WHOLE_MAP_THREADS};
use crate::program::ops::general::WARP_OUTPUTS;
use crate::program::ops::general::conv::{Tile, offer};
use crate::program::ops::site::{Match, Site};

/// Shorter sums than these gain too little from being shared among warps.
const LEAST_TERMS: usize = 3000;

pub fn entry<'a>(site: &Site<'a>) -> Option<Match<'a>> {
    let [Op::Conv(conv), ..] = site.ops[..] else {
        return None;
    };
    let window = Size::new(conv.columns.kernel, conv.rows.kernel);
    let reads = site.pixels(site.inputs[0].0);
    let suits = site.input_extent() == Extent::Fixed(window)
        && conv.rows.pad == 0
        && conv.columns.pad == 0
        && (window.width * reads.depth()).is_multiple_of(CONV_F16_DEPTH)
        && window.area() * reads.depth() >= LEAST_TERMS;
    if !suits {
        return None;
    }
    let sums_bytes = WHOLE_MAP_THREADS * WARP_OUTPUTS * size_of::<f32>();
    let tile = Tile {
        kernel: "whole_map_f16",
        element: Element::F16,
        pixels: WARP,
        outputs: WARP_OUTPUTS,
        block: Block::of(WHOLE_MAP_THREADS).sharing(sums_bytes),
    };
    offer(site, conv, tile, reads, site.ending_at(conv, 1))
}
