//! The checks of graphs that are of no published kind.

use std::ops::Range;

use faceloc_tensor::testing::{self, Case, FACE, LAYOUTS};
use faceloc_tensor::{Activation, Graph, Head, Input, Layout, Map, Op, Pool, Size};

use super::subject::Subject;

/// Two images of one size, which make a stack, and one of another.
fn cases(layout: Layout, seed: u64) -> [Case; 3] {
    [seed, seed, seed + 1000].map(|seed| Case::for_layout(layout, seed))
}

/// The layers and heads of a graph, over another layout of input.
fn over(layout: Layout, graph: &Graph) -> Graph {
    let mut moved = Graph::new(Input {
        layout,
        ..graph.input()
    });
    for node in graph.nodes() {
        moved.push(node.op.clone(), &node.inputs).unwrap();
    }
    for head in graph.heads() {
        moved.add_head(head.clone()).unwrap();
    }
    moved
}

/// MMOD with a unit and a pool of YuNet's after its second layer. In f16 its maps go from the strip
/// kernels to the units and back.
fn mmod_with_a_unit() -> Graph {
    let mmod = testing::network(&FACE, 1);
    let yunet = testing::separable_graph(32, 1);
    let mut ops: Vec<&Op> = mmod.nodes().iter().map(|node| &node.op).collect();
    ops.splice(2..3, yunet.nodes()[10..13].iter().map(|node| &node.op));
    let mut graph = Graph::new(mmod.input());
    for op in ops {
        graph.push(op.clone(), &[graph.last_map()]).unwrap();
    }
    graph.add_head(Head::plain(graph.last_map())).unwrap();
    graph
}

/// YuNet's shape with a ReLU at the end of each head, which the fused head has no code for.
fn yunet_with_relu_in_its_heads() -> Graph {
    let yunet = testing::separable_graph(64, 3);
    let mut graph = Graph::new(yunet.input());
    for node in yunet.nodes() {
        graph.push(node.op.clone(), &node.inputs).unwrap();
    }
    for mut head in yunet.heads().iter().cloned() {
        for op in head.scores.iter_mut().chain(&mut head.details) {
            if let Op::Depthwise(depthwise) = op {
                depthwise.activation = Activation::Relu;
            }
        }
        graph.add_head(head).unwrap();
    }
    graph
}

/// Mean pools with a 1×1 layer after them, on the first map and on a later one.
fn means_before_pointwise_layers() -> Graph {
    let chain = testing::network(&[(8, 1, 1, 0), (12, 1, 1, 0), (2, 3, 1, 1)], 4);
    let mut graph = Graph::new(chain.input());
    let mut map = Map::FIRST;
    for (node, stride) in chain.nodes().iter().zip([3, 2, 1]) {
        let mean = Op::AvgPool(Pool::unpadded(2, stride));
        map = graph.push(mean, &[map]).unwrap();
        map = graph.push(node.op.clone(), &[map]).unwrap();
    }
    graph.add_head(Head::plain(map)).unwrap();
    graph
}

impl Subject {
    /// Each seed gives one graph, and the layouts take turns.
    pub fn runs_mixed_graphs(self, seeds: Range<u64>) {
        for (seed, layout) in seeds.zip(LAYOUTS.into_iter().cycle()) {
            let graph = testing::mixed_graph(layout, seed);
            self.supports(&graph).unwrap();
            self.agrees_closely(&graph, &cases(layout, seed));
        }
    }

    /// The blocks of SFace, ArcFace and SCRFD get maps of many sizes in one launch.
    pub fn runs_blocks_on_images(self, channels: &[usize]) {
        let layout = Layout::Padded { multiple: 8 };
        for (seed, &channels) in (0..).zip(channels) {
            let graph = testing::blocks_graph(layout, channels, seed);
            self.agrees_closely(&graph, &cases(layout, seed));
        }
    }

    /// The fused kernels get maps of odd sizes, inputs of other layouts, and other neighbours.
    pub fn runs_fused_layers_in_other_graphs(self, seeds: u64) {
        let yunet = testing::separable_graph(50, 2);
        let graphs = [
            over(Layout::Pyramid, &yunet),
            over(Layout::Padded { multiple: 1 }, &yunet),
            over(
                Layout::Chip {
                    size: Size::new(117, 35),
                },
                &yunet,
            ),
            over(Layout::Padded { multiple: 3 }, &testing::network(&FACE, 2)),
            mmod_with_a_unit(),
            yunet_with_relu_in_its_heads(),
            means_before_pointwise_layers(),
            over(
                Layout::Padded { multiple: 16 },
                &means_before_pointwise_layers(),
            ),
        ];
        for graph in graphs {
            let layout = graph.input().layout;
            for seed in 0..seeds {
                let mut cases = vec![Case::for_layout(layout, seed)];
                if let Layout::Padded { .. } = layout {
                    cases.push(Case::quartered(75, 37, 0));
                }
                self.agrees_closely(&graph, &cases);
            }
        }
    }
}
