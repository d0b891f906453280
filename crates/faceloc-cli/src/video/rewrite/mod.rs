//! Copies a video with its frames changed, its sound and times as they are, and nothing else.

mod headers;
mod last_frame;
mod muting;
mod pixels;
mod sound;

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Result, bail, ensure};
use faceloc_saving::Replacement;
use pixels::Pixels;
use sound::Sound;

use super::container::Container;
use super::ffmpeg::Ffmpeg;
use super::file::Video;
use super::frames::{Frames, TICKS};
use super::pictures::Pictures;
use crate::plane::Plane;

/// A frame that is to be changed.
pub struct Canvas<'a> {
    /// The [number](Pictures::number) of its track, and its own in that track.
    pub track: usize,
    pub frame: usize,
    pub planes: Vec<Plane<'a>>,
    /// The width and the height of a stored pixel, in the pixels that were searched.
    pub pixel_size: [f64; 2],
}

/// A video, and the empty file that its copy goes to.
pub struct Rewrite<'a> {
    video: &'a Video,
    tracks: &'a [Pictures],
    output: &'a Path,
    container: Container,
    sounds: Vec<Sound<'a>>,
}

/// A track that waits in a file of its own. One pipe leads to the encoder, so all but the last are written first.
struct Part {
    /// Dropping it removes the file.
    _file: Replacement,
    path: PathBuf,
    /// The time of its first frame, in seconds.
    start: f64,
}

/// What became of a track's frames.
struct Sent {
    count: usize,
    start: f64,
}

impl<'a> Rewrite<'a> {
    /// The copy will have these `tracks` of pictures, and all sound that is not muted.
    pub fn new(
        video: &'a Video,
        tracks: &'a [Pictures],
        output: &'a Path,
        container: Container,
    ) -> Result<Self> {
        ensure!(
            tracks.len() == 1 || container != Container::Flv,
            "it has {} tracks of pictures, and FLV holds one; give the copy an ending such as .mp4",
            tracks.len()
        );
        let sounds = Sound::all_of(video, container, output)?;
        let mut rewrite = Self {
            video,
            tracks,
            output,
            container,
            sounds,
        };
        if container == Container::Flv && rewrite.sounds.len() > 1 {
            log::warn!(
                "{}: FLV holds one sound track, so only the first is kept",
                video.path.display()
            );
            rewrite.sounds.truncate(1);
        }
        Ok(rewrite)
    }

    /// Returns how many frames each track had.
    pub fn run(&self, change: impl Fn(Canvas<'_>)) -> Result<Vec<usize>> {
        let (last, others) = self.tracks.split_last().expect("a video has pictures");
        let mut counts = Vec::new();
        let mut parts = Vec::new();
        for pictures in others {
            let (file, path) = Replacement::for_another_program(self.output)?;
            let Sent { count, start } =
                self.send(pictures, &change, |_| self.part_encoder(pictures, &path))?;
            counts.push(count);
            parts.push(Part {
                _file: file,
                path,
                start,
            });
        }
        counts.push(
            self.send(last, &change, |start| self.whole_encoder(&parts, start))?
                .count,
        );
        headers::complete(self.output, self.container, self.tracks)?;
        Ok(counts)
    }

    /// Pipes a track's changed frames to an `encoder`, which is made for the time of the first.
    fn send(
        &self,
        pictures: &Pictures,
        change: impl Fn(Canvas<'_>),
        encoder: impl FnOnce(f64) -> Result<Ffmpeg>,
    ) -> Result<Sent> {
        let pixels = Pixels::new(pictures, self.container);
        let shown = pictures.shown_size();
        let stored = pictures.layout.stored_size();
        let pixel_size = [0, 1].map(|axis| f64::from(shown[axis]) / f64::from(stored[axis]));

        let mut frames = Frames::start(pictures, &pixels.decoding(), &self.common_start(0))?;
        let mut next = frames.next()?;
        let start = next.as_ref().map_or(0.0, |first| first.time);
        let mut encoder = encoder(start)?.start(Stdio::piped(), Stdio::null())?;
        frames.pace.count(&encoder.child);
        let mut pipe = encoder.child.stdin.take().expect("it was asked for");
        let mut count = 0;
        let mut written = Ok(());
        while let Some(mut frame) = next {
            change(Canvas {
                track: pictures.number,
                frame: count,
                planes: pixels.planes(&mut frame)?,
                pixel_size,
            });
            written = frame.write(&mut pipe);
            if written.is_err() {
                break;
            }
            count += 1;
            next = frames.next()?;
        }
        drop(pipe);
        // Its own words say more than a broken pipe. Some releases exit with 0 after a write has failed.
        if let Some(complaint) = encoder.finish()?.complaint_of_writing() {
            bail!(complaint);
        }
        written?;
        Ok(Sent { count, start })
    }

    /// ffmpeg counts a transport stream's time from the first of the tracks that it uses. With this output of the
    /// video, which goes nowhere, all of them are counted from the same start.
    fn common_start(&self, input: usize) -> String {
        let pictures = self.tracks.iter().map(|pictures| pictures.track.index);
        let indices = pictures.chain(self.sounds.iter().map(|sound| sound.track.index));
        let maps: String = indices
            .map(|index| format!("-map {input}:{index} "))
            .collect();
        format!("{maps} -c copy -f null -")
    }

    fn part_encoder(&self, pictures: &Pictures, path: &Path) -> Result<Ffmpeg> {
        let ffmpeg = Ffmpeg::new("error").with("-f nut -i pipe:0");
        self.encoding(ffmpeg, pictures, 0)?
            .with(self.container.options())
            .writing(path)
    }

    /// It takes the last track's frames from its standard input, the first at `start` seconds.
    fn whole_encoder(&self, parts: &[Part], start: f64) -> Result<Ffmpeg> {
        const VIDEO: usize = 1;
        const FIRST_PART: usize = 2;
        let mut ffmpeg =
            Ffmpeg::new("error").with(&format!("-itsoffset {start:.6} -f nut -i pipe:0"));
        ffmpeg = self.video.read_by(ffmpeg)?;
        for part in parts {
            ffmpeg = ffmpeg
                .with(&format!("-itsoffset {:.6}", part.start))
                .reading(&part.path, self.video.limits)?;
        }

        for number in 0..parts.len() {
            ffmpeg = ffmpeg.with(&format!(
                "-map {}:v -c:v:{number} copy",
                FIRST_PART + number
            ));
        }
        ffmpeg = self.encoding(ffmpeg, &self.tracks[parts.len()], parts.len())?;
        for (number, pictures) in self.tracks.iter().enumerate() {
            ffmpeg = ffmpeg.with(&self.labels(pictures, number));
        }
        for (number, sound) in self.sounds.iter().enumerate() {
            ffmpeg = ffmpeg.with(&sound.options(VIDEO, number, self.container));
        }
        if !self.sounds.iter().any(|sound| sound.track.is_default) {
            ffmpeg = ffmpeg.with("-disposition:a:0 default");
        }
        // One track may begin long before another, and ffmpeg holds it back until all have begun.
        ffmpeg = ffmpeg.with("-map_metadata -1 -map_chapters -1 -max_muxing_queue_size 65536");
        Ok(ffmpeg
            .with(self.container.options())
            .writing(self.output)?
            .with(&self.common_start(VIDEO)))
    }

    /// Makes the piped frames the output's track of pictures with this `number`.
    fn encoding(&self, mut ffmpeg: Ffmpeg, pictures: &Pictures, number: usize) -> Result<Ffmpeg> {
        let filters = last_frame::holding_filters(pictures)?
            + &Pixels::new(pictures, self.container).encoding();
        ffmpeg = ffmpeg
            .with(&format!("-map 0:v -filter:v:{number} {filters}"))
            .with(&self.container.encoder(number));
        if self.container.has_times() {
            ffmpeg = ffmpeg.with(&format!("-enc_time_base:v:{number} 1:{TICKS}"));
        }
        let threads = self.video.limits.threads;
        ffmpeg
            .with(&format!("-threads {threads} -filter_threads 1"))
            .with_every_frame()
    }

    /// What the header says of a track of pictures.
    fn labels(&self, pictures: &Pictures, number: usize) -> String {
        let is_default = pictures.track.is_default || pictures.number == self.video.shown_number();
        let mut options = format!(
            "-disposition:v:{number} {}",
            if is_default { "default" } else { "0" }
        );
        if Pixels::new(pictures, self.container).keeps_alpha() {
            options += &format!(" -metadata:s:v:{number} alpha_mode=1");
        }
        if let Some(title) = headers::placeholder(pictures, self.container) {
            options += &format!(" -metadata:s:v:{number} title={title}");
        }
        options
    }
}
