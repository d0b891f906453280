//! The kernels of `kernels/general/`. Each runs one operation of any shape, in f32 and in f16.

pub mod conv;
pub mod depthwise;
pub mod doubling;
mod epilogue;
mod launch;
mod packing;
pub mod pool;
pub mod sum;

pub use epilogue::load_epilogue;
pub use launch::{operands, window_args};
pub use packing::{WARP_OUTPUTS, column_of, pack_f16};
