//! ffmpeg as a child process: its command line, its log, and what it sends through its pipes.

mod command;
mod frame_format;
mod frame_pipe;
mod listing;
mod log;
mod nut;
mod packets;
mod process;
mod showinfo;

pub use command::{FfmpegCommand, LogLevel, check_ffmpeg, file_url, keeps_colors_in_yuv};
pub use frame_format::{ACCURATE_SCALING, ColorTags, FrameFormat, Subsampling};
pub use frame_pipe::{FramePipe, TICKS_PER_SECOND};
pub use listing::{TrackInfo, TrackKind};
pub use nut::RawFrame;
pub use packets::{Packet, PacketReader, Rates};
pub use process::FfmpegProcess;
pub use showinfo::{FrameLayout, SHAPE_TOLERANCE, SHOWINFO, showinfo_field};

pub use self::log::LogEvent;
