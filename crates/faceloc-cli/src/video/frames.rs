//! A video's frames, upright and in order.

use std::io::{self, BufReader, ErrorKind};
use std::path::Path;
use std::process::{ChildStdout, Stdio};

use anyhow::{Result, bail};

use super::ffmpeg::{Ffmpeg, Limits, Running};
use super::first::First;
use super::nut::{Frame, Nut};

/// Ticks in a second. The usual frame rates take whole numbers of them.
pub const TICKS: u32 = 120_000;

pub struct Frames {
    nut: Nut<BufReader<ChildStdout>>,
    ffmpeg: Running,
    max_pixels: u64,
    has_any: bool,
    /// Once all frames are read, says so if that was only a part of the video.
    pub warning: Option<String>,
}

impl Frames {
    /// As packed red, green and blue.
    pub fn rgb(path: &Path, limits: Limits) -> Result<Self> {
        Self::start(path, limits, &First::of(path, limits)?.filters("rgb24", ""), "")
    }

    /// `conversion` are ffmpeg's options for the pixels, and `more` those of any other output.
    pub(super) fn start(path: &Path, limits: Limits, conversion: &str, more: &str) -> Result<Self> {
        // The capital V passes over cover pictures.
        let ffmpeg = Ffmpeg::new("warning")?.reading(path, limits)?.with("-map 0:V:0").with(conversion);
        let ffmpeg = ffmpeg.with_every_frame().with(&format!("-c:v rawvideo -threads 1 -enc_time_base 1:{TICKS}"));
        let ffmpeg = ffmpeg.with("-map_metadata -1 -map_chapters -1 -write_index 0 -f nut pipe:1").with(more);
        let mut ffmpeg = ffmpeg.start(Stdio::null(), Stdio::piped())?;
        let nut = Nut::new(BufReader::new(ffmpeg.child.stdout.take().expect("it was asked for")));
        Ok(Self { nut, ffmpeg, max_pixels: limits.max_pixels, has_any: false, warning: None })
    }

    /// A video without any frame is an error. It is not to be called again after `None` or an error.
    pub fn next(&mut self) -> Result<Option<Frame>> {
        let limit = self.max_pixels;
        let check = |width: u64, height: u64| match width.saturating_mul(height) <= limit {
            true => Ok(()),
            false => Err(io::Error::other(format!(
                "{width}×{height} pixels is past the limit of {limit}; --max-pixels raises it"
            ))),
        };
        match self.nut.next(check) {
            Ok(Some(frame)) => {
                self.has_any = true;
                Ok(Some(frame))
            }
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => Err(error.into()),
            _ => self.end().map(|()| None),
        }
    }

    fn end(&mut self) -> Result<()> {
        let complaint = match self.ffmpeg.finish() {
            Ok(said) => said.complaint(),
            // It gives up on some damaged files, after all the frames that they have.
            Err(error) if self.has_any && self.ffmpeg.has_given_up() => Some(error.to_string()),
            Err(error) => return Err(error),
        };
        if !self.has_any {
            bail!(complaint.unwrap_or_else(|| "it has no frames".into()));
        }
        self.warning = complaint.map(|said| format!("the video is cut short or damaged; using what is there ({said})"));
        Ok(())
    }
}
