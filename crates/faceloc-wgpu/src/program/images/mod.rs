//! Brings pictures into the arena, and makes a graph's first maps from them.

mod arrival;
mod cuts;
mod first_map;
mod levels;
mod maker;
mod pyramid;
mod upsampling;

pub use arrival::Arrival;
pub use first_map::{FirstMapMaker, Surface};
pub use levels::Quarterer;
pub use pyramid::{BandPainter, Painter, Pyramids};
pub use upsampling::Upsampler;
