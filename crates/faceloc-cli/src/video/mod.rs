//! Video, through the user's own `ffmpeg` program, over pipes.

mod ffmpeg;
mod first;
mod frames;
mod kinds;
mod nut;
mod rewrite;

pub use ffmpeg::{Ffmpeg, Limits};
pub use frames::Frames;
pub use kinds::{Container, has_video_ending, is_video};
pub use nut::Frame;
pub use rewrite::Rewrite;
