//! Makes a graph's first maps from the images in the arena. Each layout of input has its own way
//! of doing that.

mod bands;
mod canvas;
mod cascade;
mod first_maps;
mod levels;
mod upsampling;

pub use first_maps::{FirstMaps, Source};
pub use upsampling::Upsampler;
