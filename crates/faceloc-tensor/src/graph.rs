//! A network as data: nodes in order, and the heads that are read out of it.

use std::fmt;

use crate::{Input, Layout, Op, Size};

/// A map of a graph. Node `n` makes map `n + 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Map(pub usize);

impl Map {
    /// The map that the [`Input`] makes.
    pub const FIRST: Self = Self(0);
}

/// An operation, and the earlier maps that it reads.
#[derive(Clone, Debug)]
pub struct Node {
    /// What it computes.
    pub op: Op,
    /// One, or two for a sum.
    pub inputs: Vec<Map>,
}

/// What is read out of a graph: the cells that score above a threshold, with their details.
///
/// Both lists are convolutions that keep a map's size, applied in turn to the map `from`.
#[derive(Clone, Debug)]
pub struct Head {
    /// Where the head sits.
    pub from: Map,
    /// Each channel of their result is a score. If there are none, the channels of `from` are the scores.
    pub scores: Vec<Op>,
    /// The channels of their result come back with each candidate, so they are needed at those cells alone.
    pub details: Vec<Op>,
}

impl Head {
    /// The values that come back with each candidate.
    pub fn detail_channels(&self) -> usize {
        self.details
            .last()
            .and_then(Op::filters)
            .map_or(0, |conv| conv.outputs())
    }
}

/// A network whose shapes have been checked to fit.
#[derive(Clone, Debug)]
pub struct Graph {
    /// How pixels become the first map.
    pub input: Input,
    nodes: Vec<Node>,
    heads: Vec<Head>,
    /// For each map.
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
        let channels = op.channels(
            &inputs
                .iter()
                .map(|&input| self.channels(input))
                .collect::<Vec<_>>(),
        )?;
        match self.input.layout {
            Layout::Pyramid if matches!(op, Op::Conv(_)) && inputs == [Map(self.nodes.len())] => {}
            Layout::Pyramid => {
                return Err("a graph over a pyramid is a chain of convolutions".into());
            }
            Layout::Padded { multiple } => self.check_padded(&op, inputs, multiple)?,
            Layout::Chip { .. } if matches!(op, Op::Depthwise(_) | Op::Upsample) => {
                return Err(
                    "a graph over chips has only dense convolutions, pools and sums".into(),
                );
            }
            Layout::Chip { size } if output_size(&op, inputs, &self.sizes(size)).area() == 0 => {
                return Err("its input is too small for it".into());
            }
            Layout::Chip { .. } => {}
        }
        self.nodes.push(Node {
            op,
            inputs: inputs.into(),
        });
        self.channels.push(channels);
        Ok(Map(self.nodes.len()))
    }

    /// Over a padded input each map is the first one at a whole stride, so that sums fit at every size of image.
    fn check_padded(&self, op: &Op, inputs: &[Map], multiple: usize) -> Result<(), String> {
        let sizes = self.sizes(Size::new(multiple, multiple));
        let input = sizes[inputs[0].0];
        if inputs.iter().any(|&other| {
            sizes[other.0] != input || self.channels(other) != self.channels(inputs[0])
        }) {
            return Err("its inputs have different shapes".into());
        }
        if matches!(op, Op::AvgPool(_)) {
            return Err("only a graph over chips has mean pools".into());
        }
        let output = op.output(input);
        let larger = |size: Size| Size::new(1000 * size.width, 1000 * size.height);
        let in_proportion =
            output.width == output.height && op.output(larger(input)) == larger(output);
        if !in_proportion || output.width == 0 || !multiple.is_multiple_of(output.width) {
            return Err(format!(
                "its result is not the image at a stride that divides {multiple}"
            ));
        }
        Ok(())
    }

    /// Adds a head, or says why it does not fit. All heads have the same number of details.
    pub fn add_head(&mut self, head: Head) -> Result<(), String> {
        for ops in [&head.scores, &head.details] {
            let mut channels = self.channels(head.from);
            for op in ops {
                if op.filters().is_none() || op.output(Size::new(64, 64)) != Size::new(64, 64) {
                    return Err(format!(
                        "a head has only convolutions that keep a map's size, and not {op}"
                    ));
                }
                channels = op.channels(&[channels])?;
            }
        }
        let is_plain =
            head.from == Map(self.nodes.len()) && head.scores.is_empty() && head.details.is_empty();
        let takes_any = matches!(self.input.layout, Layout::Padded { .. });
        if !(takes_any || is_plain && self.heads.is_empty()) {
            return Err(
                "a graph over a pyramid or chips has one head, which is its last map".into(),
            );
        }
        if self
            .heads
            .iter()
            .any(|other| other.detail_channels() != head.detail_channels())
        {
            return Err("the heads have different numbers of details".into());
        }
        if self.heads.len() > u8::MAX.into() || self.score_channels(&head) > u16::MAX.into() {
            return Err("there are too many heads or scores".into());
        }
        self.heads.push(head);
        Ok(())
    }

    /// In the order in which they can be computed.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// In the order of their numbers.
    pub fn heads(&self) -> &[Head] {
        &self.heads
    }

    /// The channels of a map.
    pub fn channels(&self, map: Map) -> usize {
        self.channels[map.0]
    }

    /// The scores that a head has for each cell.
    pub fn score_channels(&self, head: &Head) -> usize {
        head.scores
            .last()
            .and_then(Op::filters)
            .map_or(self.channels(head.from), |conv| conv.outputs())
    }

    /// The size of each map, for a first map of this size.
    pub fn sizes(&self, first: Size) -> Vec<Size> {
        let mut sizes = vec![first];
        for node in &self.nodes {
            sizes.push(output_size(&node.op, &node.inputs, &sizes));
        }
        sizes
    }

    /// How many nodes and heads read a map.
    pub fn readers(&self, map: Map) -> usize {
        let by_nodes = self
            .nodes
            .iter()
            .flat_map(|node| &node.inputs)
            .filter(|&&input| input == map)
            .count();
        by_nodes + self.heads.iter().filter(|head| head.from == map).count()
    }
}

fn output_size(op: &Op, inputs: &[Map], sizes: &[Size]) -> Size {
    let holding_both = |a: Size, b: Size| Size::new(a.width.max(b.width), a.height.max(b.height));
    op.output(
        inputs
            .iter()
            .map(|input| sizes[input.0])
            .fold(Size::default(), holding_both),
    )
}

/// A line for each node, and for each operation of a head.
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
