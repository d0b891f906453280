//! A network as data: nodes in order, and the heads that are read out of it.
//!
//! A graph checks only that its shapes fit. What can run it is for each runtime to say.

use std::fmt;

use crate::input::{Input, Layout};
use crate::ops::{Conv, Op};
use crate::size::Size;

/// The number of a map in its graph. Node `n` makes map `n + 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Map(pub usize);

impl Map {
    /// The map that the [`Input`] makes from the pixels.
    pub const FIRST: Self = Self(0);
}

/// An operation, and the earlier maps that it reads.
#[derive(Clone, Debug)]
pub struct Node {
    /// What the node computes.
    pub op: Op,
    /// One map, or two for a sum.
    pub inputs: Vec<Map>,
}

/// What is read out of a graph: the cells that score above a threshold, with their details.
///
/// Both lists hold convolutions that keep a map's size. Each list is applied in turn to the map
/// `from`.
#[derive(Clone, Debug)]
pub struct Head {
    /// The map that the head reads.
    pub from: Map,
    /// Each channel of their result is a score. Without any, the channels of `from` are the scores.
    pub scores: Vec<Op>,
    /// The channels of their result come back with each candidate, so a runtime needs to compute
    /// them only at those cells.
    pub details: Vec<Op>,
}

impl Head {
    /// A head whose scores are the channels of a map, and which has no details.
    pub fn plain(from: Map) -> Self {
        Self {
            from,
            scores: Vec::new(),
            details: Vec::new(),
        }
    }

    /// Whether the head has no layers of its own.
    pub fn is_plain(&self) -> bool {
        self.scores.is_empty() && self.details.is_empty()
    }

    /// The number of values that come back with each candidate.
    pub fn detail_channels(&self) -> usize {
        last_channels(&self.details).unwrap_or(0)
    }
}

/// A network whose shapes have been checked to fit.
#[derive(Clone, Debug)]
pub struct Graph {
    input: Input,
    nodes: Vec<Node>,
    heads: Vec<Head>,
    /// The number of channels in each map.
    channels: Vec<usize>,
}

impl Graph {
    /// A graph that has only its first map.
    pub fn new(input: Input) -> Self {
        Self {
            input,
            nodes: Vec::new(),
            heads: Vec::new(),
            channels: vec![3],
        }
    }

    /// Adds a node and returns its map, or says why it does not fit its inputs.
    pub fn push(&mut self, op: Op, inputs: &[Map]) -> Result<Map, String> {
        let mut input_channels = Vec::new();
        for &input in inputs {
            input_channels.push(self.checked_channels(input)?);
        }
        let channels = op.channels(&input_channels)?;
        if let Layout::Chip { size } = self.input.layout
            && output_size(&op, inputs, &self.sizes(size)).area() == 0
        {
            return Err("its input is too small for it".into());
        }
        self.nodes.push(Node {
            op,
            inputs: inputs.into(),
        });
        self.channels.push(channels);
        Ok(self.last_map())
    }

    /// Adds a head, or says why it does not fit. All heads have the same number of details.
    pub fn add_head(&mut self, head: Head) -> Result<(), String> {
        for ops in [&head.scores, &head.details] {
            let mut channels = self.checked_channels(head.from)?;
            for op in ops {
                if !op.filters().is_some_and(Conv::keeps_size) {
                    return Err(format!(
                        "a head has only convolutions that keep a map's size, and not {op}"
                    ));
                }
                channels = op.channels(&[channels])?;
            }
        }
        let details = head.detail_channels();
        if self
            .heads
            .iter()
            .any(|other| other.detail_channels() != details)
        {
            return Err("the heads have different numbers of details".into());
        }
        if self.heads.len() > u8::MAX.into() || self.score_channels(&head) > u16::MAX.into() {
            return Err("there are too many heads or scores".into());
        }
        self.heads.push(head);
        Ok(())
    }

    /// How pixels become the first map.
    pub fn input(&self) -> Input {
        self.input
    }

    /// The nodes, in an order in which they can be computed.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The heads, in the order of their numbers.
    pub fn heads(&self) -> &[Head] {
        &self.heads
    }

    /// The map that the last node makes.
    pub fn last_map(&self) -> Map {
        Map(self.nodes.len())
    }

    /// Whether all that is read out of the graph is its last map, as it is.
    pub fn has_one_plain_head(&self) -> bool {
        matches!(&self.heads[..], [head] if head.is_plain() && head.from == self.last_map())
    }

    /// The number of channels in a map.
    pub fn channels(&self, map: Map) -> usize {
        self.channels[map.0]
    }

    /// The number of scores that a head has for each cell.
    pub fn score_channels(&self, head: &Head) -> usize {
        last_channels(&head.scores).unwrap_or(self.channels(head.from))
    }

    /// The size of each map, for a first map of this size.
    pub fn sizes(&self, first: Size) -> Vec<Size> {
        let mut sizes = vec![first];
        for node in &self.nodes {
            sizes.push(output_size(&node.op, &node.inputs, &sizes));
        }
        sizes
    }

    /// How many times nodes and heads read a map.
    pub fn readers(&self, map: Map) -> usize {
        let inputs = self.nodes.iter().flat_map(|node| &node.inputs);
        let by_nodes = inputs.filter(|&&input| input == map).count();
        let by_heads = self.heads.iter().filter(|head| head.from == map).count();
        by_nodes + by_heads
    }

    /// Whether all that reads the first map is a dense convolution, and not part of a head.
    pub fn only_dense_layers_read_the_pixels(&self) -> bool {
        let is_dense_reader =
            |node: &&Node| matches!(node.op, Op::Conv(_)) && node.inputs == [Map::FIRST];
        self.nodes.iter().filter(is_dense_reader).count() == self.readers(Map::FIRST)
    }

    fn checked_channels(&self, map: Map) -> Result<usize, String> {
        match self.channels.get(map.0) {
            Some(&channels) => Ok(channels),
            None => Err(format!("it reads layer {}, which comes after it", map.0)),
        }
    }
}

/// The number of channels that the last of a head's convolutions makes.
fn last_channels(ops: &[Op]) -> Option<usize> {
    Some(ops.last()?.filters()?.outputs())
}

fn output_size(op: &Op, inputs: &[Map], sizes: &[Size]) -> Size {
    let input_sizes = inputs.iter().map(|input| sizes[input.0]);
    op.output(input_sizes.fold(Size::default(), Size::holding_both))
}

/// Prints a line for each node, and for each operation of a head.
impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (number, Node { op, inputs }) in (1..).zip(&self.nodes) {
            write!(f, "layer {number:<6} {op}")?;
            if inputs[..] != [Map(number - 1)] {
                let layers: Vec<String> = inputs.iter().map(|input| input.0.to_string()).collect();
                write!(f, ", of layer {}", layers.join(" and "))?;
            }
            writeln!(f)?;
        }
        for (number, head) in (1..).zip(&self.heads) {
            for (part, ops) in [("scores", &head.scores), ("details", &head.details)] {
                for op in ops {
                    writeln!(f, "head {number:<7} {part} of layer {}: {op}", head.from.0)?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array4;

    use super::*;
    use crate::ops::{Activation, Axis, Pool};

    fn graph() -> Graph {
        Graph::new(Input {
            layout: Layout::Pyramid,
            mean: [0.0; 3],
            scale: 1.0,
        })
    }

    fn conv() -> Conv {
        let axis = Axis::new(3, 1, 1);
        Conv {
            weights: Array4::zeros((4, 3, 3, 3)),
            bias: vec![0.0; 4],
            rows: axis,
            columns: axis,
            activation: Activation::None,
        }
    }

    #[test]
    fn any_op_fits_any_layout() {
        let mut graph = graph();
        let pooled = graph.push(Op::AvgPool(Pool::HALVING), &[Map::FIRST]);
        let doubled = graph.push(Op::Upsample, &[pooled.unwrap()]);
        let sum = graph.push(Op::Add { relu: true }, &[doubled.unwrap(), Map::FIRST]);
        assert_eq!(sum, Ok(Map(3)));
    }

    #[test]
    fn a_layer_that_contradicts_itself_is_refused() {
        let changes: [fn(&mut Conv); 6] = [
            |conv| conv.activation = Activation::Prelu(vec![0.5; 3]),
            |conv| conv.bias.truncate(3),
            |conv| conv.rows.kernel = 5,
            |conv| conv.columns.stride = 0,
            |conv| conv.columns.pad = 3,
            |conv| conv.weights = Array4::zeros((4, 2, 3, 3)),
        ];
        assert!(graph().push(Op::Conv(conv()), &[Map::FIRST]).is_ok());
        for change in changes {
            let mut conv = conv();
            change(&mut conv);
            assert!(graph().push(Op::Conv(conv), &[Map::FIRST]).is_err());
        }
    }

    #[test]
    fn a_map_that_does_not_exist_is_refused() {
        assert!(graph().push(Op::Upsample, &[Map(1)]).is_err());
        assert!(graph().add_head(Head::plain(Map(1))).is_err());
    }
}
