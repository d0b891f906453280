//! A file that has been read, and the steps that take it to a network.

use std::ops::RangeInclusive;

use faceloc_tensor::{Map, Size};

use crate::budget::Budget;
use crate::constant::Element;
use crate::file::{Graph, Node, Port, is_onnx};
use crate::network::Network;
use crate::view::{CELLS, PLANES, View};
use crate::walk::Walk;
use crate::{cost, fuse, passes, shapes};

/// Earlier opsets broadcast by other rules, and later ones are not known yet.
const OPSETS: RangeInclusive<i64> = 7..=27;

/// The most lacking ops that an error lists.
const MOST_LISTED: usize = 40;

const COLOURS: usize = 3;
const CHANNELS_FIRST: [i64; 4] = [0, 3, 1, 2];

/// An ONNX file's graph, without the nodes that no output needs. It borrows its weights from the
/// file.
pub struct Model<'a> {
    graph: Graph<'a>,
    file_bytes: usize,
}

/// What a file says of the image that it takes.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct ImageInput {
    /// The width, if the file fixes it.
    pub width: Option<usize>,
    /// The height, if the file fixes it.
    pub height: Option<usize>,
    /// Whether the input has 8 bits for each value, and not floats.
    pub is_bytes: bool,
    batch: usize,
    has_channels_last: bool,
}

impl<'a> Model<'a> {
    /// Reads the bytes of a file. This takes no time to speak of, whatever the size of its weights.
    pub fn read(file: &'a [u8]) -> Result<Self, String> {
        if !is_onnx(file) {
            return Err("this is not an ONNX file".into());
        }
        let mut graph = Graph::read(file)?;
        passes::sort_nodes(&mut graph)?;
        passes::join_normalisation(&mut graph, &Budget::for_file(0));
        passes::drop_unused(&mut graph);
        Ok(Self {
            graph,
            file_bytes: file.len(),
        })
    }

    /// The outputs, as the file declares them.
    pub fn outputs(&self) -> &[Port<'a>] {
        &self.graph.outputs
    }

    /// Whether any node has this op.
    pub fn has_op(&self, op: &str) -> bool {
        self.graph.nodes.iter().any(|node| node.op == op)
    }

    /// The ops that the image goes through first, but for those that only rearrange it or change
    /// its type.
    pub fn first_ops(&self) -> impl Iterator<Item = &str> {
        let is_arranging = |op: &&str| matches!(*op, "Cast" | "Identity" | "Transpose");
        let ops = self.first_nodes().map(|node| node.op.as_str());
        ops.filter(move |op| !is_arranging(op))
    }

    /// The first reader of the image, then the first reader of that node's output, and so on.
    fn first_nodes(&self) -> impl Iterator<Item = &Node<'a>> {
        let mut name = self.graph.inputs.first().map(|input| input.name);
        self.graph.nodes.iter().filter(move |node| {
            let is_next = node.op != "Shape" && node.given_inputs().any(|own| Some(own) == name);
            if is_next {
                name = Some(node.output());
            }
            is_next
        })
    }

    /// The input, which has to be one colour image.
    pub fn image_input(&self) -> Result<ImageInput, String> {
        let [input] = &self.graph.inputs[..] else {
            let count = self.graph.inputs.len();
            return Err(format!("it has {count} inputs, and not one image"));
        };
        let (batch, height, width, has_channels_last) = match input.shape[..] {
            [] => (None, None, None, self.starts_with_channels_last()),
            [batch, Some(COLOURS), height, width] => (batch, height, width, false),
            [batch, height, width, Some(COLOURS)] => (batch, height, width, true),
            [batch, height, width, None] if self.starts_with_channels_last() => {
                (batch, height, width, true)
            }
            [batch, None, height, width] => (batch, height, width, false),
            _ => {
                return Err(format!(
                    "its input has the shape {}, which is not that of colour images",
                    input.shape_text()
                ));
            }
        };
        Ok(ImageInput {
            width,
            height,
            is_bytes: input.element == Some(Element::Unsigned { bits: 8 }),
            batch: batch.unwrap_or(1),
            has_channels_last,
        })
    }

    fn starts_with_channels_last(&self) -> bool {
        let mut before_layers = self.first_nodes().take_while(|node| node.op != "Conv");
        before_layers.any(|node| {
            let order = node.attributes.clone().ints("perm");
            node.op == "Transpose" && order == Ok(Some(CHANNELS_FIRST.into()))
        })
    }

    /// Fails with a list of all the ops that faceloc lacks for this file.
    pub fn check_ops(&self) -> Result<(), String> {
        check_ops(&self.graph)
    }

    /// The layers for an image of this size, with as few of them as merging leaves.
    pub fn to_network(&self, size: Size) -> Result<Network, String> {
        self.check_ops()?;
        let input = self.image_input()?;
        let lengths = [input.batch, COLOURS, size.height, size.width];
        shapes::count(&lengths)?;
        let order = if input.has_channels_last {
            CELLS
        } else {
            PLANES
        };
        let image = View::new(Map::FIRST, lengths, order);

        let budget = Budget::for_file(self.file_bytes);
        let walk = Walk::through(&self.graph, self.graph.inputs[0].name, image, &budget)?;
        let mut network = walk.into_network()?;
        fuse::fuse(&mut network);
        cost::check(&network, size)?;
        Ok(network)
    }
}

pub fn check_ops(graph: &Graph<'_>) -> Result<(), String> {
    let mut lacking = passes::lacking_ops(graph);
    if lacking.len() > MOST_LISTED {
        let more = lacking.split_off(MOST_LISTED).len();
        lacking.push(format!("and {more} more"));
    }
    if !lacking.is_empty() {
        let list = lacking.join(", ");
        return Err(format!("it needs ops that faceloc does not run: {list}"));
    }
    if !OPSETS.contains(&graph.opset) {
        return Err(format!(
            "its opset is {}, and faceloc reads {} to {}; onnx.version_converter converts it",
            graph.opset,
            OPSETS.start(),
            OPSETS.end()
        ));
    }
    Ok(())
}
