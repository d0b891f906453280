//! dlib's pyramid of levels on one canvas, drawn a row at a time.

mod levels;
mod parts;
mod planes;
mod shrink;

pub use levels::{Pyramid, Relays};
