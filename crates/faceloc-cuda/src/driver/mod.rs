//! Finds NVIDIA's libraries, and wraps the driver's objects in types that free them.
//!
//! The driver's types, constants and functions are those of cudarc's `sys` layer. Its safe layer
//! does not suit a library that runs inside other programs and on old drivers: it replaces the
//! calling thread's context for good, and it asks for features that release 418 lacks.
//!
//! The only raw handle that leaves this module is a stream's, which cuDNN and nvJPEG need.

mod allocation;
mod context;
mod device;
mod event;
pub mod fork;
mod functions;
mod graph;
mod handle;
pub mod library;
mod module;
mod pointer;
mod probe;
mod ptx;
mod status;
mod stream;

pub use allocation::{Allocation, PinnedAllocation};
pub use context::{Context, Current};
pub use device::{Card, Version};
pub use event::{CudaStream, Event};
pub use graph::{GraphBuilder, LaunchGraph};
pub use handle::Handle;
pub use module::{Function, Module};
pub use pointer::{Owner, end_of_allocation};
pub use probe::Driver;
pub use stream::{CardRows, Stream};
