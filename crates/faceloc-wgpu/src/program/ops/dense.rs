//! A dense convolution of any shape, with the sum after it.

use faceloc_tensor::{Conv, Op};

use super::operation::Operation;
use super::site::{Site, axis_setting};
use super::tile::{Limits, Tile};
use super::weights::{Order, Packing};
use crate::program::args::LANES;
use crate::shaders::Element;

/// A stage has about this many rows of windows. With up to 16 planes in a workgroup, its weights
/// then fit in 16 KB.
const STAGE_ROWS: usize = 16;

/// The weights of one step of a taller window would not fit even for the narrow tile.
const TALLEST_WINDOW: usize = 64;

/// A wide tile is used only while a thread holds at most this many rows of its input.
const MOST_READ_ROWS: usize = 20;

/// A layer whose sums have fewer terms is bound by memory, so it gains nothing from products in
/// f16.
const LEAST_TERMS_FOR_F16: usize = 128;

/// A 1×1 layer with fewer inputs waits for memory, and is faster with more and smaller threads.
const MANY_INPUTS: usize = 256;

/// The tile for small launches.
const NARROW: Limits = Limits::new(2, 1, 4, 128);

pub fn offer(site: Site<'_>) -> Option<(Operation, Vec<Packing<'_>>)> {
    let Op::Conv(conv) = site.op(0)? else {
        return None;
    };
    if conv.rows.kernel > TALLEST_WINDOW {
        return None;
    }
    let is_single = conv.outputs() == 1;
    let terms = conv.weights.len() / conv.outputs();
    let mut operation = site.operation_with_sum(1);
    let is_halved = site.target.element_of(site.graph, operation.output) == Element::F16;
    let factor = if is_halved && terms >= LEAST_TERMS_FOR_F16 {
        Element::F16
    } else {
        Element::F32
    };
    let shader = site
        .shader("layers/dense.wgsl", &operation)
        .with("rows", axis_setting(conv.rows))
        .with("columns", axis_setting(conv.columns))
        .with("input_lanes", conv.inputs().min(LANES))
        .with("is_single", is_single)
        .with("stage_steps", (STAGE_ROWS / conv.rows.kernel).max(1))
        .with_element("factor", factor);
    for tile in tiles(site, conv) {
        let shader = shader
            .clone()
            .with("tile", tile.setting())
            .with_threads(tile.threads());
        operation.add_variant(shader, tile.grid(), tile.rows * tile.planes * LANES * terms);
    }
    let packing = Packing {
        conv,
        order: if is_single {
            Order::Single
        } else {
            Order::Dense
        },
        is_rounded: factor == Element::F16,
    };
    Some((operation, vec![packing]))
}

fn tiles(site: Site<'_>, conv: &Conv) -> Vec<Tile> {
    let output = site.output(1);
    let narrow = Tile::within(NARROW, site, output);
    let wide = Tile::within(wide_limits(conv), site, output);
    let read_rows = conv.rows.reads(0..wide.rows as isize).len();
    if read_rows > MOST_READ_ROWS || conv.rows.kernel > STAGE_ROWS {
        return vec![narrow];
    }
    vec![wide, narrow]
}

/// A thread has at most 64 sums, which with its inputs fit in the registers of any GPU. The smaller
/// a window is, the more teams have to share what they read.
fn wide_limits(conv: &Conv) -> Limits {
    match (conv.rows.kernel, conv.rows.stride) {
        (1, _) if conv.inputs() >= MANY_INPUTS => Limits::new(8, 2, 4, 256),
        (1, _) => Limits::new(4, 2, 4, 256),
        (..=3, 1) => Limits::new(8, 2, 4, 128),
        (_, 1) => Limits::new(8, 2, 1, 128),
        _ => Limits::new(4, 4, 4, 128),
    }
}
