//! Copies a video with its frames changed, its sound and times as they are, and nothing else.
//!
//! The frames stay in YCbCr, so their colours go through no conversion.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, bail, ensure};

use super::ffmpeg::{Ffmpeg, Limits, Running};
use super::first::First;
use super::frames::{Frames, TICKS};
use super::kinds::Container;
use super::nut::Frame;
use crate::plane::Plane;

// Ways to take the sound along, best first. A trimmed file may still hold sound from before its start, of which only the
// moment is kept that a decoder needs.
const ALL_SOUND_AS_IT_IS: &str = r"-map 1:a? -c:a copy -bsf:a noise=drop=between(pts*tb\,-1e6\,-0.1)";
const ALL_SOUND_CODED_ANEW: &str = "-map 1:a?";
const FIRST_SOUND_ALONE: &str = "-map 1:a:0?";

/// A container that refuses the sound does so within its header.
const MOST_HEADER_BYTES: u64 = 4096;

/// The luma of black, and the chroma of gray.
const BLACKS: [u8; 3] = [16, 128, 128];

/// How the frames are held on their way, and what their values mean.
struct Colors {
    /// The pixels to a value of colour, along each side. Encoders halve only even sides.
    step: usize,
    decoding: String,
    encoding: String,
}

impl Colors {
    fn of(input: &Path, limits: Limits) -> Result<Self> {
        let first = First::of(input, limits)?;
        let fact = |name: &str| first.fact(name);
        let has_even_sides = first.width.is_multiple_of(2) && first.height.is_multiple_of(2);
        let (step, format) = if has_even_sides { (2, "yuv420p") } else { (1, "yuv444p") };
        let is_rgb =
            fact("color_space") == "gbr" || ["rgb", "bgr", "pal"].iter().any(|kind| fact("fmt").contains(kind));
        let (conversion, matrix) =
            if is_rgb { (":out_color_matrix=bt709", "bt709") } else { ("", fact("color_space")) };
        let [primaries, curve] = [fact("color_primaries"), fact("color_trc")];
        Ok(Self {
            step,
            decoding: first.filters(format, &format!(":out_range=tv{conversion}")),
            encoding: format!(
                "-vf setparams=range=tv:colorspace={matrix}:color_primaries={primaries}:color_trc={curve}"
            ),
        })
    }

    fn planes<'a>(&self, frame: &'a mut Frame) -> Result<Vec<Plane<'a>>> {
        let (width, height) = (frame.width as usize, frame.height as usize);
        let (luma, chroma) = (width * height, (width / self.step) * (height / self.step));
        ensure!(frame.pixels.len() == luma + 2 * chroma, "its frames do not have the size of the first");
        let (first, rest) = frame.pixels.split_at_mut(luma);
        let planes = [first].into_iter().chain(rest.chunks_mut(chroma)).zip([1, self.step, self.step]).zip(BLACKS);
        Ok(planes
            .map(|((values, step), black)| Plane {
                values,
                stride: 1,
                size: [width / step, height / step],
                step,
                black,
            })
            .collect())
    }
}

/// ffmpeg counts a transport stream's time from the first of the streams that it uses. With this output, which goes
/// nowhere, the pictures and the sound are counted from the same start.
fn both_streams(input: usize) -> String {
    format!("-map {input}:V:0 -map {input}:a:0? -c copy -f null -")
}

/// A video, and the empty file that its copy goes to.
pub struct Rewrite<'a> {
    pub input: &'a Path,
    pub output: &'a Path,
    pub container: Container,
    pub limits: Limits,
}

impl Rewrite<'_> {
    /// `change` gets the number and the planes of each frame. Returns how many there were.
    pub fn run(&self, change: impl Fn(usize, Vec<Plane<'_>>)) -> Result<usize> {
        let colors = Colors::of(self.input, self.limits)?;
        let attempt = |sound: &str| self.attempt(&colors, sound, &change);
        let has_not_begun = || self.output.metadata().is_ok_and(|written| written.len() < MOST_HEADER_BYTES);
        let mut result = attempt(ALL_SOUND_AS_IT_IS);
        if result.is_err() && has_not_begun() {
            result = attempt(ALL_SOUND_CODED_ANEW);
        }
        if result.is_err() && has_not_begun() {
            result = attempt(FIRST_SOUND_ALONE);
            if result.is_ok() {
                log::warn!("{}: only its first sound track could be kept", self.input.display());
            }
        }
        result
    }

    fn attempt(&self, colors: &Colors, sound: &str, change: impl Fn(usize, Vec<Plane<'_>>)) -> Result<usize> {
        let mut frames = Frames::start(self.input, self.limits, &colors.decoding, &both_streams(0))?;
        let mut next = frames.next()?;
        let mut encoder = self.start_encoder(colors, sound, next.as_ref().map_or(0.0, |first| first.time))?;
        let mut pipe = encoder.child.stdin.take().expect("it was asked for");
        let (mut count, mut sent) = (0, Ok(()));
        while let Some(mut frame) = next.filter(|_| sent.is_ok()) {
            change(count, colors.planes(&mut frame)?);
            sent = frame.write(&mut pipe);
            (count, next) = (count + 1, frames.next()?);
        }
        drop(pipe);
        // Its own words say more than a broken pipe. Some releases exit with 0 after a write has failed.
        if let Some(complaint) = encoder.finish()?.complaint_of_writing() {
            bail!(complaint);
        }
        Ok(sent.map(|()| count)?)
    }

    /// It takes the frames from its standard input, the first at `start` seconds, and the sound from the video.
    fn start_encoder(&self, colors: &Colors, sound: &str, start: f64) -> Result<Running> {
        let Self { input, output, container, limits } = *self;
        let ticks = if container.has_times { format!("-enc_time_base:v 1:{TICKS}") } else { String::new() };
        Ffmpeg::new("error")
            .with(&format!("-itsoffset {start:.6} -f nut -i pipe:0"))
            .reading(input, limits)?
            .with(&format!("-map 0:v {sound} -map_metadata -1 -map_chapters -1"))
            .with(&format!("{} {ticks} -threads {}", colors.encoding, limits.threads))
            .with_every_frame()?
            .with(container.pictures)
            .with(container.format)
            .writing(output)?
            .with(&both_streams(1))
            .start(Stdio::piped(), Stdio::null())
    }
}
