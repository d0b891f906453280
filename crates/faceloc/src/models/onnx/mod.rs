//! What the models that come as ONNX files have in common.

mod graph;
mod kind;
mod range;
mod reading;

pub use graph::{Trunk, stride_of};
pub use kind::Kind;
pub use range::Normalisation;
pub use reading::{detector_network, not_a_detector, open};
