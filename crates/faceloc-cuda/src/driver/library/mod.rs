//! Loads NVIDIA's libraries at run time, and sees to it that cudarc calls the same ones.

#[cfg(target_os = "linux")]
mod alias;
mod handover;
mod search;

pub(crate) use handover::use_from_cudarc;
pub use handover::{CudarcLoader, first_missing};
pub use search::{Loaded, loaded_file, open};
