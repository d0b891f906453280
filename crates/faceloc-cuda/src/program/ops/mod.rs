//! The table of kernels. `docs/architecture.md` says how to add an operation.

mod convert;
mod cudnn;
mod fused;
mod general;
mod operation;
mod site;
mod table;

pub use convert::conversion;
pub use operation::{Load, Operation, Work};
pub use site::{Site, Target};
pub use table::first_match;
