//! The tracks of a file, from the listing that ffmpeg logs when it opens one.

use super::viewing::Viewing;

/// A file with more has the rest left out.
const MOST_TRACKS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Pictures,
    Sound,
    /// Subtitles, data, covers and thumbnails.
    Other,
}

#[derive(Clone, Debug)]
pub struct Track {
    /// Among all of the file's tracks, from 0.
    pub index: usize,
    pub kind: Kind,
    /// ffmpeg's name for its coding.
    pub codec: String,
    pub is_default: bool,
    /// A code of two or three letters.
    pub language: Option<String>,
    pub kilobits_a_second: Option<u32>,
    pub is_mono_or_stereo: bool,
    /// Matroska has transparency beside the frames of VP8 or VP9.
    pub has_alpha_beside: bool,
    pub viewing: Viewing,
}

#[derive(Default)]
pub struct Contents {
    /// ffmpeg's name for the container.
    pub format: Option<String>,
    /// The earliest time in any track, in seconds.
    pub start: f64,
    pub tracks: Vec<Track>,
    has_ended: bool,
}

impl Contents {
    /// Takes a line of the level `info`.
    pub fn note(&mut self, line: &str) {
        if self.format.is_none() {
            self.format = line
                .strip_prefix("Input #0, ")
                .and_then(|rest| rest.split(',').next())
                .map(Into::into);
            return;
        }
        self.has_ended |= line.starts_with("Stream mapping:") || line.starts_with("Output #");
        if self.has_ended || self.tracks.len() == MOST_TRACKS {
            return;
        }
        if let Some(times) = line.strip_prefix("  Duration: ") {
            let start = times
                .split(", ")
                .find_map(|field| field.strip_prefix("start: ")?.parse().ok());
            self.start = start.unwrap_or_default();
        } else if let Some(track) = Track::parse(line) {
            // A transport stream lists a track once for each programme that has it.
            self.tracks.retain(|earlier| earlier.index != track.index);
            self.tracks.push(track);
        } else if let (Some(track), Some((key, value))) =
            (self.tracks.last_mut(), line.split_once(':'))
        {
            track.note_detail(&key.trim_start().to_ascii_lowercase(), value.trim());
        }
    }
}

impl Track {
    /// From a line such as `Stream #0:1[0x2](eng): Audio: aac (LC), 48000 Hz, stereo, fltp, 128 kb/s (default)`.
    fn parse(line: &str) -> Option<Self> {
        let (name, rest) = line
            .trim_start()
            .strip_prefix("Stream #0:")?
            .split_once(": ")?;
        let (kind, description) = rest.split_once(": ")?;
        let is_cover = ["(attached pic)", "(timed thumbnails)"]
            .iter()
            .any(|flag| description.contains(flag));
        let kind = match kind {
            "Video" if !is_cover => Kind::Pictures,
            "Audio" => Kind::Sound,
            _ => Kind::Other,
        };
        let is_language = |code: &&str| {
            (2..=3).contains(&code.len()) && code.bytes().all(|b| b.is_ascii_lowercase())
        };
        let fields = || description.split(", ");
        Some(Self {
            index: name.split(['[', '(']).next()?.parse().ok()?,
            kind,
            codec: description.split([' ', ',']).next()?.into(),
            is_default: description.contains("(default)"),
            language: name
                .split(['(', ')', ','])
                .nth(1)
                .filter(is_language)
                .map(Into::into),
            kilobits_a_second: fields().find_map(|field| field.split_once(" kb/s")?.0.parse().ok()),
            is_mono_or_stereo: fields().any(|field| ["mono", "stereo"].contains(&field)),
            has_alpha_beside: false,
            viewing: Viewing::default(),
        })
    }

    /// Takes one of the tags and notes below its line. Their names differ between releases of ffmpeg.
    fn note_detail(&mut self, key: &str, value: &str) {
        // A tag's name is padded with spaces, so a user's tag is not taken for one of ffmpeg's notes.
        match key {
            _ if key.trim_end() == "alpha_mode" => self.has_alpha_beside = value != "0",
            "spherical" | "spherical mapping" => self.viewing.note_sphere(value),
            "stereo3d" | "stereo 3d" => self.viewing.note_stereo(value),
            _ => {}
        }
    }
}
