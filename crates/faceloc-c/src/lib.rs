//! faceloc as a C library. `include/faceloc.h` is generated from this crate, so the comments on its
//! public items are written for C programmers.

mod arguments;
mod cancel;
mod detector;
mod embeddings;
mod faces;
mod images;
mod pixels;
mod recognition;
mod saving;
mod status;
mod tracker;
mod version;
mod warnings;
mod weights;

pub use cancel::*;
pub use detector::*;
pub use embeddings::*;
pub use faces::*;
pub use images::*;
pub use pixels::*;
pub use recognition::*;
pub use saving::*;
pub use status::*;
pub use tracker::*;
pub use version::*;
pub use warnings::*;
pub use weights::*;
