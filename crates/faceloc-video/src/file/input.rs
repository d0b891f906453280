//! A video file as an input of ffmpeg's.

use std::path::PathBuf;

use crate::error::Result;
use crate::ffmpeg::FfmpegCommand;
use crate::options::DecodeOptions;

#[derive(Clone, Debug)]
pub struct InputFile {
    pub path: PathBuf,
    pub options: DecodeOptions,
    /// An edit list has cut the start of this fragmented MP4. ffmpeg does not leave that part out
    /// by itself, but gives it times before zero.
    pub has_cut_start: bool,
}

impl InputFile {
    /// Adds the file to a command line as its next input, starting where a player starts.
    pub fn add_to(&self, mut command: FfmpegCommand) -> Result<FfmpegCommand> {
        if self.has_cut_start {
            command = command.args("-seek_timestamp 1 -ss 0");
        }
        command.input_file(&self.path, self.options)
    }
}
