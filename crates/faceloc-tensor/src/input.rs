//! How 8-bit pixels become the first map of a graph.

use crate::{Plan, Size};

/// The first map has red, green and blue, as `(value - mean) * scale`, and is zero wherever there
/// is no level. A model that was trained on another order of channels reorders its first filters.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Input {
    /// Where the levels go.
    pub layout: Layout,
    /// What is subtracted from red, green and blue.
    pub mean: [f32; 3],
    /// What all three are then multiplied by.
    pub scale: f32,
}

/// Where the levels of an image go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// All levels lie on one canvas, as [`Plan::new`] lays them out. Each is a bilinear resize of
    /// the one before, in `f32`.
    Pyramid,
    /// Each level of a [`Plan::quartered`] lies in the top left corner of a first map of its own,
    /// and the graph runs once on each. A level has 8 bits: the means of whole 4×4 blocks of the
    /// one before, rounded half up.
    Padded {
        /// The sides of a first map are rounded up to a multiple of this.
        multiple: usize,
    },
    /// Every image has one size, and is its own only level. See [`Plan::chip`].
    Chip {
        /// The size of every image.
        size: Size,
    },
}

impl Input {
    /// The size of each first map.
    pub fn sizes(&self, plan: &Plan) -> Vec<Size> {
        match self.layout {
            Layout::Pyramid => vec![plan.canvas],
            Layout::Chip { size } => vec![size],
            Layout::Padded { multiple } => plan
                .levels
                .iter()
                .map(|level| level.size.padded(multiple))
                .collect(),
        }
    }
}
