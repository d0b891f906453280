//! The faces of many pictures, from stored rows, from files or from memory.

mod crop;
mod faces;
mod portrait;
mod tracks;

pub use crop::{CropCutter, crops_of};
pub use faces::{Library, LibraryFace, Shot};
pub use portrait::Portrait;
