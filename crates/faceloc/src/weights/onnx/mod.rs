//! Reads the layers of an ONNX file.
//!
//! A node that faceloc cannot run refuses the whole file, and the error names that node. Every
//! error here is a cause without the file's name.

mod attributes;
mod network;
mod ops;
mod proto;
mod reader;
mod values;

pub use network::{Layer, Network};
use prost::Message;
use proto::{ModelProto, NodeProto, ValueInfoProto, decode_all};
use reader::GraphReader;

use super::file::not_a_model;

/// For comparison, YuNet has 0.3 MB, in 163 nodes.
const MOST_BYTES: usize = 32 << 20;
const MOST_NODES: usize = 4096;

/// One of the outputs that tell a YuNet from any other network.
const OUTPUT_OF_YUNET: &str = "obj_8";

/// The first bytes of two of a model's protobuf fields: the version of the format, and of the
/// model.
const FORMAT_VERSION_KEY: u8 = 0x08;
const MODEL_VERSION_KEY: u8 = 0x28;

/// The bits of a field's first byte that give its type, and the type that has a length.
const WIRE_TYPE: u8 = 0b111;
const HAS_LENGTH: u8 = 2;

/// Whether a file starts as an ONNX model does: with the format's version, and then another field.
pub fn is_onnx(bytes: &[u8]) -> bool {
    let &[FORMAT_VERSION_KEY, 1..=0x7f, next_key, ..] = bytes else {
        return false;
    };
    next_key & WIRE_TYPE == HAS_LENGTH || next_key == MODEL_VERSION_KEY
}

/// Reads a network from the bytes of its file.
pub fn parse(bytes: &[u8]) -> Result<Network, String> {
    if !is_onnx(bytes) {
        let cause = not_a_model(bytes).unwrap_or("this is not an ONNX file");
        return Err(cause.into());
    }
    if bytes.len() > MOST_BYTES {
        let megabytes = MOST_BYTES >> 20;
        return Err(not_yunet(&format!("it is larger than {megabytes} MB")));
    }
    let model = ModelProto::decode(bytes).map_err(proto::damaged)?;
    let graph = model
        .graph
        .ok_or("the ONNX file is cut short, or has no graph")?;
    let outputs: Vec<ValueInfoProto> = decode_all(&graph.outputs, "outputs", MOST_NODES)?;
    // This check comes before the nodes, since another network would not run whatever those were.
    if !outputs.iter().any(|output| output.name == OUTPUT_OF_YUNET) {
        return Err(not_yunet(&format!("it has no output {OUTPUT_OF_YUNET}")));
    }
    let nodes: Vec<NodeProto> = decode_all(&graph.nodes, "nodes", MOST_NODES)?;

    let mut reader = GraphReader::new(&nodes, &outputs);
    reader.add_constants(decode_all(&graph.initializers, "constants", MOST_NODES)?);
    reader.add_image(decode_all(&graph.inputs, "inputs", MOST_NODES)?)?;
    for (index, node) in nodes.iter().enumerate() {
        let label = label(node, index + 1);
        reader
            .add_node(node, &label)
            .map_err(|cause| format!("{label}: {cause}"))?;
    }
    for output in &outputs {
        reader.add_output(&output.name)?;
    }
    Ok(reader.into_network())
}

/// What errors call a node. One without a name is called by its output.
fn label(node: &NodeProto, number: usize) -> String {
    let name = match node.outputs.first() {
        Some(output) if node.name.is_empty() => output,
        _ => &node.name,
    };
    let op_type = node.op_type.escape_default();
    format!("node {number}, {name:?} ({op_type})")
}

fn not_yunet(evidence: &str) -> String {
    format!(
        "this is not a YuNet of 2023 ({evidence}), and faceloc runs no other ONNX detector; \
         run yours elsewhere, and give its boxes to the library's face_encodings or face_landmarks"
    )
}
