//! All that calls wgpu directly, apart from recording commands.

mod adapters;
mod connection;
pub mod fork;
mod kernel;
mod last_words;
mod layouts;
mod memory;
pub mod setup;
mod signal;

pub use adapters::{Adapter, adapters};
pub use connection::{Connection, MORE_MEMORY, UPDATE_THE_DRIVER};
pub use kernel::Kernel;
pub use last_words::LastWords;
pub use layouts::ARGS_BYTES;
pub use memory::{Memory, ReadOnly};
pub use signal::Signal;
