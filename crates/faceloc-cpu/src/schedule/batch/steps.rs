//! The kernel of each group of nodes, and the shape that each map needs for those that read it.

use std::ops::Range;

use faceloc_tensor::{Axis, Conv, Graph, Group, KernelChoice, Map, Op, Size, fuse};
use ndarray::Array4;

use super::adapters::for_batch;
use crate::batch::MapShape;
use crate::kernels::{BatchKernel, Chooser, Site, Usage, choose};
use crate::rows::RowLayout;
use crate::simd::Simd;

pub struct Step {
    pub kernel: Box<dyn BatchKernel>,
    pub group: Group,
    pub input: Map,
    /// The second input of a sum.
    pub other: Option<Map>,
}

pub struct Steps {
    pub list: Vec<Step>,
    /// The shape of each map.
    pub shapes: Vec<MapShape>,
    /// The side of the blocks of pixels that the first map holds as one cell. It is 2 for a folded
    /// first layer, and otherwise 1.
    pub fold: usize,
}

impl Steps {
    /// What is worth fetching during the step with this number. A step without such weights may lie
    /// between, as a BatchNorm or a depthwise layer does.
    pub fn weights_to_fetch_after(&self, number: usize) -> &[f32] {
        let next_two = self.list[number + 1..].iter().take(2);
        let mut all = next_two.map(|step| step.kernel.weights_to_fetch());
        all.find(|weights| !weights.is_empty()).unwrap_or_default()
    }

    /// The steps from the node `first` on.
    pub fn new<S: Simd>(
        simd: S,
        graph: &Graph,
        chip: Size,
        first: usize,
        chooser: Chooser<'_>,
    ) -> Self {
        let sizes = graph.sizes(chip);
        let bare =
            |size, channels: usize| MapShape::bare(size, channels.next_multiple_of(S::LANES));
        let shapes = (0..sizes.len()).map(|map| bare(sizes[map], graph.channels(Map(map))));
        let mut steps = Self {
            list: Vec::new(),
            shapes: shapes.collect(),
            fold: 1,
        };

        let mut ops: Vec<&Op> = graph.nodes().iter().map(|node| &node.op).collect();
        let folded = folded_first_layer(graph);
        if let Some(folded) = &folded
            && chooser.kernels == KernelChoice::Fastest
        {
            let blocks = Size::new(chip.width.div_ceil(2), chip.height.div_ceil(2));
            ops[0] = folded;
            steps.fold = 2;
            steps.shapes[0] = bare(blocks, FOLDED_CHANNELS);
        } else if graph.only_dense_layers_read_the_pixels() {
            steps.shapes[0] = MapShape::bare(chip, 3);
        }
        for run in fuse(graph) {
            let mut next = run.nodes.start.max(first);
            let mut may_get_words = false;
            while next < run.nodes.end {
                let input = graph.nodes()[next].inputs[0];
                let site = Site {
                    ops: &ops[next..run.nodes.end],
                    input: RowLayout::Interleaved(steps.shapes[input.0].step),
                    may_get_words,
                    usage: Usage::Batch {
                        output: sizes[next + 1],
                        same_shape_sum: same_shape_sum(graph, &sizes, next..run.nodes.end),
                    },
                };
                let chosen = choose(simd, &site, chooser);
                if chosen.reads_words {
                    steps.shapes[input.0].step /= 2;
                }
                may_get_words = chosen.can_give_words;
                let nodes = next..next + chosen.ops;
                next = nodes.end;
                steps.push(graph, Group { nodes }, for_batch(chosen.kernel));
            }
        }
        steps
    }

    fn push(&mut self, graph: &Graph, group: Group, kernel: Box<dyn BatchKernel>) {
        let mut inputs = group.inputs(graph);
        let input = inputs.next().expect("a node has an input");
        let shape = &mut self.shapes[input.0];
        shape.make_room(kernel.reach(shape.size));
        self.list.push(Step {
            kernel,
            input,
            other: inputs.next(),
            group,
        });
    }
}

/// The place among some nodes of their first sum, if it adds two maps of the same shape.
fn same_shape_sum(graph: &Graph, sizes: &[Size], nodes: Range<usize>) -> Option<usize> {
    let nodes = &graph.nodes()[nodes];
    let place = nodes
        .iter()
        .position(|node| matches!(node.op, Op::Add { .. }))?;
    let shape = |map: Map| (sizes[map.0], graph.channels(map));
    let inputs = &nodes[place].inputs;
    (shape(inputs[0]) == shape(inputs[1])).then_some(place)
}

/// The red, green and blue of a block of 2×2 pixels.
const FOLDED_CHANNELS: usize = 12;

/// Rewrites a 7×7 first layer at stride 2 as a 4×4 layer at stride 1 over blocks of 2×2 pixels,
/// which has a Winograd form.
fn folded_first_layer(graph: &Graph) -> Option<Op> {
    let Op::Conv(conv) = &graph.nodes().first()?.op else {
        return None;
    };
    if conv.square() != Some((7, 2, 0)) || graph.readers(Map::FIRST) != 1 {
        return None;
    }
    let weight = |(output, input, row, column)| {
        let row_in_block = input / 6;
        let column_in_block = input / 3 % 2;
        conv.weight(
            output,
            input % 3,
            2 * row + row_in_block,
            2 * column + column_in_block,
        )
    };
    let axis = Axis::new(4, 1, 0);
    Some(Op::Conv(Conv {
        weights: Array4::from_shape_fn((conv.outputs(), FOLDED_CHANNELS, 4, 4), weight),
        bias: conv.bias.clone(),
        rows: axis,
        columns: axis,
        activation: conv.activation.clone(),
    }))
}
