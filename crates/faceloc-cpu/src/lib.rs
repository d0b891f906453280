//! faceloc's CPU runtime, which runs any graph.
//!
//! There is one set of `kernels`, with one chooser, and there are two `schedule`s that call them.
//! Large maps are streamed a few rows at a time through many layers, so that they are never whole
//! in memory. Chips are small, so many of them go through each layer together. Results do not
//! depend on the number of threads, or on what else is in a batch.
//!
//! This crate is internal to `faceloc` and makes no promise of stability.

mod batch;
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
mod bf16;
#[cfg(test)]
mod bf16_tests;
mod buffer;
mod cpu;
pub mod hints;
mod images;
mod intrinsics;
mod isa;
mod kernels;
mod memory;
mod program;
mod pyramid;
mod reuse;
mod rows;
mod runtime;
mod schedule;
mod shared_floats;
mod simd;
mod team;
mod threads;

pub use cpu::Cpu;
pub use images::RgbBuffer;
pub use isa::Isa;
pub use program::CpuProgram;
pub use runtime::{CpuRuntime, allow_amx};
