//! faceloc's CPU backend.
//!
//! The pyramid is streamed row by row through all the layers at once, so that no map is ever whole in memory, and most
//! layers use Winograd's method. Results do not depend on the number of threads or on what else is in a batch.
//!
//! This crate is internal to `faceloc` and makes no promise of stability.

mod blank;
mod buffer;
mod conv;
mod engine;
mod isa;
mod pyramid;
mod regions;
mod shrink;
mod simd;
mod stream;
mod upsample;

pub use isa::{Isa, features};
