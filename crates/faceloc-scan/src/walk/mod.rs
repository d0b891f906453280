//! Finds the files that some paths stand for, in order.

mod folder;
mod input;
mod inputs;
mod path_list;
mod picture_folders;
mod snapshot;

pub use folder::is_hidden;
pub use input::{Input, Videos};
pub use inputs::{Inputs, Walk};
pub use snapshot::InputSnapshot;
