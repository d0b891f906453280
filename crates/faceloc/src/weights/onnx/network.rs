//! What is read from an ONNX file.

use std::fmt::Display;

use faceloc_tensor::{Map, Op};

/// All that a file computes. Map 0 is its input, and layer `n` makes map `n + 1`.
#[derive(Default)]
pub struct Network {
    pub layers: Vec<Layer>,
    pub outputs: Vec<Output>,
}

/// A node that computes a map, together with any ReLU after it.
pub struct Layer {
    /// What errors call the node.
    pub(super) label: String,
    pub op: Op,
    pub inputs: Vec<Map>,
}

/// One of the file's outputs, which is a layer's map as a list of cells.
pub struct Output {
    pub name: String,
    pub map: Map,
    pub channels: usize,
    /// Whether the file applies the sigmoid to the map.
    pub sigmoid: bool,
}

impl Network {
    /// The layer that makes a map. No layer makes the input.
    pub fn layer(&self, map: Map) -> &Layer {
        &self.layers[map.0 - 1]
    }
}

impl Layer {
    /// An error that names this layer's node.
    pub fn refuse(&self, cause: impl Display) -> String {
        format!("{}: {cause}", self.label)
    }
}
