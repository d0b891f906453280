//! faceloc's CPU backend.
//!
//! Rows are streamed through many layers at once, so that the large maps are never whole in memory. A chain over a
//! pyramid is one such stream, mostly by Winograd's method, and a graph over a padded image is a few in turn. Chips are
//! small, and go through each layer many at a time. Results do not depend on the number of threads or on what else is
//! in a batch.
//!
//! This crate is internal to `faceloc` and makes no promise of stability.

mod buffer;
mod chain;
mod chips;
mod engine;
pub mod hints;
mod intrinsics;
mod isa;
mod kernels;
mod memory;
mod passes;
mod reduce;
mod runtime;
mod simd;
mod stream;
mod threads;
mod upsample;

pub use isa::{Isa, features};
pub use runtime::{Cpu, CpuProgram};
pub use upsample::Packed;
