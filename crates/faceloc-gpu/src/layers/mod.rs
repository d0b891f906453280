//! A graph as the chooser of kernels sees it: a flat list of layers, and the sizes of their maps.

mod flat;
mod geometry;
mod means;

pub use flat::{FlatGraph, Layer, MapChannels, Readout};
pub use geometry::{Extent, Geometry, Resize};
pub use means::make_means_whole;
