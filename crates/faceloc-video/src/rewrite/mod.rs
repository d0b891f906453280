//! Copies a video with its frames changed, its sound and times as they are, and nothing else.

mod container;
mod copying;
mod headers;
mod last_frame;
mod mp4_boxes;
mod muting;
mod pixel_format;
mod sound;

pub use container::Container;
pub use copying::{EditableFrame, Rewrite};
