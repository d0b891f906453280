//! Seeded graphs of every op over every layout, with no rule but that their shapes fit.

use fastrand::Rng;

use super::weights::random_conv;
use crate::{Activation, Axis, Conv, Graph, Head, Input, Layout, Map, Op, Pool, Size};

/// One layout of each kind.
pub const LAYOUTS: [Layout; 3] = [
    Layout::Pyramid,
    Layout::Padded { multiple: 16 },
    Layout::Chip {
        size: Size::new(37, 30),
    },
];

/// Each doubling makes the reference four times as slow.
const MOST_DOUBLINGS: usize = 1;

/// A small graph with any ops, branches and heads. Its sums have unequal shapes, and its maps need
/// not have whole strides.
pub fn mixed_graph(layout: Layout, seed: u64) -> Graph {
    let rng = &mut Rng::with_seed(seed);
    let mut graph = Graph::new(Input {
        layout,
        mean: [127.5; 3],
        scale: 1.0 / 256.0,
    });
    let mut doublings = 0;
    for _ in 0..rng.usize(1..9) {
        let last = graph.last_map();
        let any_map = Map(rng.usize(..=last.0));
        let from = if rng.usize(..5) == 0 { any_map } else { last };
        let op = any_op(graph.channels(from), rng);
        if matches!(op, Op::Upsample) {
            doublings += 1;
            if doublings > MOST_DOUBLINGS {
                continue;
            }
        }
        let is_sum = matches!(op, Op::Add { .. });
        let inputs = if is_sum {
            vec![from, any_map]
        } else {
            vec![from]
        };
        // A layer that a chip has become too small for is refused, and the graph goes without it.
        let _ = graph.push(op, &inputs);
    }
    add_heads(&mut graph, rng);
    graph
}

fn any_op(channels: usize, rng: &mut Rng) -> Op {
    let relu = rng.bool();
    let kernel = [1, 2, 3, 3, 3, 5][rng.usize(..6)];
    let stride = [1, 1, 2][rng.usize(..3)];
    let axes = [Axis::new(kernel, stride, rng.usize(..2) * (kernel / 2)); 2];
    let pool = if rng.bool() {
        Pool::HALVING
    } else {
        Pool {
            kernel,
            stride,
            pad: axes[0].pad,
        }
    };
    match rng.usize(..10) {
        0 => Op::MaxPool(pool),
        1 => Op::AvgPool(pool),
        2 => Op::Upsample,
        3 | 4 => Op::Add { relu },
        5 if channels.is_multiple_of(2) => Op::Paired(any_conv(2, channels, axes, rng)),
        5 | 6 => Op::Depthwise(any_conv(1, channels, axes, rng)),
        _ => {
            let outputs = [1, 16, rng.usize(2..40)][rng.usize(..3)];
            Op::Conv(any_conv(channels, outputs, axes, rng))
        }
    }
}

/// A convolution with any activation. Slopes may be negative, and larger than 1.
fn any_conv(inputs: usize, outputs: usize, axes: [Axis; 2], rng: &mut Rng) -> Conv {
    let mut conv = random_conv(inputs, outputs, axes, rng.bool(), rng);
    if rng.usize(..3) == 0 {
        conv.activation = Activation::Prelu((0..outputs).map(|_| 2.0 * rng.f32() - 0.7).collect());
    }
    conv
}

/// Most graphs get one plain head. The others get two, with layers of their own.
fn add_heads(graph: &mut Graph, rng: &mut Rng) {
    let last = graph.last_map();
    if rng.usize(..3) > 0 {
        return graph
            .add_head(Head::plain(last))
            .expect("a plain head fits");
    }
    for from in [Map(rng.usize(..=last.0)), last] {
        let mut layers = |outputs: usize| {
            let kernel = [1, 3][rng.usize(..2)];
            let axes = [Axis::new(kernel, 1, kernel / 2); 2];
            vec![Op::Conv(random_conv(
                graph.channels(from),
                outputs,
                axes,
                false,
                rng,
            ))]
        };
        let head = Head {
            from,
            scores: layers(1 + from.0 % 2 * 11),
            details: layers(5),
        };
        graph.add_head(head).expect("the shapes were made to fit");
    }
}
