//! The jobs of `faceloc-jobs`. Their results cross to Python as tuples.

mod blur;
mod library;
mod people;
mod video;

pub use blur::{Blur, blur_listed, hide};
pub use library::Library;
pub use people::People;
pub use video::Video;
