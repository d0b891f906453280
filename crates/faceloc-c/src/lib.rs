//! faceloc as a C library. `include/faceloc.h` is generated from this.

mod arguments;
mod detector;
mod faces;
mod images;
mod recognition;
mod saving;
mod status;

pub use detector::*;
pub use faces::*;
pub use images::*;
pub use recognition::*;
pub use saving::*;
pub use status::*;
