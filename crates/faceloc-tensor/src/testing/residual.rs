//! Seeded residual networks over chips.

use fastrand::Rng;

use super::random_conv;
use crate::{Axis, Graph, Head, Input, Layout, Map, Op, Pool, Size};

/// The channels and the number of blocks at one size of map.
pub type Stage = (usize, usize);

/// The stages of dlib's face encoder, whose chips have 150 pixels on a side.
pub const ENCODER: [Stage; 5] = [(32, 3), (64, 4), (128, 3), (256, 3), (256, 1)];

/// A stem and a pool, then blocks of two layers with a shortcut, a mean over the map, and a last layer of 128 outputs.
/// Each stage but the first starts by halving the map, which makes sums of unequal shapes.
pub fn residual_graph(side: usize, stages: &[Stage], seed: u64) -> Graph {
    let size = Size::new(side, side);
    let mut graph = Graph::new(Input {
        layout: Layout::Chip { size },
        mean: [122.8, 117.0, 104.3],
        scale: 1.0 / 256.0,
    });
    let rng = &mut Rng::with_seed(seed);
    let push = |graph: &mut Graph, op: Op, inputs: &[Map]| {
        graph.push(op, inputs).expect("the shapes were made to fit")
    };
    let mut conv = |graph: &mut Graph,
                    from: Map,
                    outputs: usize,
                    (kernel, stride): (usize, usize),
                    relu: bool| {
        let axis = Axis {
            kernel,
            stride,
            pad: if stride == 1 { kernel / 2 } else { 0 },
        };
        let mut conv = random_conv(graph.channels(from), outputs, [axis; 2], relu, rng);
        // Each block adds to its shortcut, and the sums have to stay near 1.
        conv.weights *= if relu { 1.0 } else { 0.3 };
        push(graph, Op::Conv(conv), &[from])
    };

    let stem = conv(&mut graph, Map::FIRST, stages[0].0, (7, 2), true);
    let mut map = push(
        &mut graph,
        Op::MaxPool(Pool {
            kernel: 3,
            stride: 2,
        }),
        &[stem],
    );
    for (stage, &(channels, blocks)) in stages.iter().enumerate() {
        for block in 0..blocks {
            let halves = stage > 0 && block == 0;
            let inner = conv(
                &mut graph,
                map,
                channels,
                (3, if halves { 2 } else { 1 }),
                true,
            );
            let branch = conv(&mut graph, inner, channels, (3, 1), false);
            let shortcut = if halves {
                push(&mut graph, Op::AvgPool(Pool::HALVING), &[map])
            } else {
                map
            };
            map = push(&mut graph, Op::Add { relu: true }, &[branch, shortcut]);
        }
    }
    let kernel = graph.sizes(size)[map.0].width;
    let mean = push(&mut graph, Op::AvgPool(Pool { kernel, stride: 1 }), &[map]);
    let from = conv(&mut graph, mean, 128, (1, 1), false);
    graph
        .add_head(Head {
            from,
            scores: Vec::new(),
            details: Vec::new(),
        })
        .expect("a plain head fits");
    graph
}
