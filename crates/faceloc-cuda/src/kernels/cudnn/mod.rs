//! cuDNN's fused convolution, bias and ReLU, called through cudarc.

mod descriptors;
mod filter;
mod functions;
mod loading;
mod session;

pub use filter::Filter;
pub use loading::{check, cudnn_version};
pub use session::{Call, Session};
