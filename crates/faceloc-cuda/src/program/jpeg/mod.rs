//! Decodes baseline JPEGs on the card, to the very pixels of the CPU's decoder. A core only copies
//! the file.
//!
//! A file with anything irregular in it is refused. The host does that if the fault shows in the
//! file's markers, and the card if it shows in its codes.

mod codes;
mod decoder;
mod header;
mod packed;

pub use decoder::Decoder;
pub use header::Header;
pub use packed::{Packed, check_jpeg_packing};
