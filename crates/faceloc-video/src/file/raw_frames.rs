//! Decodes a track's frames into any of ffmpeg's pixel formats.

use std::process::Stdio;

use super::throttle::CpuThrottle;
use super::track::VideoTrack;
use crate::error::Result;
use crate::ffmpeg::{FfmpegCommand, FfmpegProcess, FramePipe, LogLevel, RawFrame};
use crate::file_kind::is_mjpeg;

pub struct RawFrames {
    pipe: FramePipe,
    ffmpeg: FfmpegProcess,
    throttle: CpuThrottle,
    is_mjpeg: bool,
    had_frames: bool,
    warning: Option<String>,
}

impl RawFrames {
    /// The frames pass through `filters`. `other_output` has the options of a second output, or is
    /// empty.
    pub fn start(track: &VideoTrack, filters: &str, other_output: &str) -> Result<Self> {
        let options = track.input.options;
        let mut throttle = CpuThrottle::new(options.threads);
        let command = track.add_to(FfmpegCommand::new(LogLevel::Warning))?;
        let command = FramePipe::add_output(command.option("-vf", filters))?.args(other_output);
        let mut ffmpeg = command.start(Stdio::null(), Stdio::piped())?;
        throttle.include(ffmpeg.child());
        Ok(Self {
            pipe: FramePipe::new(&mut ffmpeg, options),
            ffmpeg,
            throttle,
            is_mjpeg: is_mjpeg(&track.input.path),
            had_frames: false,
            warning: None,
        })
    }

    /// Counts an encoder that these frames go to against the limit on cores too.
    pub fn share_cores_with(&mut self, encoder: &FfmpegProcess) {
        self.throttle.include(encoder.child());
    }

    /// A video without any frame is an error. Do not call this again after `None` or an error.
    pub fn next_frame(&mut self) -> Result<Option<RawFrame>> {
        self.throttle.wait();
        let Some(frame) = self.pipe.next_frame()? else {
            self.warning = self
                .ffmpeg
                .finish_decoding(self.had_frames, self.is_mjpeg)?;
            return Ok(None);
        };
        self.had_frames = true;
        Ok(Some(frame))
    }

    /// After the last frame, says so if the frames were only a part of the video.
    pub fn take_warning(&mut self) -> Option<String> {
        self.warning.take()
    }
}
