//! The kernels of `kernels/general/`. Each runs one operation of any shape, in f32 and in f16.

pub mod conv;
pub mod depthwise;
pub mod doubling;
mod launch;
pub mod pool;
mod rounding;
pub mod sum;
