//! The kernels of `kernels/fused/`. Each is compiled for layers of a few shapes, and takes them
//! wherever a graph has them. They keep maps in layouts of their own: planes in f32, and pairs in
//! f16.
//!
//! A *unit* is a 1×1 convolution followed by a depthwise 3×3, of which YuNet is made.

pub mod between;
pub mod half_unit;
pub mod row_conv;
pub mod strip;
mod strip_shapes;
mod strip_weights;
pub mod unit;
