//! Saves pictures for each image: a crop of each face, a thumbnail, and a copy with its faces
//! marked.

mod cut;
mod draw;
mod earlier_crops;
mod error;
mod folder;
mod framing;
mod naming;
mod owner;
mod saving;
mod sweep;

pub use cut::square_around;
pub use error::PictureError;
pub use naming::PictureInputs;
pub use saving::Pictures;
