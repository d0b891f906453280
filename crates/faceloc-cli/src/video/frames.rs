//! A video's frames, upright and in order.

use std::io::{self, BufReader, ErrorKind};
use std::path::Path;
use std::process::{ChildStdout, Stdio};

use anyhow::{Result, bail};

use super::ffmpeg::{Ffmpeg, Limits, Running};
use super::first::First;
use super::kinds::is_mjpeg;
use super::nut::{Frame, Nut};

/// Ticks in a second. The usual frame rates take whole numbers of them.
pub const TICKS: u32 = 120_000;

pub struct Frames {
    pipe: FramePipe,
    ffmpeg: Running,
    is_mjpeg: bool,
    has_any: bool,
    /// Once all frames are read, says so if that was only a part of the video.
    pub warning: Option<String>,
}

/// Where ffmpeg's frames come out.
pub(super) struct FramePipe {
    nut: Nut<BufReader<ChildStdout>>,
    max_pixels: u64,
}

impl FramePipe {
    /// Starts an `ffmpeg` that has its input. `conversion` are its options for the pixels, and `more` those of any
    /// other output.
    pub fn start(
        ffmpeg: Ffmpeg,
        stdin: Stdio,
        limits: Limits,
        conversion: &str,
        more: &str,
    ) -> Result<(Self, Running)> {
        // The capital V passes over cover pictures.
        let ffmpeg = ffmpeg.with("-map 0:V:0").with(conversion);
        let ffmpeg = ffmpeg.with(&format!("-c:v rawvideo -threads 1 -enc_time_base 1:{TICKS}"));
        let ffmpeg = ffmpeg.with("-map_metadata -1 -map_chapters -1 -write_index 0 -f nut pipe:1").with(more);
        let mut ffmpeg = ffmpeg.start(stdin, Stdio::piped())?;
        let nut = Nut::new(BufReader::new(ffmpeg.child.stdout.take().expect("it was asked for")));
        Ok((Self { nut, max_pixels: limits.max_pixels }, ffmpeg))
    }

    /// `None` at the end, however that came about.
    pub fn next(&mut self) -> io::Result<Option<Frame>> {
        let limit = self.max_pixels;
        let check = |width: u64, height: u64| match width.saturating_mul(height) <= limit {
            true => Ok(()),
            false => Err(io::Error::other(format!(
                "{width}×{height} pixels is past the limit of {limit}; --max-pixels raises it"
            ))),
        };
        match self.nut.next(check) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(None),
            next => next,
        }
    }
}

impl Frames {
    /// As packed red, green and blue.
    pub fn rgb(path: &Path, limits: Limits) -> Result<Self> {
        Self::start(path, limits, &First::of(path, limits)?.filters("rgb24", ""), "")
    }

    /// As [`FramePipe::start`], for a file.
    pub(super) fn start(path: &Path, limits: Limits, conversion: &str, more: &str) -> Result<Self> {
        let ffmpeg = Ffmpeg::new("warning").reading(path, limits)?.with_every_frame()?;
        let (pipe, ffmpeg) = FramePipe::start(ffmpeg, Stdio::null(), limits, conversion, more)?;
        Ok(Self { pipe, ffmpeg, is_mjpeg: is_mjpeg(path), has_any: false, warning: None })
    }

    /// A video without any frame is an error. It is not to be called again after `None` or an error.
    pub fn next(&mut self) -> Result<Option<Frame>> {
        let frame = self.pipe.next()?;
        match frame {
            Some(_) => self.has_any = true,
            None => self.warning = end(&mut self.ffmpeg, self.has_any, self.is_mjpeg)?,
        }
        Ok(frame)
    }
}

/// Waits for an ffmpeg whose frames have ended. Returns a warning if they were only a part of the video.
pub(super) fn end(ffmpeg: &mut Running, has_any: bool, is_mjpeg: bool) -> Result<Option<String>> {
    let complaint = match ffmpeg.finish() {
        Ok(said) if is_mjpeg && has_any => said.without_mjpeg_end().complaint(),
        Ok(said) => said.complaint(),
        // It gives up on some damaged files, after all the frames that they have.
        Err(error) if has_any && ffmpeg.has_given_up() => Some(error.to_string()),
        Err(error) => return Err(error),
    };
    if !has_any {
        bail!(complaint.unwrap_or_else(|| "it has no frames".into()));
    }
    Ok(complaint.map(|said| format!("the video is cut short or damaged; using what is there ({said})")))
}
