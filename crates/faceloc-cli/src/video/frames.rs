//! A track's frames, upright and in order.

use std::io::{self, BufReader, ErrorKind};
use std::process::{ChildStdout, Stdio};

use anyhow::{Result, bail};

use super::ffmpeg::{Ffmpeg, Limits, Running};
use super::kinds::is_mjpeg;
use super::nut::{Frame, Nut};
use super::pace::Pace;
use super::pictures::Pictures;
use super::transparency::Look;

/// Ticks in a second. The usual frame rates take whole numbers of them.
pub const TICKS: u32 = 120_000;

/// Where ffmpeg's frames come out.
pub(super) struct FramePipe {
    nut: Nut<BufReader<ChildStdout>>,
    limits: Limits,
}

/// The frames of a file, in whatever form ffmpeg was asked for.
pub(super) struct Frames {
    pipe: FramePipe,
    ffmpeg: Running,
    pub pace: Pace,
    is_mjpeg: bool,
    has_any: bool,
    warning: Option<String>,
}

/// The frames of a file as they are searched: opaque, in square pixels of packed red, green and blue.
pub struct ShownFrames {
    frames: Frames,
    /// `None` if the track has no transparency.
    look: Option<Look>,
    /// Whether any frame so far had a pixel that is not opaque.
    pub has_met_transparency: bool,
}

impl FramePipe {
    /// Ends the options of an output that has its track and its filters.
    pub fn as_output_of(ffmpeg: Ffmpeg) -> Result<Ffmpeg> {
        let ffmpeg = ffmpeg.with_every_frame()?.with(&format!(
            "-c:v rawvideo -threads 1 -enc_time_base 1:{TICKS}"
        ));
        Ok(ffmpeg.with("-map_metadata -1 -map_chapters -1 -write_index 0 -f nut pipe:1"))
    }

    pub fn of(ffmpeg: &mut Running, limits: Limits) -> Self {
        Self {
            nut: Nut::new(BufReader::new(
                ffmpeg.child.stdout.take().expect("it was asked for"),
            )),
            limits,
        }
    }

    /// `None` at the end, however that came about.
    pub fn next(&mut self) -> io::Result<Option<Frame>> {
        match self.nut.next(self.limits) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(None),
            next => next,
        }
    }
}

impl Frames {
    /// `filters` are ffmpeg's options for the pixels, and `other_output` those of one more output, if any.
    pub fn start(pictures: &Pictures, filters: &str, other_output: &str) -> Result<Self> {
        let mut pace = Pace::new(pictures.limits.threads);
        let ffmpeg =
            FramePipe::as_output_of(pictures.read_by(Ffmpeg::new("warning"))?.with(filters))?;
        let mut ffmpeg = ffmpeg
            .with(other_output)
            .start(Stdio::null(), Stdio::piped())?;
        pace.count(&ffmpeg.child);
        let pipe = FramePipe::of(&mut ffmpeg, pictures.limits);
        Ok(Self {
            pipe,
            ffmpeg,
            pace,
            is_mjpeg: is_mjpeg(&pictures.path),
            has_any: false,
            warning: None,
        })
    }

    /// A video without any frame is an error. It is not to be called again after `None` or an error.
    pub fn next(&mut self) -> Result<Option<Frame>> {
        self.pace.wait();
        let frame = self.pipe.next()?;
        match frame {
            Some(_) => self.has_any = true,
            None => self.warning = end(&mut self.ffmpeg, self.has_any, self.is_mjpeg)?,
        }
        Ok(frame)
    }
}

impl ShownFrames {
    pub fn start(pictures: &Pictures, look: Look) -> Result<Self> {
        let format = if pictures.has_alpha { "rgba" } else { "rgb24" };
        let frames = Frames::start(
            pictures,
            &pictures.filters(pictures.shown_size(), format, ""),
            "",
        )?;
        Ok(Self {
            frames,
            look: pictures.has_alpha.then_some(look),
            has_met_transparency: false,
        })
    }

    /// As [`Frames::next`].
    pub fn next(&mut self) -> Result<Option<Frame>> {
        let Some(mut frame) = self.frames.next()? else {
            return Ok(None);
        };
        if let Some(look) = self.look {
            self.has_met_transparency |= frame
                .pixels
                .as_chunks()
                .0
                .iter()
                .any(|&[_, _, _, alpha]| alpha != u8::MAX);
            frame.pixels = look.flatten(&frame.pixels);
        }
        if frame.pixels.len() != 3 * frame.width as usize * frame.height as usize {
            bail!("its frames do not have the size of the first");
        }
        Ok(Some(frame))
    }

    /// Once all frames are read, says so if that was only a part of the video.
    pub fn take_warning(&mut self) -> Option<String> {
        self.frames.warning.take()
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
    Ok(complaint
        .map(|said| format!("the video is cut short or damaged; using what is there ({said})")))
}
