//! Reads and writes video through the user's own `ffmpeg` program, over pipes.
//!
//! - A [`VideoFile`] lists its [`VideoTrack`]s, and a [`FrameReader`] gives a track's frames in
//!   order, with their times and the cuts between shots.
//! - A [`LiveSource`] is a camera, a pipe or an address, and a [`LiveReader`] gives its newest
//!   frame. ffmpeg reaches servers through a relay that checks their certificates.
//! - Both give a [`FrameImage`], which stays in YUV where that loses nothing.
//! - A [`Rewrite`] copies a video with its frames changed.
//!
//! This crate is a part of faceloc, and makes no promise of stability.
#![forbid(unsafe_code)]

mod cuts;
mod error;
mod ffmpeg;
mod file;
mod file_kind;
mod flatten;
mod frame_image;
mod live;
mod options;
mod relay;
mod resize;
mod rewrite;
mod viewing;

pub use error::{Error, HeaderError};
pub use ffmpeg::check_ffmpeg;
pub use file::{Frame, FrameReader, UnreadableTrack, VideoFile, VideoTrack, VideoTracks};
pub use file_kind::{is_animation, is_mjpeg, is_video, is_video_in_folder};
pub use flatten::Flatten;
pub use frame_image::FrameImage;
pub use live::{LiveFrame, LiveReader, LiveSource, is_address};
pub use options::DecodeOptions;
pub use resize::resized;
pub use rewrite::{Container, EditableFrame, Rewrite};
