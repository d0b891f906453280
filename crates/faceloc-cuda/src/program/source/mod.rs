//! Makes a graph's first maps from the images in the arena. This is the only part of a network that
//! depends on the layout of its input.

mod bands;
mod canvas;
mod cascade;
mod first_maps;
mod levels;

pub use first_maps::{FirstMaps, Source};
