//! Pipes each track's frames from a decoder to an encoder, and lets the caller change them between.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use faceloc::internal::Plane;
use faceloc_saving::Replacement;

use super::container::Container;
use super::headers;
use super::last_frame::last_frame_filters;
use super::pixel_format::PixelFormat;
use super::sound::SoundTrack;
use crate::error::{Error, Result};
use crate::ffmpeg::{FfmpegCommand, LogLevel, TICKS_PER_SECOND};
use crate::file::{RawFrames, VideoFile, VideoTrack};

// The inputs of the encoder that writes the whole copy. Its input 0 is the pipe.
const ORIGINAL_INPUT: usize = 1;
const FIRST_PART_INPUT: usize = 2;

/// A frame on its way into the copy.
pub struct EditableFrame<'a> {
    /// The [number](VideoTrack::number) of the frame's track.
    pub track: usize,
    /// The frame's place in its track, from 0.
    pub number: usize,
    /// Luma, the two planes of colour, and alpha if the copy keeps that.
    pub planes: Vec<Plane<'a>>,
    /// The width and the height of a stored pixel, in the pixels of the track's
    /// [shown size](VideoTrack::shown_size).
    pub pixel_size: [f64; 2],
}

/// The making of one video's copy.
pub struct Rewrite<'a> {
    video: &'a VideoFile,
    tracks: &'a [VideoTrack],
    output: &'a Path,
    container: Container,
    sounds: Vec<SoundTrack<'a>>,
}

/// An encoded track that waits in a file of its own. Only one pipe leads to an encoder, so all
/// video tracks but the last are written first.
struct Part {
    /// Dropping this removes the file.
    _file: Replacement,
    path: PathBuf,
    /// The time of the track's first frame, in seconds.
    start: f64,
}

/// What has gone through the pipe to an encoder.
struct SentFrames {
    count: usize,
    /// The time of the first frame, in seconds.
    start: f64,
}

impl<'a> Rewrite<'a> {
    /// Plans a copy with these video `tracks` and all sound that is not muted. The file `output` is
    /// overwritten at once, to try out how the sound can be written.
    pub fn new(
        video: &'a VideoFile,
        tracks: &'a [VideoTrack],
        output: &'a Path,
        container: Container,
    ) -> Result<Self> {
        if container == Container::Flv && tracks.len() > 1 {
            return Err(Error::TooManyTracksForFlv(tracks.len()));
        }
        let mut sounds = SoundTrack::all_of(video, container, output)?;
        if container == Container::Flv && sounds.len() > 1 {
            let path = video.input.path.display();
            log::warn!("{path}: FLV holds one sound track, so only the first is kept");
            sounds.truncate(1);
        }
        Ok(Self {
            video,
            tracks,
            output,
            container,
            sounds,
        })
    }

    /// Writes the copy, and calls `edit` for every frame. Returns how many frames each track had.
    pub fn run(&self, edit: impl Fn(EditableFrame<'_>)) -> Result<Vec<usize>> {
        let (last, others) = self.tracks.split_last().ok_or(Error::NoVideoTrack)?;
        let mut counts = Vec::new();
        let mut parts = Vec::new();
        for track in others {
            let (file, path) = Replacement::for_another_program(self.output)?;
            let sent = self.send(track, &edit, |_| self.part_encoder(track, &path))?;
            counts.push(sent.count);
            parts.push(Part {
                _file: file,
                path,
                start: sent.start,
            });
        }
        let sent = self.send(last, &edit, |start| self.whole_encoder(&parts, last, start))?;
        counts.push(sent.count);
        headers::mark_viewing(self.output, self.container, self.tracks)?;
        Ok(counts)
    }

    /// Pipes a track's edited frames to an encoder. `make_encoder` gets the time of the first
    /// frame.
    fn send(
        &self,
        track: &VideoTrack,
        edit: impl Fn(EditableFrame<'_>),
        make_encoder: impl FnOnce(f64) -> Result<FfmpegCommand>,
    ) -> Result<SentFrames> {
        let format = PixelFormat::new(track, self.container);
        let mut frames = RawFrames::start(track, &format.decoder_filters(), &self.null_output(0))?;
        let mut next = frames.next_frame()?;
        let start = next.as_ref().map_or(0.0, |first| first.time);
        let mut encoder = make_encoder(start)?.start(Stdio::piped(), Stdio::null())?;
        frames.share_cores_with(&encoder);

        let mut pipe = encoder.take_stdin();
        let mut count = 0;
        let mut written = Ok(());
        while let Some(mut frame) = next {
            edit(EditableFrame {
                track: track.number(),
                number: count,
                planes: format.planes(&mut frame)?,
                pixel_size: pixel_size(track),
            });
            written = frame.write(&mut pipe);
            if written.is_err() {
                break;
            }
            count += 1;
            next = frames.next_frame()?;
        }
        drop(pipe);

        // The encoder's own error comes first, since it says more than a broken pipe does.
        if let Some(error) = encoder.finish()?.write_failure() {
            return Err(error);
        }
        written?;
        Ok(SentFrames { count, start })
    }

    /// The options of an output that takes all the copy's tracks from the original, and goes
    /// nowhere.
    ///
    /// ffmpeg counts a transport stream's time from the earliest of the tracks that it uses. With
    /// this output, the decoders and the encoder all count from the same start.
    fn null_output(&self, original_input: usize) -> String {
        let video = self.tracks.iter().map(|track| track.info.index);
        let sound = self.sounds.iter().map(|sound| sound.info.index);
        let maps: String = video
            .chain(sound)
            .map(|index| format!("-map {original_input}:{index} "))
            .collect();
        format!("{maps} -c copy -f null -")
    }

    fn part_encoder(&self, track: &VideoTrack, path: &Path) -> Result<FfmpegCommand> {
        let command = FfmpegCommand::new(LogLevel::Error).args("-f nut -i pipe:0");
        self.encode_pipe(command, track, 0)?
            .args(self.container.muxer_options())
            .output_file(path)
    }

    /// The encoder that joins the `parts`, the `piped` track and the sound. The first piped frame
    /// is at `start` seconds.
    fn whole_encoder(
        &self,
        parts: &[Part],
        piped: &VideoTrack,
        start: f64,
    ) -> Result<FfmpegCommand> {
        let mut command = FfmpegCommand::new(LogLevel::Error)
            .args(&format!("-itsoffset {start:.6} -f nut -i pipe:0"));
        command = self.video.input.add_to(command)?;
        for part in parts {
            command = command
                .args(&format!("-itsoffset {:.6}", part.start))
                .input_file(&part.path, self.video.input.options)?;
        }

        for number in 0..parts.len() {
            let input = FIRST_PART_INPUT + number;
            command = command.args(&format!("-map {input}:v -c:v:{number} copy"));
        }
        command = self.encode_pipe(command, piped, parts.len())?;
        for (number, track) in self.tracks.iter().enumerate() {
            command = self.label(command, track, number);
        }
        for (number, sound) in self.sounds.iter().enumerate() {
            command = command.args(&sound.options(ORIGINAL_INPUT, number, self.container));
        }
        if !self.sounds.iter().any(|sound| sound.info.is_default) {
            command = command.args("-disposition:a:0 default");
        }

        let command = command
            .args("-map_metadata -1 -map_chapters -1")
            // One track may begin long before another, and ffmpeg queues it until all have begun.
            .args("-max_muxing_queue_size 65536")
            .args(self.container.muxer_options())
            .output_file(self.output)?;
        Ok(command.args(&self.null_output(ORIGINAL_INPUT)))
    }

    /// Makes the piped frames the output's video track with this `number`.
    fn encode_pipe(
        &self,
        command: FfmpegCommand,
        track: &VideoTrack,
        number: usize,
    ) -> Result<FfmpegCommand> {
        let mut filters = last_frame_filters(track)?;
        filters.extend(PixelFormat::new(track, self.container).encoder_filters());
        let mut command = command
            .args("-map 0:v")
            .option(&format!("-filter:v:{number}"), &filters.join(","))
            .args(&self.container.video_encoder_options(number));
        if self.container.has_frame_times() {
            command = command.args(&format!("-enc_time_base:v:{number} 1:{TICKS_PER_SECOND}"));
        }
        let threads = self.video.input.options.threads;
        command.threads(threads).with_every_frame()
    }

    /// Sets what the header says of the output's video track with this `number`.
    fn label(&self, command: FfmpegCommand, track: &VideoTrack, number: usize) -> FfmpegCommand {
        let is_default = track.info.is_default || track.number() == self.video.shown_number();
        let disposition = if is_default { "default" } else { "0" };
        let mut command = command.option(&format!("-disposition:v:{number}"), disposition);

        let metadata = format!("-metadata:s:v:{number}");
        if PixelFormat::new(track, self.container).keeps_alpha() {
            command = command.option(&metadata, "alpha_mode=1");
        }
        if let Some(title) = headers::placeholder_title(track, self.container) {
            command = command.option(&metadata, &format!("title={title}"));
        }
        command
    }
}

fn pixel_size(track: &VideoTrack) -> [f64; 2] {
    let [shown_width, shown_height] = track.shown_size().map(f64::from);
    let [stored_width, stored_height] = track.layout.stored_size().map(f64::from);
    [shown_width / stored_width, shown_height / stored_height]
}
