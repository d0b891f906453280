//! Decodes JPEGs straight into the card's memory with NVIDIA's nvJPEG.

mod api;
mod decoder;
mod worker;

pub use decoder::{CardImage, JpegDecoder};
