//! The kinds of file that videos are written in.

use std::path::Path;

use super::kinds::ending;

/// With its look-ahead back on, this preset's files are as small as the next slower one's.
const H264_OPTIONS: &str = "-preset superfast -mbtree 1 -rc-lookahead 10 -crf 20";
const VP9_OPTIONS: &str = "-deadline realtime -cpu-used 6 -row-mt 1 -crf 28 -b:v 0";

/// ffmpeg puts any sound into a transport stream, but players find only these there.
const TRANSPORT_SOUND: [&str; 7] = ["aac", "aac_latm", "mp2", "mp3", "ac3", "eac3", "dts"];

#[derive(Clone, Copy, PartialEq)]
pub enum Container {
    Mp4,
    Mov,
    ThreeGp,
    Matroska,
    WebM,
    Transport,
    /// A transport stream as camcorders and Blu-ray discs have it.
    M2ts,
    Flv,
    Avi,
}

impl Container {
    /// The one that a name asks for.
    pub fn of(path: &Path) -> Option<Self> {
        Some(match &*ending(path) {
            "mp4" | "m4v" | "f4v" => Self::Mp4,
            "mov" | "qt" => Self::Mov,
            "3gp" | "3g2" => Self::ThreeGp,
            "mkv" => Self::Matroska,
            "webm" => Self::WebM,
            "ts" => Self::Transport,
            "mts" | "m2ts" => Self::M2ts,
            "flv" => Self::Flv,
            "avi" => Self::Avi,
            _ => return None,
        })
    }

    /// ffmpeg's options for it.
    pub(super) fn options(self) -> &'static str {
        match self {
            Self::Mp4 => "-f mp4 -movflags +faststart",
            Self::Mov => "-f mov -movflags +faststart",
            Self::ThreeGp => "-f 3gp",
            // Without checksums, a track's header can be completed afterwards.
            Self::Matroska => "-f matroska -write_crc32 0",
            Self::WebM => "-f webm",
            Self::Transport => "-f mpegts",
            Self::M2ts => "-f mpegts -mpegts_m2ts_mode 1",
            Self::Flv => "-f flv",
            Self::Avi => "-f avi",
        }
    }

    /// ffmpeg's options that encode the track of pictures with this number.
    pub(super) fn encoder(self, number: usize) -> String {
        match self {
            Self::WebM => format!("-c:v:{number} libvpx-vp9 {VP9_OPTIONS}"),
            // It has no place for the times of frames that are stored out of order.
            Self::Avi => format!("-c:v:{number} libx264 {H264_OPTIONS} -bf 0"),
            _ => format!("-c:v:{number} libx264 {H264_OPTIONS}"),
        }
    }

    /// `None` leaves the choice to ffmpeg, whose builds differ in what they have.
    pub(super) fn sound_encoder(self) -> Option<&'static str> {
        match self {
            Self::WebM | Self::Avi => None,
            Self::M2ts => Some("ac3"),
            _ => Some("aac"),
        }
    }

    /// Whether sound of this coding is worth trying to copy. Most containers refuse what they cannot hold.
    pub(super) fn may_hold_sound(self, codec: &str) -> bool {
        match self {
            Self::Transport => TRANSPORT_SOUND.contains(&codec) || codec == "opus",
            Self::M2ts => TRANSPORT_SOUND.contains(&codec) || codec == "pcm_bluray",
            _ => true,
        }
    }

    /// Whether each frame has a time of its own.
    pub(super) fn has_times(self) -> bool {
        self != Self::Avi
    }

    /// VP9 has both. H.264 has no transparency, and halves its colours only along even sides.
    pub(super) fn has_alpha_and_odd_sides(self) -> bool {
        self == Self::WebM
    }
}
