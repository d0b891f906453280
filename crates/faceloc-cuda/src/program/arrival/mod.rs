//! Brings each task's image into the arena: upright, as packed red, green and blue, and cut where
//! that is asked for. This is the part of a group's work that differs from call to call.

mod cuts;
mod frames;
mod loader;

pub use frames::uploaded_bytes;
pub use loader::Loader;
