//! What an ONNX file computes, in faceloc's own ops.

use std::fmt::Display;

use faceloc_tensor::{Map, Op, Size};

/// The layers of a file, for one size of image. Map 0 is the image as `(value - mean) * scale`, and
/// layer `n` makes map `n + 1`.
#[non_exhaustive]
pub struct Network {
    /// What the file subtracts from each channel of its input before anything else.
    pub mean: Vec<f32>,
    /// What it then multiplies them all by.
    pub scale: f32,
    /// The layers, in the order of the file's nodes.
    pub layers: Vec<Layer>,
    /// The outputs, in the order of the file.
    pub outputs: Vec<Output>,
}

/// A node that computes a map, with all that has been merged into it.
#[non_exhaustive]
pub struct Layer {
    /// What errors call the node.
    pub(crate) label: String,
    /// What it computes.
    pub op: Op,
    /// The maps that it reads.
    pub inputs: Vec<Map>,
    /// The number of channels in its result.
    pub channels: usize,
    /// The size of its result.
    pub size: Size,
}

/// One of the file's outputs, which holds the values of a map.
#[derive(Clone)]
#[non_exhaustive]
pub struct Output {
    /// Its name, in quotes and safe to print.
    pub name: String,
    /// The map whose values it holds.
    pub map: Map,
    /// The number of channels in that map.
    pub channels: usize,
    /// The size of that map.
    pub size: Size,
    /// The shape in which the file gives the values.
    pub shape: Vec<usize>,
    /// Whether the values come by row, then by column, and last by channel.
    pub is_by_cell: bool,
    /// What the file does to them last.
    pub ending: Ending,
}

/// A function that faceloc takes only at the end of a network, and leaves to the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The output is the map as it is.
    Plain,
    /// The sigmoid of each value.
    Sigmoid,
    /// The vector divided by its length.
    UnitLength,
}

impl Network {
    /// The layer that makes a map. No layer makes the image.
    pub fn layer(&self, map: Map) -> &Layer {
        &self.layers[map.0 - 1]
    }

    /// For each map, how often layers and outputs read it.
    pub(crate) fn readers(&self) -> Vec<usize> {
        let by_layers = self.layers.iter().flat_map(|layer| &layer.inputs);
        let mut readers = vec![0; self.layers.len() + 1];
        for map in by_layers.chain(self.outputs.iter().map(|output| &output.map)) {
            readers[map.0] += 1;
        }
        readers
    }

    /// For each map, whether it is one of `wanted` or any of those depends on it.
    pub fn needed_for(&self, wanted: impl IntoIterator<Item = Map>) -> Vec<bool> {
        let mut needed = vec![false; self.layers.len() + 1];
        for map in wanted {
            needed[map.0] = true;
        }
        for (index, layer) in self.layers.iter().enumerate().rev() {
            if needed[index + 1] {
                for input in &layer.inputs {
                    needed[input.0] = true;
                }
            }
        }
        needed
    }
}

impl Layer {
    /// An error that names this layer's node.
    pub fn refuse(&self, cause: impl Display) -> String {
        format!("{}: {cause}", self.label)
    }
}
