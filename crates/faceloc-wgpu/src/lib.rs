//! faceloc's runtime for the GPUs of any maker. It reaches them through wgpu, over Vulkan, Metal or
//! DirectX 12. Its shaders are the templates in `shaders/`.
//!
//! Each layer imports only from those above it in this table.
//!
//! | Layer | Job |
//! |---|---|
//! | `shaders` | Fills in a template |
//! | `driver` | Finds the adapters, and turns all that can go wrong in wgpu into errors |
//! | `program` | Turns a graph and some images into a script of transfers and launches |
//! | `queue` | Shares a card among callers, and sends their scripts to it |
//! | `runtime` | Offers all that through the traits that every runtime has |
//!
//! This crate is internal to `faceloc` and makes no promise of stability.

mod driver;
mod program;
mod queue;
mod runtime;
mod shaders;
#[cfg(test)]
mod tests;

pub use runtime::WgpuRuntime;

type Result<T> = std::result::Result<T, faceloc_tensor::BackendError>;
