//! What can be launched: our own kernels in their tiers, and cuDNN's convolution.

pub mod args;
pub mod catalog;
pub mod constants;
pub mod cudnn;
mod element;
mod parts;
mod tier;

pub use catalog::{Kernel, WARP};
pub use element::Element;
pub use tier::{Choice, Precision, Tier, choices};
