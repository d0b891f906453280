//! Copies a video with its frames changed, its sound and times as they are, and nothing else.
//!
//! The frames stay in YCbCr, so their colours go through no conversion.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, ensure};

use super::ffmpeg::{Ffmpeg, Limits};
use super::frames::{Frames, TICKS};
use super::kinds::Container;
use super::nut::Frame;
use crate::plane::Plane;

/// Ways to take the sound along, best first: as it is, coded for the new container, or its first track alone.
const SOUNDS: [&str; 3] = ["-map 1:a? -c:a copy", "-map 1:a?", "-map 1:a:0?"];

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
        let ffmpeg = Ffmpeg::new("info")?.reading(input, limits)?.with("-map 0:V:0 -frames:v 1 -vf showinfo -f null -");
        let facts = ffmpeg.start(Stdio::null(), Stdio::null())?.finish()?.facts;
        let fact = |name: &str| {
            let value = facts.split_whitespace().find_map(|word| word.strip_prefix(name)?.strip_prefix(':'));
            let is_plain = |value: &&str| value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
            value.filter(is_plain).filter(|value| !["", "reserved"].contains(value)).unwrap_or("unknown")
        };
        let has_even_sides =
            fact("s").split('x').all(|side| side.parse().is_ok_and(|side: u32| side.is_multiple_of(2)));
        let (step, format) = if has_even_sides { (2, "yuv420p") } else { (1, "yuv444p") };
        let is_rgb =
            fact("color_space") == "gbr" || ["rgb", "bgr", "pal"].iter().any(|kind| fact("fmt").contains(kind));
        let (conversion, matrix) =
            if is_rgb { (":out_color_matrix=bt709", "bt709") } else { ("", fact("color_space")) };
        let [primaries, curve] = [fact("color_primaries"), fact("color_trc")];
        Ok(Self {
            step,
            decoding: format!("-vf scale=out_range=tv{conversion},format={format}"),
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

/// Writes the empty file `output`. `change` gets the number and the planes of each frame. Returns how many there were.
pub fn rewrite(
    input: &Path,
    output: &Path,
    container: Container,
    limits: Limits,
    change: impl Fn(usize, Vec<Plane<'_>>),
) -> Result<usize> {
    let colors = Colors::of(input, limits)?;
    let attempt = |sound: &str| {
        let mut frames = Frames::start(input, limits, &colors.decoding, &both_streams(0))?;
        let mut next = frames.next()?;
        let start = next.as_ref().map_or(0.0, |first| first.time);
        let mut ffmpeg = Ffmpeg::new("error")?.with(&format!("-itsoffset {start:.6} -f nut -i pipe:0"));
        ffmpeg = ffmpeg.reading(input, limits)?.with("-map 0:v").with(sound).with("-map_metadata -1 -map_chapters -1");
        ffmpeg = ffmpeg.with(&colors.encoding).with_every_frame().with(&format!("-threads {}", limits.threads));
        if container.has_times {
            ffmpeg = ffmpeg.with(&format!("-enc_time_base:v 1:{TICKS}"));
        }
        ffmpeg = ffmpeg.with(container.pictures).with(container.format).writing(output)?.with(&both_streams(1));

        let mut encoder = ffmpeg.start(Stdio::piped(), Stdio::null())?;
        let mut pipe = encoder.child.stdin.take().expect("it was asked for");
        let (mut count, mut sent) = (0, Ok(()));
        while let Some(mut frame) = next.filter(|_| sent.is_ok()) {
            change(count, colors.planes(&mut frame)?);
            (count, sent, next) = (count + 1, frame.write(&mut pipe), frames.next()?);
        }
        drop(pipe);
        // Some releases end well after a write has failed.
        let complaint =
            encoder.finish()?.complaint().filter(|said| said.contains("writing") || said.contains("No space"));
        ensure!(complaint.is_none(), complaint.unwrap_or_default());
        Ok(sent.map(|()| count)?)
    };
    let mut result = attempt(SOUNDS[0]);
    for sound in &SOUNDS[1..] {
        // A container that refuses the sound does so before its first byte.
        if result.is_err() && output.metadata()?.len() < 4096 {
            result = attempt(sound);
        }
    }
    result
}
