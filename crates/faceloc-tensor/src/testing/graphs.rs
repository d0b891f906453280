//! Seeded graphs that branch, over a padded input.

use fastrand::Rng;

use super::weights::random_conv;
use crate::{Axis, Graph, Head, Input, Layout, Map, Op, Pool};

pub const MULTIPLE: usize = 32;

const POOL: Op = Op::MaxPool(Pool::HALVING);

struct Builder {
    graph: Graph,
    rng: Rng,
}

impl Builder {
    fn new(seed: u64) -> Self {
        let input = Input {
            layout: Layout::Padded { multiple: MULTIPLE },
            mean: [90.0, 120.0, 110.0],
            scale: 0.004,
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

    fn conv(
        &mut self,
        inputs: usize,
        outputs: usize,
        (kernel, stride): (usize, usize),
        relu: bool,
    ) -> Op {
        Op::Conv(random_conv(
            inputs,
            outputs,
            [Axis::new(kernel, stride, kernel / 2); 2],
            relu,
            &mut self.rng,
        ))
    }

    fn depthwise(&mut self, channels: usize, (kernel, stride): (usize, usize), relu: bool) -> Op {
        Op::Depthwise(random_conv(
            1,
            channels,
            [Axis::new(kernel, stride, kernel / 2); 2],
            relu,
            &mut self.rng,
        ))
    }

    /// A 1×1 convolution and a depthwise 3×3.
    fn unit(&mut self, from: Map, outputs: usize, relu: bool) -> Vec<Op> {
        vec![
            self.conv(self.graph.channels(from), outputs, (1, 1), false),
            self.depthwise(outputs, (3, 1), relu),
        ]
    }

    fn units(&mut self, mut map: Map, widths: &[usize]) -> Map {
        for &outputs in widths {
            map = self
                .unit(map, outputs, true)
                .into_iter()
                .fold(map, |map, op| self.push(op, &[map]));
        }
        map
    }

    fn head(&mut self, from: Map, scores: usize, details: usize) {
        let scores = self.unit(from, scores, false);
        let details = if details > 0 {
            self.unit(from, details, false)
        } else {
            Vec::new()
        };
        self.graph
            .add_head(Head {
                from,
                scores,
                details,
            })
            .expect("the shapes were made to fit");
    }

    /// Any operation with one input that divides a map's sides by `stride`, which is 1 or 2.
    fn any_op(&mut self, from: Map, stride: usize) -> Map {
        let channels = self.graph.channels(from);
        let relu = self.rng.bool();
        let kernel = [1, 3, 3, 5][self.rng.usize(..4)];
        let op = match self.rng.usize(..4) {
            0 if stride == 2 => POOL,
            1 => self.depthwise(channels, (kernel, stride), relu),
            _ => {
                let outputs = self.rng.usize(1..70);
                self.conv(channels, outputs, (kernel, stride), relu)
            }
        };
        self.push(op, &[from])
    }
}

/// A graph of YuNet's shape: a stem, units and pools down to a stride of 32, and three heads on the
/// way back up. The published one has a `width` of 64.
pub fn separable_graph(width: usize, seed: u64) -> Graph {
    let mut builder = Builder::new(seed);
    let stem = builder.conv(3, 16, (3, 2), true);
    let mut map = builder.push(stem, &[Map::FIRST]);
    let mut stages = Vec::new();
    for widths in [
        &[16][..],
        &[16, width, width, width],
        &[width; 2],
        &[width; 2],
        &[width; 2],
    ] {
        if !stages.is_empty() {
            map = builder.push(POOL, &[map]);
        }
        map = builder.units(map, widths);
        stages.push(map);
    }
    let mut above: Option<Map> = None;
    for &stage in stages[2..].iter().rev() {
        let sum = above.map_or(stage, |above| {
            let doubled = builder.push(Op::Upsample, &[above]);
            builder.push(Op::Add { relu: false }, &[stage, doubled])
        });
        let lateral = builder.units(sum, &[width]);
        let shared = builder.units(lateral, &[width]);
        builder.head(shared, 1, 15);
        above = Some(lateral);
    }
    builder.graph
}

/// A small graph with any channel counts, branches and heads, whose maps have whole strides.
pub fn any_graph(seed: u64) -> Graph {
    let mut builder = Builder::new(seed);
    let details = builder.rng.usize(0..3) * 9;
    let mut map = Map::FIRST;
    let mut halvings = 0;
    for _ in 0..builder.rng.usize(1..7) {
        map = match builder.rng.usize(..6) {
            0 | 1 if halvings < 4 => {
                halvings += 1;
                builder.any_op(map, 2)
            }
            2 => {
                let stride = builder.rng.usize(1..3);
                let inner = builder.any_op(map, stride);
                let back = builder.conv(
                    builder.graph.channels(inner),
                    builder.graph.channels(map),
                    (1, 1),
                    false,
                );
                let mut branch = builder.push(back, &[inner]);
                if stride == 2 {
                    branch = builder.push(Op::Upsample, &[branch]);
                }
                let inputs = if builder.rng.bool() {
                    [map, branch]
                } else {
                    [branch, map]
                };
                let relu = builder.rng.bool();
                builder.push(Op::Add { relu }, &inputs)
            }
            3 if halvings > 0 => {
                halvings -= 1;
                builder.push(Op::Upsample, &[map])
            }
            _ => builder.any_op(map, 1),
        };
        if builder.rng.usize(..4) == 0 {
            builder.head(map, 2, details);
        }
    }
    builder.head(map, 1, details);
    builder.graph
}
