//! A pass: one stream of rows, from its origin through some layers into its sink.

use faceloc_tensor::Map;

use super::head::PackedHead;
use super::route::Fork;
use crate::kernels::{MapKernel, WindowLayer};
use crate::schedule::timing::Phase;

pub struct Pass {
    pub origin: Origin,
    /// The map whose rows the origin gives.
    pub first: Map,
    /// The layers of the trunk, and then those that compute a head's scores.
    pub layers: Vec<WindowLayer>,
    /// For each layer of the trunk, the phase that its time counts for.
    pub trunk_phases: Vec<Phase>,
    pub sink: Sink,
    /// What is known of a pass that reads a pyramid's canvas and has only dense layers.
    pub on_canvas: Option<CanvasLayers>,
}

/// Where the rows of a pass come from.
pub enum Origin {
    /// The graph's first map, which is made from the pixels as it is needed.
    Pixels,
    /// A map that an earlier pass has stored.
    Stored(Map),
    /// A kernel that reads stored maps, and makes pixels of `step` floats.
    Computed {
        kernel: Box<dyn MapKernel>,
        inputs: Vec<Map>,
        step: usize,
    },
}

/// What becomes of the result of a pass.
pub enum Sink {
    Store(Map),
    Head(PackedHead),
}

/// What lets a pass skip the empty parts of a canvas, and search only some windows of it.
pub struct CanvasLayers {
    /// For each layer, the pixel that it gives over empty canvas.
    pub blank_values: Vec<Vec<f32>>,
    /// For each layer, the multiply-adds of one cell.
    pub work: Vec<usize>,
}

impl Pass {
    /// The map that the pass stores, if it stores one.
    pub fn stored(&self) -> Option<Map> {
        match self.sink {
            Sink::Store(map) => Some(map),
            Sink::Head(_) => None,
        }
    }

    /// Where a head's details branch off, if the pass ends in a head that has any. Maps are
    /// counted from the input of the layer `first`.
    pub fn fork(&self, first: usize) -> Option<Fork> {
        let Sink::Head(head) = &self.sink else {
            return None;
        };
        Some(Fork {
            map: self.trunk_phases.len() - first,
            reach: head.reach()?,
        })
    }
}
