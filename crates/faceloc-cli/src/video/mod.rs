//! Video, through the user's own `ffmpeg` program, over pipes.

mod arrivals;
mod container;
mod contents;
mod cuts;
mod ffmpeg;
mod file;
mod fitting;
mod frames;
mod kinds;
mod layout;
mod log;
mod newest;
mod nut;
mod pace;
mod pictures;
mod relay;
mod rewrite;
mod stream;
mod transparency;
mod viewing;

pub use container::Container;
pub use cuts::{Cuts, Judged, Sketch};
pub use ffmpeg::{Ffmpeg, Limits};
pub use file::Video;
pub use frames::ShownFrames;
pub use kinds::{is_animation, is_mjpeg, is_video, is_video_in_folder, starts_like_a_video};
pub use newest::Newest;
pub use nut::Frame;
pub use pictures::Pictures;
pub use rewrite::{Canvas, Rewrite};
pub use stream::{Stream, is_address};
pub use transparency::Look;
