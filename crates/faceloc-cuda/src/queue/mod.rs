//! Shares a card among programs and callers.

mod copiers;
mod gpu;
mod grouping;
mod keeping;
mod loaded;
mod request;
mod running;
mod shared;
mod slots;

pub use gpu::{Gpu, Options};
pub use loaded::GpuProgram;
