//! The operations that a graph is made of, each with its shape and its reference.

mod activation;
mod axis;
mod conv;
mod op;
mod pool;
mod sum;
mod upsample;

pub use activation::Activation;
pub use axis::Axis;
pub use conv::Conv;
pub use op::Op;
pub use pool::Pool;
