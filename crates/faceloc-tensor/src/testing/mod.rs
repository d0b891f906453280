//! Seeded graphs and images, and the element-by-element comparison of a program with the reference.

mod case;
mod chains;
mod compare;
mod formats;
mod graphs;
mod mixed;
mod published;
mod residual;
mod weights;

pub use case::Case;
pub use chains::{FACE, Shape, VEHICLE, any_network, network};
pub use compare::{assert_agree, assert_thresholds, score_maps};
pub use formats::FORMATS;
pub use graphs::{any_graph, separable_graph};
pub use mixed::{LAYOUTS, mixed_graph};
pub use published::{
    IRESNET_50, blocks_graph, iresnet_graph, mobilefacenet_graph, scrfd_graph, sface_graph,
};
pub use residual::{ENCODER, Stage, residual_graph};
