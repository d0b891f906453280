//! Seeded residual networks over chips.

use fastrand::Rng;

use super::weights::random_conv;
use crate::{Axis, Graph, Head, Input, Layout, Map, Op, Pool, Size};

/// The channels and the number of blocks at one size of map.
pub type Stage = (usize, usize);

/// The stages of dlib's face encoder, whose chips have 150 pixels on a side.
pub const ENCODER: [Stage; 5] = [(32, 3), (64, 4), (128, 3), (256, 3), (256, 1)];

struct Builder {
    graph: Graph,
    rng: Rng,
}

impl Builder {
    fn push(&mut self, op: Op, inputs: &[Map]) -> Map {
        self.graph
            .push(op, inputs)
            .expect("the shapes were made to fit")
    }

    fn conv(&mut self, from: Map, outputs: usize, axis: Axis, relu: bool) -> Map {
        let inputs = self.graph.channels(from);
        let mut conv = random_conv(inputs, outputs, [axis; 2], relu, &mut self.rng);
        // Each block adds to its shortcut, and the sums have to stay near 1.
        conv.weights *= if relu { 1.0 } else { 0.3 };
        self.push(Op::Conv(conv), &[from])
    }

    /// Two layers and a shortcut around them.
    fn block(&mut self, from: Map, channels: usize, halves: bool) -> Map {
        let same_size = Axis::new(3, 1, 1);
        let first_axis = if halves {
            Axis::new(3, 2, 0)
        } else {
            same_size
        };
        let inner = self.conv(from, channels, first_axis, true);
        let branch = self.conv(inner, channels, same_size, false);
        let shortcut = if halves {
            self.push(Op::AvgPool(Pool::HALVING), &[from])
        } else {
            from
        };
        self.push(Op::Add { relu: true }, &[branch, shortcut])
    }
}

/// A stem and a pool, then blocks of two layers with a shortcut, a mean over the map, and a last
/// layer of 128 outputs. Each stage but the first starts by halving the map, which makes sums of
/// unequal shapes.
pub fn residual_graph(side: usize, stages: &[Stage], seed: u64) -> Graph {
    let size = Size::new(side, side);
    let input = Input {
        layout: Layout::Chip { size },
        mean: [122.8, 117.0, 104.3],
        scale: 1.0 / 256.0,
    };
    let mut builder = Builder {
        graph: Graph::new(input),
        rng: Rng::with_seed(seed),
    };

    let stem = builder.conv(Map::FIRST, stages[0].0, Axis::new(7, 2, 0), true);
    let mut map = builder.push(Op::MaxPool(Pool::unpadded(3, 2)), &[stem]);
    for (stage, &(channels, blocks)) in stages.iter().enumerate() {
        for block in 0..blocks {
            map = builder.block(map, channels, stage > 0 && block == 0);
        }
    }
    let kernel = builder.graph.sizes(size)[map.0].width;
    let mean = builder.push(Op::AvgPool(Pool::unpadded(kernel, 1)), &[map]);
    let last = builder.conv(mean, 128, Axis::new(1, 1, 0), false);
    builder
        .graph
        .add_head(Head::plain(last))
        .expect("a plain head fits");
    builder.graph
}
