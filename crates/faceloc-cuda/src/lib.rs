//! faceloc's CUDA runtime. The driver, cuDNN and nvJPEG are all loaded at run time, and the kernels
//! are embedded PTX.
//!
//! Each layer imports only from those above it in this table.
//!
//! | Layer | Job |
//! |---|---|
//! | `driver` | Finds NVIDIA's libraries, and owns contexts, streams and modules |
//! | `memory` | Memory on the card, pinned memory, and images that are decoded into either |
//! | `kernels` | The tiers, each kernel with the types of its arguments, and cuDNN |
//! | `program` | Turns a graph and some images into a script of launches, and runs that |
//! | `queue` | Shares the card among callers: the budget, and groups of images |
//! | `runtime` | Offers all that through the traits that every runtime has |
//!
//! This crate is internal to `faceloc` and makes no promise of stability.

mod driver;
mod kernels;
mod memory;
mod problem;
mod program;
mod queue;
mod runtime;

pub use driver::{Card, CudaStream, Driver, Version};
pub use kernels::cudnn::cudnn_version;
pub use kernels::{Choice, Precision, Tier, choices};
pub use memory::{
    CardFrame, CardImage, CardPlane, DecodedImage, ForeignFrame, FrameError, JpegDecoder,
    PinnedImage,
};
pub use program::{check_jpeg_packing, supports};
pub use queue::{Gpu, GpuProgram, Options};
pub use runtime::CudaRuntime;
