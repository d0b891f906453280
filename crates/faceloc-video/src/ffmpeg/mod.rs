//! ffmpeg as a child process: its command line, its log, and what it sends through its pipes.

mod command;
mod frame_pipe;
mod listing;
mod log;
mod nut;
mod packets;
mod process;
mod showinfo;

pub use command::{FfmpegCommand, LogLevel, check_ffmpeg, file_url};
pub use frame_pipe::{FramePipe, TICKS_PER_SECOND};
pub use listing::{TrackInfo, TrackKind};
pub use nut::RawFrame;
pub use packets::{Packet, PacketReader, Rates};
pub use process::FfmpegProcess;
pub use showinfo::{FrameLayout, SHAPE_TOLERANCE, SHOWINFO, showinfo_field};

pub use self::log::LogEvent;
