//! A video file, and the choice among its tracks.

use std::path::Path;

use super::alpha::may_have_alpha;
use super::input::InputFile;
use super::track::VideoTrack;
use crate::error::{Error, Result};
use crate::ffmpeg::{FfmpegCommand, LogLevel, TrackInfo, TrackKind};
use crate::options::DecodeOptions;

/// An encoder's priming lets sound start this many seconds before zero, without any of it being
/// cut.
const LONGEST_PRIMING: f64 = 0.15;

/// A video file whose tracks have been listed.
#[derive(Debug)]
pub struct VideoFile {
    pub(crate) input: InputFile,
    /// The container is MP4, MOV or 3GP, which ffmpeg reads as one format.
    pub(crate) is_mp4: bool,
    tracks: Vec<TrackInfo>,
}

/// All of a file's video tracks.
#[derive(Debug)]
pub struct VideoTracks {
    /// The tracks that can be decoded, in order. There is at least one.
    pub readable: Vec<VideoTrack>,
    /// The other tracks, in order.
    pub unreadable: Vec<UnreadableTrack>,
}

/// A video track that cannot be decoded.
#[derive(Debug)]
pub struct UnreadableTrack {
    /// The track's place among the file's video tracks, from 0.
    pub number: usize,
    /// Why it cannot be decoded.
    pub error: Error,
}

impl VideoFile {
    /// Lists a file's tracks, and decodes nothing yet.
    pub fn open(path: &Path, options: DecodeOptions) -> Result<Self> {
        let command = FfmpegCommand::new(LogLevel::Info).input_file(path, options)?;
        // This output takes no track, so ffmpeg only lists them.
        let mut listing = command.args("-f ffmetadata -").run()?.listing;
        listing.tracks.sort_by_key(|track| track.index);

        let is_mp4 = listing.format.as_deref() == Some("mov");
        let input = InputFile {
            path: path.into(),
            options,
            has_cut_start: is_mp4 && listing.start < -LONGEST_PRIMING,
        };
        Ok(Self {
            input,
            is_mp4,
            tracks: listing.tracks,
        })
    }

    /// Opens the video track that players show.
    pub fn shown_track(&self) -> Result<VideoTrack> {
        self.open_track(self.shown_number())
    }

    /// Opens every video track. Fails only if the one that players show cannot be read.
    pub fn all_tracks(&self) -> Result<VideoTracks> {
        let mut readable = vec![self.shown_track()?];
        let mut unreadable = Vec::new();
        for number in 0..self.tracks(TrackKind::Video).count() {
            if number == self.shown_number() {
                continue;
            }
            match self.open_track(number) {
                Ok(track) => readable.push(track),
                Err(error) => unreadable.push(UnreadableTrack { number, error }),
            }
        }
        readable.sort_by_key(VideoTrack::number);
        Ok(VideoTracks {
            readable,
            unreadable,
        })
    }

    pub(crate) fn tracks(&self, kind: TrackKind) -> impl Iterator<Item = &TrackInfo> {
        self.tracks.iter().filter(move |track| track.kind == kind)
    }

    /// The number of the video track that players show.
    pub(crate) fn shown_number(&self) -> usize {
        self.tracks(TrackKind::Video)
            .position(|track| track.is_default)
            .unwrap_or(0)
    }

    fn open_track(&self, number: usize) -> Result<VideoTrack> {
        let info = self.tracks(TrackKind::Video).nth(number);
        let mut track = VideoTrack::probe(&self.input, info.ok_or(Error::NoVideoTrack)?, number)?;
        track.has_alpha = may_have_alpha(&track)?;
        Ok(track)
    }
}
