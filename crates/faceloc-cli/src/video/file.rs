//! A video file, and which of its tracks are searched.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::contents::{Kind, Track};
use super::ffmpeg::{Ffmpeg, Limits};
use super::pictures::Pictures;

/// In seconds. Sound may start so long before the video without any of it being cut.
const LONGEST_PRIMING: f64 = 0.15;

pub struct Video {
    pub(super) path: PathBuf,
    pub(super) limits: Limits,
    /// ffmpeg's name for its container.
    pub(super) format: String,
    /// In a fragmented MP4, ffmpeg does not leave out what an edit list has cut. It gives that times before zero.
    pub(super) has_cut_lead: bool,
    tracks: Vec<Track>,
}

/// All of a video's tracks of pictures.
pub struct AllPictures {
    pub readable: Vec<Pictures>,
    /// The numbers of the others, and why each cannot be read.
    pub unreadable: Vec<(usize, anyhow::Error)>,
}

impl Video {
    pub fn open(path: &Path, limits: Limits) -> Result<Self> {
        // This output takes no track, so ffmpeg only lists them.
        let mut contents = Ffmpeg::new("info")
            .reading(path, limits)?
            .with("-f ffmetadata -")
            .run()?
            .contents;
        contents.tracks.sort_by_key(|track| track.index);
        let format = contents.format.unwrap_or_default();
        let has_cut_lead = format == "mov" && contents.start < -LONGEST_PRIMING;
        Ok(Self {
            path: path.into(),
            limits,
            format,
            has_cut_lead,
            tracks: contents.tracks,
        })
    }

    pub(super) fn tracks(&self, kind: Kind) -> impl Iterator<Item = &Track> {
        self.tracks.iter().filter(move |track| track.kind == kind)
    }

    /// The number of the track that players show, among those of pictures.
    pub(super) fn shown_number(&self) -> usize {
        self.tracks(Kind::Pictures)
            .position(|track| track.is_default)
            .unwrap_or(0)
    }

    /// The track that players show.
    pub fn shown_pictures(&self) -> Result<Pictures> {
        self.pictures(self.shown_number())
    }

    /// Fails if the track that players show cannot be read.
    pub fn all_pictures(&self) -> Result<AllPictures> {
        let mut all = AllPictures {
            readable: vec![self.shown_pictures()?],
            unreadable: Vec::new(),
        };
        for number in
            (0..self.tracks(Kind::Pictures).count()).filter(|&number| number != self.shown_number())
        {
            match self.pictures(number) {
                Ok(pictures) => all.readable.push(pictures),
                Err(error) => all.unreadable.push((number, error)),
            }
        }
        all.readable.sort_by_key(|pictures| pictures.number);
        Ok(all)
    }

    fn pictures(&self, number: usize) -> Result<Pictures> {
        let track = self
            .tracks(Kind::Pictures)
            .nth(number)
            .context("it has no pictures")?;
        Pictures::open(self, track, number)
    }

    /// The options that have ffmpeg start where a player does.
    pub(super) fn start_options(&self) -> &'static str {
        if self.has_cut_lead {
            "-seek_timestamp 1 -ss 0"
        } else {
            ""
        }
    }

    /// Adds the file to a command line as its next input.
    pub(super) fn read_by(&self, ffmpeg: Ffmpeg) -> Result<Ffmpeg> {
        ffmpeg
            .with(self.start_options())
            .reading(&self.path, self.limits)
    }
}
