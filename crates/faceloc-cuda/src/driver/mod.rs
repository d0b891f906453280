//! NVIDIA's libraries, and owned handles to the driver's objects. No raw handle leaves this layer but a stream's, which
//! cuDNN and nvJPEG need.

mod api;
mod context;
pub mod library;
mod module;
mod probe;
mod status;
mod stream;

pub use context::{Allocation, Context, Current, PinnedAllocation};
pub use module::{Function, Module};
pub use probe::{Card, Driver, Version};
pub use stream::{Event, Stream};
