//! The tracks of a file, from the listing that ffmpeg logs when it opens one.

use crate::viewing::Viewing;

/// Any further tracks of a file are left out.
const MOST_TRACKS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TrackKind {
    Video,
    Sound,
    /// Subtitles, data, covers and thumbnails.
    Other,
}

/// What the listing says of one track, which ffmpeg calls a stream.
#[derive(Clone, Debug)]
pub struct TrackInfo {
    /// The track's place among all of the file's tracks, from 0.
    pub index: usize,
    pub kind: TrackKind,
    /// ffmpeg's name for the codec.
    pub codec: String,
    pub is_default: bool,
    /// A code of two or three letters.
    pub language: Option<String>,
    pub kilobits_per_second: Option<u32>,
    pub is_mono_or_stereo: bool,
    /// Matroska stores an alpha channel beside this track's frames of VP8 or VP9.
    pub has_alpha_beside: bool,
    pub viewing: Viewing,
}

/// What ffmpeg has listed of its first input.
#[derive(Default)]
pub struct InputListing {
    /// ffmpeg's name for the container.
    pub format: Option<String>,
    /// The earliest time in any track, in seconds.
    pub start: f64,
    pub tracks: Vec<TrackInfo>,
    has_ended: bool,
}

impl InputListing {
    /// Takes the next line of the log's level `info`.
    pub fn add_line(&mut self, line: &str) {
        if self.format.is_none() {
            if let Some(names) = line.strip_prefix("Input #0, ") {
                self.format = names.split(',').next().map(String::from);
            }
            return;
        }
        self.has_ended |= line.starts_with("Stream mapping:") || line.starts_with("Output #");
        if self.has_ended || self.tracks.len() == MOST_TRACKS {
            return;
        }

        if let Some(times) = line.strip_prefix("  Duration: ") {
            self.start = parse_start(times).unwrap_or_default();
        } else if let Some(track) = TrackInfo::parse(line) {
            // A transport stream lists a track once for each programme that has it.
            self.tracks.retain(|earlier| earlier.index != track.index);
            self.tracks.push(track);
        } else if let Some(track) = self.tracks.last_mut() {
            track.add_detail(line);
        }
    }
}

impl TrackInfo {
    /// Reads a line such as `Stream #0:1[0x2](eng): Audio: aac (LC), stereo, 128 kb/s (default)`.
    fn parse(line: &str) -> Option<Self> {
        let rest = line.trim_start().strip_prefix("Stream #0:")?;
        let (name, rest) = rest.split_once(": ")?;
        let (kind, description) = rest.split_once(": ")?;
        let is_cover =
            description.contains("(attached pic)") || description.contains("(timed thumbnails)");
        let kind = match kind {
            "Video" if !is_cover => TrackKind::Video,
            "Audio" => TrackKind::Sound,
            _ => TrackKind::Other,
        };
        let fields = || description.split(", ");
        Some(Self {
            index: name.split(['[', '(']).next()?.parse().ok()?,
            kind,
            codec: description.split([' ', ',']).next()?.into(),
            is_default: description.contains("(default)"),
            language: parse_language(name),
            kilobits_per_second: fields().find_map(parse_kilobits),
            is_mono_or_stereo: fields().any(|field| matches!(field, "mono" | "stereo")),
            has_alpha_beside: false,
            viewing: Viewing::default(),
        })
    }

    /// Takes one of the tags and notes below the track's line. Their names differ between releases.
    fn add_detail(&mut self, line: &str) {
        let Some((key, value)) = line.split_once(':') else {
            return;
        };
        // ffmpeg pads a tag's name with spaces, and not the name of a note of its own. The spaces
        // are kept here, so that a user's tag is not taken for such a note.
        let key = key.trim_start().to_ascii_lowercase();
        let value = value.trim();
        match key.as_str() {
            "spherical" | "spherical mapping" => self.viewing.read_sphere(value),
            "stereo3d" | "stereo 3d" => self.viewing.read_stereo(value),
            tag if tag.trim_end() == "alpha_mode" => self.has_alpha_beside = value != "0",
            _ => {}
        }
    }
}

/// Reads the start from a text such as `00:00:02.00, start: 1.400000, bitrate: 90 kb/s`.
fn parse_start(times: &str) -> Option<f64> {
    let mut fields = times.split(", ");
    fields.find_map(|field| field.strip_prefix("start: ")?.parse().ok())
}

/// Reads the language from a track's name, such as `1[0x2](eng)`.
fn parse_language(name: &str) -> Option<String> {
    let code = name.split(['(', ')', ',']).nth(1)?;
    let is_code = matches!(code.len(), 2 | 3) && code.bytes().all(|byte| byte.is_ascii_lowercase());
    is_code.then(|| code.into())
}

fn parse_kilobits(field: &str) -> Option<u32> {
    let (number, _) = field.split_once(" kb/s")?;
    number.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::viewing::Stereo;

    const LISTING: &str = "\
Input #0, matroska,webm, from 'file:/a.mkv':
  Duration: 00:00:02.00, start: -0.500000, bitrate: 90 kb/s
  Stream #0:0: Video: vp9 (Profile 0), yuv420p(tv), 64x48 (default)
    Metadata:
      ALPHA_MODE      : 1
      spherical       : equirectangular
    Side data:
      stereo3d: side by side (inverted)
  Stream #0:1[0x2](eng): Audio: aac (LC), 48000 Hz, stereo, fltp, 128 kb/s
  Stream #0:2: Video: mjpeg, 32x32 (attached pic)
Output #0, ffmetadata, to 'pipe:':
  Stream #0:3: Video: rawvideo";

    #[test]
    fn a_listing_gives_the_tracks_of_the_input_alone() {
        let mut listing = InputListing::default();
        for line in LISTING.lines() {
            listing.add_line(line);
        }
        assert_eq!(listing.format.as_deref(), Some("matroska"));
        assert_eq!(listing.start, -0.5);
        let [video, sound, cover] = &listing.tracks[..] else {
            panic!("{:?}", listing.tracks);
        };

        assert!(video.is_default && video.has_alpha_beside);
        assert_eq!(video.codec, "vp9");
        assert_eq!(video.viewing.stereo, Some(Stereo::RightLeft));
        assert_eq!(video.viewing.sphere, None, "that is only a user's tag");

        assert!(sound.is_mono_or_stereo && !sound.is_default);
        assert_eq!(sound.language.as_deref(), Some("eng"));
        assert_eq!(sound.kilobits_per_second, Some(128));
        assert_eq!(cover.kind, TrackKind::Other);
    }
}
