//! The pipe through which ffmpeg sends decoded frames.

use std::io::{BufReader, ErrorKind};
use std::process::ChildStdout;

use super::command::FfmpegCommand;
use super::nut::{NutReader, RawFrame};
use super::process::FfmpegProcess;
use crate::error::{Error, Result};
use crate::options::DecodeOptions;

/// The unit of a piped frame's time. At the usual frame rates a frame lasts a whole number of
/// ticks.
pub const TICKS_PER_SECOND: u32 = 120_000;

/// The most that Linux lets a pipe hold, unless it is set otherwise. With the usual 64 KiB, ffmpeg
/// and the reader would have to wake each other dozens of times for each frame.
#[cfg(target_os = "linux")]
const PIPE_BYTES: usize = 1 << 20;

pub struct FramePipe {
    nut: NutReader<BufReader<ChildStdout>>,
}

impl FramePipe {
    /// Sends an output to the pipe. The command must have that output's track and filters already.
    pub fn add_output(command: FfmpegCommand) -> Result<FfmpegCommand> {
        Ok(command
            .with_every_frame()?
            .args("-c:v rawvideo -threads 1")
            .option("-enc_time_base", &format!("1:{TICKS_PER_SECOND}"))
            .args("-map_metadata -1 -map_chapters -1 -write_index 0 -f nut pipe:1"))
    }

    pub fn new(ffmpeg: &mut FfmpegProcess, options: DecodeOptions) -> Self {
        let stdout = ffmpeg.take_stdout();
        // A pipe that may not grow still works.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&stdout, PIPE_BYTES);
        Self {
            nut: NutReader::new(BufReader::new(stdout), options),
        }
    }

    /// Returns `None` at the end of the pipe, even in the middle of a frame. ffmpeg's exit code and
    /// log tell why it ended.
    pub fn next_frame(&mut self) -> Result<Option<RawFrame>> {
        match self.nut.next_frame() {
            Err(Error::Io(error)) if error.kind() == ErrorKind::UnexpectedEof => Ok(None),
            next => next,
        }
    }
}
