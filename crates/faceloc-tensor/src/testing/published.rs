//! Graphs with the shapes of SFace, ArcFace's two backbones and SCRFD, and seeded weights.

use fastrand::Rng;

use super::weights::random_conv;
use crate::{Activation, Axis, Conv, Graph, Head, Input, Layout, Map, Op, Size};

/// The blocks in each stage of IResNet-50, which is the network of `w600k_r50`.
pub const IRESNET_50: [usize; 4] = [3, 4, 14, 3];

const CHIP: Size = Size::new(112, 112);

/// Which activation a layer gets.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Linear,
    /// Linear, with small weights: the layer is added to a shortcut, and the sums have to stay
    /// near 1.
    Residual,
    Relu,
    Prelu,
}

struct Builder {
    graph: Graph,
    rng: Rng,
}

impl Builder {
    fn new(layout: Layout, seed: u64) -> Self {
        let input = Input {
            layout,
            mean: [127.5; 3],
            scale: 1.0 / 128.0,
        };
        Self {
            graph: Graph::new(input),
            rng: Rng::with_seed(seed),
        }
    }

    fn push(&mut self, op: Op, inputs: &[Map]) -> Map {
        self.graph
            .push(op, inputs)
            .expect("the shapes were made to fit")
    }

    fn around(&mut self, middle: f32, count: usize) -> Vec<f32> {
        let value = |_| middle + 0.6 * (self.rng.f32() - 0.5);
        (0..count).map(value).collect()
    }

    fn filters(&mut self, inputs: usize, outputs: usize, axis: Axis, ending: Ending) -> Conv {
        let is_rectified = matches!(ending, Ending::Relu | Ending::Prelu);
        let mut conv = random_conv(inputs, outputs, [axis; 2], is_rectified, &mut self.rng);
        if ending == Ending::Prelu {
            conv.activation = Activation::Prelu(self.around(0.2, outputs));
            conv.weights *= 0.93;
        }
        if ending == Ending::Residual {
            conv.weights *= 0.3;
        }
        conv
    }

    fn dense(&mut self, from: Map, outputs: usize, axis: Axis, ending: Ending) -> Map {
        let conv = self.filters(self.graph.channels(from), outputs, axis, ending);
        self.push(Op::Conv(conv), &[from])
    }

    fn depthwise(&mut self, from: Map, stride: usize, ending: Ending) -> Map {
        let conv = self.filters(1, self.graph.channels(from), window(stride), ending);
        self.push(Op::Depthwise(conv), &[from])
    }

    /// A depthwise 3×3 layer, and a 1×1 layer after it.
    fn separable(&mut self, from: Map, outputs: usize, stride: usize, ending: Ending) -> Map {
        let filtered = self.depthwise(from, stride, ending);
        self.dense(filtered, outputs, POINT, ending)
    }

    fn add(&mut self, first: Map, second: Map) -> Map {
        self.push(Op::Add { relu: false }, &[first, second])
    }

    /// Ends the graph with a layer that reads all cells of a map.
    fn embedding(mut self, from: Map, numbers: usize) -> Graph {
        let Layout::Chip { size } = self.graph.input().layout else {
            unreachable!("an encoder takes chips");
        };
        let side = self.graph.sizes(size)[from.0].width;
        let last = self.dense(from, numbers, Axis::new(side, 1, 0), Ending::Linear);
        self.graph
            .add_head(Head::plain(last))
            .expect("a plain head fits");
        self.graph
    }

    /// MobileFaceNet's three layers, of which the middle one is depthwise.
    fn bottleneck(&mut self, from: Map, inner: usize, outputs: usize, stride: usize) -> Map {
        let widened = self.dense(from, inner, POINT, Ending::Prelu);
        let filtered = self.depthwise(widened, stride, Ending::Prelu);
        if stride > 1 {
            return self.dense(filtered, outputs, POINT, Ending::Linear);
        }
        let branch = self.dense(filtered, outputs, POINT, Ending::Residual);
        self.add(from, branch)
    }

    /// IResNet's block. Its BatchNorm comes before padding, so no layer can take it in.
    fn residual_block(&mut self, from: Map, outputs: usize, stride: usize) -> Map {
        let channels = self.graph.channels(from);
        let scale = self.around(1.0, channels);
        let shift = self.around(0.0, channels);
        let norm = Conv::scale_and_shift(scale, shift, Activation::None);
        let normalized = self.push(Op::Depthwise(norm), &[from]);
        let inner = self.dense(normalized, outputs, window(1), Ending::Prelu);
        let branch = self.dense(inner, outputs, window(stride), Ending::Residual);
        if stride == 1 {
            return self.add(branch, from);
        }
        let shortcut = self.dense(from, outputs, Axis::new(1, stride, 0), Ending::Linear);
        self.add(branch, shortcut)
    }

    /// SCRFD's neck, which goes up through the strides and then down again.
    fn neck(&mut self, stages: [Map; 3]) -> [Map; 3] {
        let mut maps = stages.map(|stage| self.dense(stage, 16, POINT, Ending::Linear));
        for finer in [1, 0] {
            let doubled = self.push(Op::Upsample, &[maps[finer + 1]]);
            maps[finer] = self.add(maps[finer], doubled);
        }
        maps = maps.map(|map| self.dense(map, 16, window(1), Ending::Linear));
        for coarser in [1, 2] {
            let halved = self.dense(maps[coarser - 1], 16, window(2), Ending::Residual);
            maps[coarser] = self.add(maps[coarser], halved);
        }
        for map in &mut maps[1..] {
            *map = self.dense(*map, 16, window(1), Ending::Linear);
        }
        maps
    }
}

const POINT: Axis = Axis::new(1, 1, 0);

const fn window(stride: usize) -> Axis {
    Axis::new(3, stride, 1)
}

/// A small graph with one of each block that those networks have, and so many `channels`, which
/// are even. A chip ends in an embedding, and any other layout in a plain head.
pub fn blocks_graph(layout: Layout, channels: usize, seed: u64) -> Graph {
    let mut builder = Builder::new(layout, seed);
    let first_stride = 1 + seed as usize % 2;
    let mut map = builder.dense(Map::FIRST, channels, window(first_stride), Ending::Prelu);
    let pairs = builder.filters(2, channels, window(1), Ending::Prelu);
    map = builder.push(Op::Paired(pairs), &[map]);
    map = builder.residual_block(map, channels, 1);
    map = builder.separable(map, channels, 2, Ending::Relu);
    map = builder.bottleneck(map, channels + 8, channels, 1);
    map = builder.depthwise(map, 1, Ending::Linear);
    map = builder.residual_block(map, 2 * channels, 2);
    map = builder.depthwise(map, 2, Ending::Prelu);
    map = builder.dense(map, 2 * channels, window(1), Ending::Relu);
    if let Layout::Chip { .. } = layout {
        return builder.embedding(map, 40);
    }
    builder
        .graph
        .add_head(Head::plain(map))
        .expect("a plain head fits");
    builder.graph
}

/// A graph of SFace's shape: 13 separable pairs, and 128 numbers.
pub fn sface_graph(seed: u64) -> Graph {
    let mut builder = Builder::new(Layout::Chip { size: CHIP }, seed);
    let mut map = builder.dense(Map::FIRST, 32, window(1), Ending::Prelu);
    map = builder.separable(map, 64, 1, Ending::Prelu);
    for (channels, pairs) in [(128, 2), (256, 2), (512, 6), (1024, 2)] {
        for pair in 0..pairs {
            let stride = if pair == 0 { 2 } else { 1 };
            map = builder.separable(map, channels, stride, Ending::Prelu);
        }
    }
    builder.embedding(map, 128)
}

/// A graph of MobileFaceNet's shape, which is the network of `w600k_mbf`.
pub fn mobilefacenet_graph(seed: u64) -> Graph {
    let mut builder = Builder::new(Layout::Chip { size: CHIP }, seed);
    let stem = builder.dense(Map::FIRST, 128, window(2), Ending::Prelu);
    let pairs = builder.filters(2, 128, window(1), Ending::Prelu);
    let mut map = builder.push(Op::Paired(pairs), &[stem]);
    for (first_inner, channels, blocks) in [(128, 128, 4), (256, 256, 6), (512, 256, 2)] {
        map = builder.bottleneck(map, first_inner, channels, 2);
        for _ in 0..blocks {
            map = builder.bottleneck(map, channels, channels, 1);
        }
    }
    map = builder.dense(map, 512, POINT, Ending::Prelu);
    map = builder.dense(map, 64, POINT, Ending::Prelu);
    builder.embedding(map, 512)
}

/// A graph of IResNet's shape, with so many blocks in each stage.
pub fn iresnet_graph(depths: [usize; 4], seed: u64) -> Graph {
    let mut builder = Builder::new(Layout::Chip { size: CHIP }, seed);
    let mut map = builder.dense(Map::FIRST, 64, window(1), Ending::Prelu);
    for (channels, blocks) in [64, 128, 256, 512].into_iter().zip(depths) {
        for block in 0..blocks {
            let stride = if block == 0 { 2 } else { 1 };
            map = builder.residual_block(map, channels, stride);
        }
    }
    builder.embedding(map, 512)
}

/// A graph of SCRFD-500M's shape, with two anchors in each cell of its three heads.
pub fn scrfd_graph(seed: u64) -> Graph {
    let mut builder = Builder::new(Layout::Padded { multiple: 32 }, seed);
    let mut map = builder.dense(Map::FIRST, 16, window(2), Ending::Relu);
    map = builder.separable(map, 16, 1, Ending::Relu);
    let [_, stages @ ..] = [(40, 2), (72, 3), (152, 2), (288, 6)].map(|(channels, pairs)| {
        for pair in 0..pairs {
            let stride = if pair == 0 { 2 } else { 1 };
            map = builder.separable(map, channels, stride, Ending::Relu);
        }
        map
    });
    for mut from in builder.neck(stages) {
        for _ in 0..2 {
            from = builder.separable(from, 64, 1, Ending::Relu);
        }
        let [scores, details] = [2, 28].map(|outputs| {
            let conv = builder.filters(64, outputs, window(1), Ending::Linear);
            vec![Op::Conv(conv)]
        });
        let head = Head {
            from,
            scores,
            details,
        };
        builder
            .graph
            .add_head(head)
            .expect("the shapes were made to fit");
    }
    builder.graph
}
