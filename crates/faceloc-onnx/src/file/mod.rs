//! An ONNX file as a neutral graph, node for node.

mod attributes;
mod graph;
mod node;
mod port;

pub use attributes::Attributes;
pub use graph::{Graph, count_outputs, is_onnx};
pub use node::Node;
pub use port::Port;
