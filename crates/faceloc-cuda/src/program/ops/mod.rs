//! The table of kernels. To add an operation, write its kernel in `kernels/general/`, its entry in
//! `general/`, and a row in `table.rs`.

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
