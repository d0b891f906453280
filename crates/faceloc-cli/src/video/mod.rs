//! Video, through the user's own `ffmpeg` program, over pipes.

mod ffmpeg;
mod first;
mod frames;
mod kinds;
mod newest;
mod nut;
mod rewrite;
mod stream;

pub use ffmpeg::{Ffmpeg, Limits};
pub use frames::Frames;
pub use kinds::{Container, has_video_ending, is_mjpeg, is_video, starts_like_a_video};
pub use newest::Newest;
pub use nut::Frame;
pub use rewrite::Rewrite;
pub use stream::{Stream, is_address};
