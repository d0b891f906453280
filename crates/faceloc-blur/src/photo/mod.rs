//! The copy of an image file: its upright pixels, its transparency, and the few tags that a viewer
//! needs to show them rightly.

mod animation;
mod copy;
mod destination;
mod raster;

pub use copy::PhotoCopy;
pub use destination::{Destination, LimitedBuffer};
