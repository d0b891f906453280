//! faceloc's CUDA backend. The driver, cuDNN and nvJPEG are all loaded at run time, and the kernels are embedded PTX.
//!
//! A group of images becomes a `Program` of uploads and launches, which a `Slot` runs on its own stream.
//!
//! This crate is internal to `faceloc` and makes no promise of stability.

mod args;
mod bands;
mod canvas;
mod combine;
mod cudnn;
mod decoded;
mod device;
mod driver;
mod engine;
mod layers;
mod library;
mod nvjpeg;
mod past_caches;
mod probe;
mod problem;
mod program;
mod slot;
mod slots;
mod tier;
mod upload;

pub use cudnn::cudnn_version;
pub use decoded::{Decoded, PinnedImage};
pub use engine::{Gpu, GpuProgram, GpuRuntime, Options, check};
pub use nvjpeg::{CardImage, JpegDecoder};
pub use probe::{Card, Driver, Version};
pub use tier::{Choice, Precision, Tier, choices};
