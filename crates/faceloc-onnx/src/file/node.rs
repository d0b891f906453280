//! One node, as the file has it.

use super::attributes::Attributes;
use crate::wire::{each_field, printable, push_within, quoted};

/// The numbers of a `NodeProto`'s fields in `onnx.proto`.
const INPUT: u64 = 1;
const OUTPUT: u64 = 2;
const NAME: u64 = 3;
const OP_TYPE: u64 = 4;
const ATTRIBUTE: u64 = 5;
const DOMAIN: u64 = 7;

const MOST_PORTS: usize = 256;

#[derive(Clone, Default)]
pub struct Node<'a> {
    /// Its place in the file, from 1.
    pub number: usize,
    pub name: &'a str,
    /// The name of its op, safe to print. That of another domain than ONNX's own starts with the
    /// domain.
    pub op: String,
    /// An input or output that is left out has an empty name.
    pub inputs: Vec<&'a str>,
    pub outputs: Vec<&'a str>,
    pub attributes: Attributes<'a>,
}

impl<'a> Node<'a> {
    pub(super) fn read(message: &'a [u8], number: usize) -> Result<Self, String> {
        let mut node = Self {
            number,
            ..Self::default()
        };
        let mut domain = "";
        let add_port = |ports: &mut Vec<&'a str>, name| {
            push_within(ports, name, MOST_PORTS, "inputs or outputs on one node")
        };
        each_field(message, |number, field| {
            match number {
                INPUT => add_port(&mut node.inputs, field.text()?)?,
                OUTPUT => add_port(&mut node.outputs, field.text()?)?,
                NAME => node.name = field.text()?,
                OP_TYPE => node.op = printable(field.text()?),
                ATTRIBUTE => node.attributes.add(field.bytes()?)?,
                DOMAIN => domain = field.text()?,
                _ => {}
            }
            Ok(())
        })?;
        if !is_standard(domain) {
            node.op = format!("{}.{}", printable(domain), node.op);
        }
        Ok(node)
    }

    /// The name of its first output, which is the only one that faceloc computes.
    pub fn output(&self) -> &'a str {
        self.outputs.first().copied().unwrap_or("")
    }

    /// The names that it reads.
    pub fn given_inputs(&self) -> impl Iterator<Item = &'a str> {
        self.inputs.iter().copied().filter(|name| !name.is_empty())
    }

    /// What errors call it. One without a name is called by its output.
    pub fn label(&self) -> String {
        let name = if self.name.is_empty() {
            self.output()
        } else {
            self.name
        };
        format!("node {}, {} ({})", self.number, quoted(name), self.op)
    }
}

/// Whether a domain is that of ONNX's own ops.
pub(super) fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}
