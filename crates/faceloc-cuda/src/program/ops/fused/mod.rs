//! The kernels of `kernels/fused/`. Each is compiled for layers of a few shapes, and takes them
//! wherever a graph has them. Those for MMOD and YuNet keep maps in layouts of their own: planes in
//! f32, and pairs in f16. The others store pixels, as the general kernels do.
//!
//! A *unit* is a 1×1 convolution followed by a depthwise 3×3, of which YuNet is made.

pub mod between;
pub mod first_conv;
pub mod half_unit;
mod half_unit_layers;
pub mod patches;
pub mod row_conv;
pub mod strip;
mod strip_shapes;
mod strip_weights;
pub mod tiled;
mod tiled_shapes;
pub mod unit;
pub mod unit_chain;
pub mod whole_map;
