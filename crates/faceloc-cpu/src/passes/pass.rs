//! Cuts a graph into passes.

use faceloc_tensor::{Graph, Group, Head, Map, Node, Op, fuse};

use super::head::PackedHead;
use crate::kernels::{Layer, Role, pack_ops};
use crate::simd::Simd;
use crate::stream::Fork;

/// One stream: where its rows come from, its layers, and what becomes of its result.
pub struct Pass {
    pub origin: Origin,
    /// The map whose size the origin's rows have.
    pub first: Map,
    pub layers: Vec<Layer>,
    /// The layers after these compute a head's scores.
    pub trunk_layers: usize,
    pub sink: Sink,
}

pub enum Origin {
    Pixels,
    /// One stored map, or the sum of two.
    Maps {
        terms: Vec<Term>,
        relu: bool,
    },
}

/// A stored map, as it is or doubled.
#[derive(Clone, Copy)]
pub struct Term {
    pub map: Map,
    pub doubled: bool,
}

pub enum Sink {
    Store(Map),
    Head(PackedHead),
}

impl Pass {
    pub fn stored(&self) -> Option<Map> {
        if let Sink::Store(map) = self.sink {
            Some(map)
        } else {
            None
        }
    }

    pub fn fork(&self) -> Option<Fork> {
        let Sink::Head(head) = &self.sink else {
            return None;
        };
        Some(Fork {
            map: self.trunk_layers,
            reach: head.reach()?,
        })
    }
}

/// A graph as passes, in the order of its groups.
pub struct Split {
    pub passes: Vec<Pass>,
    pub groups: Vec<Group>,
    /// For each map, the floats in a pixel if it is stored, and otherwise 0.
    pub stored_steps: Vec<usize>,
}

/// The part of a pass that comes before its sink.
struct Trunk {
    origin: Origin,
    first: Map,
    layers: Vec<Layer>,
    /// Floats in a pixel of its result.
    step: usize,
}

/// A pass may start with a doubling, a sum, or both. The rest are layers with one input.
fn is_one_pass(nodes: &[Node]) -> bool {
    nodes[source_nodes(nodes)..]
        .iter()
        .all(|node| !matches!(node.op, Op::Upsample | Op::Add { .. }))
}

fn source_nodes(nodes: &[Node]) -> usize {
    let doublings = usize::from(matches!(
        nodes,
        [
            Node {
                op: Op::Upsample,
                ..
            },
            ..
        ]
    ));
    doublings
        + usize::from(matches!(
            nodes[doublings..],
            [
                Node {
                    op: Op::Add { .. },
                    ..
                },
                ..
            ]
        ))
}

/// Whether all that read the first map are dense layers, which take three floats for a pixel.
fn reads_pixels_directly(graph: &Graph) -> bool {
    let mut nodes = graph
        .nodes()
        .iter()
        .filter(|node| node.inputs.contains(&Map::FIRST));
    nodes.all(|node| matches!(node.op, Op::Conv(_)))
        && graph.heads().iter().all(|head| head.from != Map::FIRST)
}

impl Split {
    pub fn new<S: Simd>(simd: S, graph: &Graph) -> Self {
        let groups = fuse(graph, is_one_pass);
        let mut split = Self {
            passes: Vec::new(),
            groups: groups.clone(),
            stored_steps: vec![0; graph.nodes().len() + 1],
        };
        if !reads_pixels_directly(graph) {
            split.store(simd, graph, Map::FIRST, split.reading(Map::FIRST));
        }
        for group in groups {
            let map = group.output();
            let trunk = split.trunk(simd, graph, &group);
            let only_head = heads_on(graph, map)
                .next()
                .filter(|_| graph.readers(map) == 1);
            match only_head {
                Some(head) => split.read_out(simd, graph, head, trunk),
                None => split.store(simd, graph, map, trunk),
            }
        }
        split
    }

    /// A trunk with no layers, which gives a map that is stored or else is the first.
    fn reading(&self, map: Map) -> Trunk {
        let (origin, step) = match self.stored_steps[map.0] {
            0 => (Origin::Pixels, 3),
            step => (
                Origin::Maps {
                    terms: vec![Term {
                        map,
                        doubled: false,
                    }],
                    relu: false,
                },
                step,
            ),
        };
        Trunk {
            origin,
            first: map,
            layers: Vec::new(),
            step,
        }
    }

    fn trunk<S: Simd>(&self, simd: S, graph: &Graph, group: &Group) -> Trunk {
        let nodes = &graph.nodes()[group.nodes.clone()];
        let (source, layers) = nodes.split_at(source_nodes(nodes));
        let mut trunk = self.reading(nodes[0].inputs[0]);
        if let Some(last) = source.last() {
            let doubled = matches!(source[0].op, Op::Upsample);
            let terms = group.inputs(graph).enumerate().map(|(index, map)| Term {
                map,
                doubled: doubled && index == 0,
            });
            trunk.origin = Origin::Maps {
                terms: terms.collect(),
                relu: matches!(last.op, Op::Add { relu: true }),
            };
            trunk.first = Map(group.nodes.start + source.len());
        }
        let ops: Vec<Op> = layers.iter().map(|node| node.op.clone()).collect();
        trunk.layers = pack_ops(simd, &ops, trunk.step, Role::Trunk);
        trunk.step = trunk
            .layers
            .last()
            .map_or(trunk.step, |layer| layer.kernel.channels());
        trunk
    }

    /// Adds the pass that stores a map, and one for each head that sits on it.
    fn store<S: Simd>(
        &mut self,
        simd: S,
        graph: &Graph,
        map: Map,
        Trunk {
            origin,
            first,
            layers,
            ..
        }: Trunk,
    ) {
        self.passes.push(Pass {
            origin,
            first,
            trunk_layers: layers.len(),
            layers,
            sink: Sink::Store(map),
        });
        self.stored_steps[map.0] = graph.channels(map).next_multiple_of(S::LANES);
        for head in heads_on(graph, map) {
            self.read_out(simd, graph, head, self.reading(map));
        }
    }

    fn read_out<S: Simd>(
        &mut self,
        simd: S,
        graph: &Graph,
        (number, head): (u8, &Head),
        trunk: Trunk,
    ) {
        let Trunk {
            origin,
            first,
            mut layers,
            step,
        } = trunk;
        let trunk_layers = layers.len();
        layers.extend(pack_ops(simd, &head.scores, step, Role::Scores));
        let head = PackedHead {
            number,
            scores: graph.score_channels(head),
            details: head.detail_channels(),
            detail_layers: pack_ops(simd, &head.details, step, Role::Details),
        };
        self.passes.push(Pass {
            origin,
            first,
            layers,
            trunk_layers,
            sink: Sink::Head(head),
        });
    }
}

fn heads_on(graph: &Graph, map: Map) -> impl Iterator<Item = (u8, &Head)> {
    (0..=u8::MAX)
        .zip(graph.heads())
        .filter(move |(_, head)| head.from == map)
}
