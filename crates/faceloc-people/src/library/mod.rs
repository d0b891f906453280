//! The faces of many pictures, from stored rows, from files or from memory.

mod crop;
mod faces;
mod portrait;
mod tracks;

pub use crop::CropCutter;
pub use faces::{Library, LibraryFace, Shot};
