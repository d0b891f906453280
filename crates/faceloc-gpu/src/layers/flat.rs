//! A graph's nodes and the layers of its heads in one list, so that one table of kernels serves
//! both.

use std::borrow::Cow;
use std::ops::Range;

use faceloc_tensor::{Conv, Graph, Head, Input, KernelChoice, Map, Op};

use super::geometry::Geometry;
use crate::part::Part;

/// A node of the graph, or an operation of a head.
pub struct Layer<'a> {
    /// What the layer computes.
    pub op: Cow<'a, Op>,
    /// The maps that it reads.
    pub inputs: Vec<Map>,
    /// The layer's name in profiles and errors.
    pub part: Part,
}

/// Some of a map's channels.
#[derive(Clone)]
pub struct MapChannels {
    /// The map.
    pub map: Map,
    /// The channels.
    pub channels: Range<usize>,
}

/// Where one head's results are.
#[derive(Clone)]
pub struct Readout {
    /// The head's number in the graph.
    pub head: usize,
    /// Each of these channels is a score.
    pub scores: MapChannels,
    /// These come back with each candidate.
    pub details: Option<MapChannels>,
}

/// The layers in the order in which they run. Layer `n` makes map `n + 1`. A head's layers follow
/// the map that it reads, so the maps here have other numbers than in the graph.
pub struct FlatGraph<'a> {
    /// How pixels become the first map.
    pub input: Input,
    /// The layers of the graph and of its heads.
    pub layers: Vec<Layer<'a>>,
    /// There is one for each head.
    pub readouts: Vec<Readout>,
    /// The sizes of the maps.
    pub geometry: Geometry,
    /// The number of channels in each map.
    channels: Vec<usize>,
}

impl Readout {
    /// The maps that are read.
    pub fn maps(&self) -> impl Iterator<Item = Map> {
        std::iter::once(&self.scores)
            .chain(&self.details)
            .map(|part| part.map)
    }
}

impl<'a> FlatGraph<'a> {
    /// With the fastest `kernels`, a head's scores and details share their layers where they can.
    pub fn new(graph: &'a Graph, kernels: KernelChoice) -> Self {
        let mut flat = Self {
            input: graph.input(),
            layers: Vec::new(),
            readouts: Vec::new(),
            geometry: Geometry::new(graph.input().layout),
            channels: vec![graph.channels(Map::FIRST)],
        };
        // This holds the number that each of the graph's maps has here.
        let mut renumbered = Vec::new();
        for number in 0..=graph.nodes().len() {
            let mut map = Map::FIRST;
            if let Some(node) = graph.nodes()[..number].last() {
                let layer = Layer {
                    op: Cow::Borrowed(&node.op),
                    inputs: node
                        .inputs
                        .iter()
                        .map(|input| renumbered[input.0])
                        .collect(),
                    part: Part::Layers(number, number),
                };
                map = flat.push(layer, graph.channels(Map(number)));
            }
            renumbered.push(map);
            for (index, head) in graph.heads().iter().enumerate() {
                if head.from == Map(number) {
                    flat.push_head(index, head, map, kernels);
                }
            }
        }
        flat
    }

    /// The number of channels in a map.
    pub fn channels(&self, map: Map) -> usize {
        self.channels[map.0]
    }

    /// How many times layers read a map.
    pub fn layers_reading(&self, map: Map) -> usize {
        let inputs = self.layers.iter().flat_map(|layer| &layer.inputs);
        inputs.filter(|&&input| input == map).count()
    }

    /// Whether a head's scores or details are in a map.
    pub fn is_read_out(&self, map: Map) -> bool {
        let mut maps = self.readouts.iter().flat_map(Readout::maps);
        maps.any(|read| read == map)
    }

    /// The layers from `first` on that one kernel may compute together. Each but the first reads
    /// the one before it and is its only reader, so the maps between them need not be stored.
    pub fn chain_from(&self, first: usize) -> &[Layer<'a>] {
        let follows = |index: usize| {
            let before = Map(index);
            let is_in_head = |index: usize| matches!(self.layers[index].part, Part::Head(_));
            self.layers[index].inputs.contains(&before)
                && self.layers_reading(before) == 1
                && !self.is_read_out(before)
                && is_in_head(index) == is_in_head(first)
        };
        let more = (first + 1..self.layers.len()).take_while(|&index| follows(index));
        &self.layers[first..=first + more.count()]
    }

    fn push(&mut self, layer: Layer<'a>, channels: usize) -> Map {
        let map = self.geometry.push(&layer.op, &layer.inputs);
        self.layers.push(layer);
        self.channels.push(channels);
        map
    }

    fn push_head(&mut self, number: usize, head: &'a Head, from: Map, kernels: KernelChoice) {
        let part = Part::Head(number + 1);
        let joined = match kernels {
            KernelChoice::Fastest => joined_parts(head),
            KernelChoice::General => None,
        };
        let mut scores;
        let mut details = None;
        if let Some(ops) = joined {
            scores = self.push_branch(ops.into_iter().map(Cow::Owned), from, part);
            let all = scores.channels.end;
            scores.channels.end -= head.detail_channels();
            details = Some(MapChannels {
                map: scores.map,
                channels: scores.channels.end..all,
            });
        } else {
            scores = self.push_branch(head.scores.iter().map(Cow::Borrowed), from, part);
            if !head.details.is_empty() {
                let ops = head.details.iter().map(Cow::Borrowed);
                details = Some(self.push_branch(ops, from, part));
            }
        }
        self.readouts.push(Readout {
            head: number,
            scores,
            details,
        });
    }

    /// Adds convolutions that each read the one before, and returns all channels of the last map.
    fn push_branch(
        &mut self,
        ops: impl Iterator<Item = Cow<'a, Op>>,
        mut map: Map,
        part: Part,
    ) -> MapChannels {
        for op in ops {
            let channels = op.filters().map_or(self.channels(map), Conv::outputs);
            let inputs = vec![map];
            map = self.push(Layer { op, inputs, part }, channels);
        }
        MapChannels {
            map,
            channels: 0..self.channels(map),
        }
    }
}

/// Where a head's scores and details each come from one dense convolution, or from a dense and a
/// depthwise one, this makes such layers of both. Their channels are the scores and then the
/// details, and they take one launch.
fn joined_parts(head: &Head) -> Option<Vec<Op>> {
    if let ([Op::Conv(scores)], [Op::Conv(details)]) = (&head.scores[..], &head.details[..]) {
        return Some(vec![Op::Conv(scores.side_by_side(details)?)]);
    }
    let (scores_dense, scores_depthwise) = as_unit(&head.scores)?;
    let (details_dense, details_depthwise) = as_unit(&head.details)?;
    Some(vec![
        Op::Conv(scores_dense.side_by_side(details_dense)?),
        Op::Depthwise(scores_depthwise.side_by_side(details_depthwise)?),
    ])
}

fn as_unit(ops: &[Op]) -> Option<(&Conv, &Conv)> {
    match ops {
        [Op::Conv(dense), Op::Depthwise(depthwise)] => Some((dense, depthwise)),
        // With one channel, a dense convolution is also a depthwise one.
        [Op::Conv(dense), Op::Conv(single)] if single.inputs() == 1 && single.outputs() == 1 => {
            Some((dense, single))
        }
        _ => None,
    }
}
