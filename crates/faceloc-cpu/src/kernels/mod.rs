//! The kernels, in a file or a folder for each op, and the one chooser that both schedules ask.

#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub mod bf16;
mod choice;
mod conv;
mod depthwise;
mod epilogue;
mod interface;
mod loops;
mod pool;
mod precision;
mod product;
mod site;
mod sum;
mod upsample;

#[cfg(any(target_arch = "x86_64", test))]
pub use choice::Bf16Rule;
pub use choice::{Chooser, choose, choose_windows};
pub use interface::{BatchKernel, Chosen, Kernel, MapKernel, WholeMap, WindowLayer};
pub use site::{Site, Usage};
