//! The whole of a file: its nodes, its stored constants, and its inputs and outputs.

use std::collections::HashMap;

use super::node::{Node, is_standard};
use super::port::Port;
use crate::constant;
use crate::wire::{self, Field, each_field, push_within};

/// The numbers of fields in `onnx.proto`: of the model, of an opset, and of the graph.
const GRAPH: u64 = 7;
const OPSET_IMPORT: u64 = 8;
const DOMAIN: u64 = 1;
const VERSION: u64 = 2;
const NODE: u64 = 1;
const INITIALIZER: u64 = 5;
const INPUT: u64 = 11;
const OUTPUT: u64 = 12;
const SPARSE_INITIALIZER: u64 = 15;

/// The most nodes, constants or inputs. For comparison, IResNet-100 has 256 nodes.
const MOST_ENTRIES: usize = 1 << 15;
const MOST_OUTPUTS: usize = 256;

/// The first bytes of two of a model's fields: the version of the format, and of the model.
const FORMAT_VERSION_KEY: u8 = 0x08;
const MODEL_VERSION_KEY: u8 = 0x28;

/// The bits of a field's first byte that give its type, and the type that has a length.
const WIRE_TYPE: u8 = 0b111;
const HAS_LENGTH: u8 = 2;

#[derive(Default)]
pub struct Graph<'a> {
    /// The version of ONNX's own ops.
    pub opset: i64,
    pub nodes: Vec<Node<'a>>,
    /// The encoded `TensorProto` of each constant, by its name.
    pub stored: HashMap<&'a str, &'a [u8]>,
    /// Old exporters list the constants here too.
    pub inputs: Vec<Port<'a>>,
    pub outputs: Vec<Port<'a>>,
}

impl<'a> Graph<'a> {
    pub fn read(file: &'a [u8]) -> Result<Self, String> {
        let mut graph = Self {
            opset: opset(file)?,
            ..Self::default()
        };
        let mut stored = Vec::new();
        each_field(graph_message(file)?, |number, field| match number {
            NODE => {
                let node = Node::read(field.bytes()?, graph.nodes.len() + 1)?;
                push_within(&mut graph.nodes, node, MOST_ENTRIES, "nodes")
            }
            INITIALIZER => push_within(&mut stored, field.bytes()?, MOST_ENTRIES, "constants"),
            INPUT => {
                let input = Port::read(field.bytes()?)?;
                push_within(&mut graph.inputs, input, MOST_ENTRIES, "inputs")
            }
            OUTPUT => {
                let output = Port::read(field.bytes()?)?;
                push_within(&mut graph.outputs, output, MOST_OUTPUTS, "outputs")
            }
            SPARSE_INITIALIZER => Err("it has sparse weights, which faceloc does not read".into()),
            _ => Ok(()),
        })?;
        for message in stored {
            graph.stored.insert(constant::name_of(message)?, message);
        }
        Ok(graph)
    }

    /// The node that makes each name.
    pub fn makers(&self) -> HashMap<&'a str, &Node<'a>> {
        let named = self.nodes.iter().filter(|node| !node.output().is_empty());
        named.map(|node| (node.output(), node)).collect()
    }

    /// How often each name is read, by nodes and as an output.
    pub fn uses(&self) -> HashMap<&'a str, usize> {
        let by_nodes = self.nodes.iter().flat_map(Node::given_inputs);
        let mut uses = HashMap::new();
        for name in by_nodes.chain(self.outputs.iter().map(|output| output.name)) {
            *uses.entry(name).or_default() += 1;
        }
        uses
    }
}

/// Whether a file starts as an ONNX model does: with the format's version, and then another field.
pub fn is_onnx(bytes: &[u8]) -> bool {
    let &[FORMAT_VERSION_KEY, 1..=0x7f, next_key, ..] = bytes else {
        return false;
    };
    next_key & WIRE_TYPE == HAS_LENGTH || next_key == MODEL_VERSION_KEY
}

/// The number of a file's outputs, if it is a whole ONNX file. This steps over its nodes and
/// weights without reading them.
pub fn count_outputs(file: &[u8]) -> Option<usize> {
    if !is_onnx(file) {
        return None;
    }
    let mut count = 0;
    let count_output = |number, _| {
        count += usize::from(number == OUTPUT);
        Ok(())
    };
    each_field(graph_message(file).ok()?, count_output).ok()?;
    Some(count)
}

fn graph_message(file: &[u8]) -> Result<&[u8], String> {
    let field = wire::find(file, GRAPH)?;
    field
        .ok_or("the ONNX file is cut short, or has no graph")?
        .bytes()
}

fn opset(file: &[u8]) -> Result<i64, String> {
    let mut version = None;
    each_field(file, |number, field| {
        if number != OPSET_IMPORT {
            return Ok(());
        }
        let import = field.bytes()?;
        if is_standard(wire::find(import, DOMAIN)?.map_or(Ok(""), Field::text)?) {
            version = wire::find(import, VERSION)?;
        }
        Ok(())
    })?;
    version
        .ok_or("the ONNX file is cut short, or names no opset")?
        .int()
}
