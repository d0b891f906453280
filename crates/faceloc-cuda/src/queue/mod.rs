//! Shares a card among programs and callers.

mod budget;
mod combine;
mod copiers;
mod gpu;
mod grouping;
mod loaded;
mod running;
mod slots;

pub use gpu::{Gpu, Options};
pub use loaded::GpuProgram;
