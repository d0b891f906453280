//! Which layer computes each group of nodes, and the shape that each map needs for those that read it.

use faceloc_tensor::{Axis, Conv, Graph, Group, Map, Node, Op, Size, fuse};
use ndarray::Array4;

use super::gathered::Gathered;
use super::pictures::{Layer, Shape};
use super::plain::{Pooling, Sum};
use super::winograd::Winograd;
use crate::simd::Simd;

pub struct Step {
    pub layer: Box<dyn Layer>,
    pub group: Group,
    pub input: Map,
    /// The other input of a sum.
    pub other: Option<Map>,
}

pub struct Steps {
    pub list: Vec<Step>,
    /// For each map.
    pub shapes: Vec<Shape>,
    /// The side of the blocks of pixels that the first map holds as one: 1, or 2 for a folded stem.
    pub fold: usize,
}

impl Steps {
    pub fn new<S: Simd>(simd: S, graph: &Graph, chip: Size) -> Self {
        let sizes = graph.sizes(chip);
        let stem = folded_stem(graph);
        let fold = if stem.is_some() { 2 } else { 1 };
        let bare = |size: Size, channels: usize| Shape {
            size,
            step: channels.next_multiple_of(S::LANES),
            border: 0,
            room: size,
        };
        let mut shapes: Vec<Shape> = (0..sizes.len())
            .map(|map| bare(sizes[map], graph.channels(Map(map))))
            .collect();
        shapes[0] = bare(
            Size::new(chip.width.div_ceil(fold), chip.height.div_ceil(fold)),
            3 * fold * fold,
        );

        let adds_its_like = |nodes: &[Node]| match nodes {
            [
                Node {
                    op: Op::Conv(conv), ..
                },
                Node {
                    op: Op::Add { .. },
                    inputs,
                },
            ] => {
                let [a, b] = [0, 1].map(|at| (sizes[inputs[at].0], graph.channels(inputs[at])));
                is_3x3(conv, a.0) && !conv.relu && a == b
            }
            _ => false,
        };
        let mut list = Vec::new();
        for group in fuse(graph, adds_its_like) {
            let nodes = &graph.nodes()[group.nodes.clone()];
            let mut inputs = group.inputs(graph);
            let layer = match stem.as_ref().filter(|_| group.nodes.start == 0) {
                Some(stem) => Box::new(Winograd::<S, 8, 5>::new(simd, stem, stem.floor())),
                None => layer(simd, nodes, sizes[group.output().0]),
            };
            let input = inputs.next().expect("a node has an input");
            make_room(&mut shapes[input.0], &*layer);
            list.push(Step {
                layer,
                input,
                other: inputs.next(),
                group,
            });
        }
        Self { list, shapes, fold }
    }
}

/// Whether Winograd's method gains anything.
fn is_3x3(conv: &Conv, output: Size) -> bool {
    matches!(conv.square(), Some((3, 1, _))) && output.area() > 1
}

fn layer<S: Simd>(simd: S, nodes: &[Node], output: Size) -> Box<dyn Layer> {
    let floor = match &nodes[nodes.len() - 1].op {
        Op::Add { relu: true } | Op::Conv(Conv { relu: true, .. }) => 0.0,
        _ => f32::NEG_INFINITY,
    };
    match &nodes[0].op {
        // Larger tiles save more products, but waste more along a small map's edge, and have larger weights to read.
        Op::Conv(conv) if is_3x3(conv, output) => match output.width.max(output.height) {
            ..=4 => Box::new(Winograd::<S, 4, 2>::new(simd, conv, floor)),
            5..=8 => Box::new(Winograd::<S, 6, 4>::new(simd, conv, floor)),
            _ => Box::new(Winograd::<S, 8, 6>::new(simd, conv, floor)),
        },
        Op::Conv(conv) => Box::new(Gathered::new(simd, conv)),
        &Op::MaxPool(pool) => Box::new(Pooling {
            simd,
            pool,
            mean: false,
        }),
        &Op::AvgPool(pool) => Box::new(Pooling {
            simd,
            pool,
            mean: true,
        }),
        Op::Add { .. } => Box::new(Sum { simd, floor }),
        Op::Depthwise(_) | Op::Upsample => unreachable!("a graph over chips has none"),
    }
}

fn make_room(shape: &mut Shape, reader: &dyn Layer) {
    let (pad, read) = reader.reads(shape.size);
    let border = shape.border.max(pad);
    let side = |room: usize, read: usize| border + (room - shape.border).max(read - pad);
    shape.room = Size::new(
        side(shape.room.width, read.width),
        side(shape.room.height, read.height),
    );
    shape.border = border;
}

/// A 7×7 first layer at stride 2, as a 4×4 one at stride 1 on blocks of 2×2 pixels. That has a Winograd form.
fn folded_stem(graph: &Graph) -> Option<Conv> {
    let Op::Conv(conv) = &graph.nodes().first()?.op else {
        return None;
    };
    if conv.square() != Some((7, 2, 0)) || graph.readers(Map::FIRST) != 1 {
        return None;
    }
    let weight = |(output, input, row, column)| {
        conv.weight(
            output,
            input % 3,
            2 * row + input / 6,
            2 * column + input / 3 % 2,
        )
    };
    let weights = Array4::from_shape_fn((conv.outputs(), 12, 4, 4), weight);
    let axis = Axis {
        kernel: 4,
        stride: 1,
        pad: 0,
    };
    Some(Conv {
        weights,
        bias: conv.bias.clone(),
        rows: axis,
        columns: axis,
        relu: conv.relu,
    })
}
