//! The kinds of file that videos are written in.

use std::path::Path;

use crate::file_kind::ending;

/// With its look-ahead turned back on, this preset makes files as small as the next slower one's.
const H264_OPTIONS: &str = "-preset superfast -mbtree 1 -rc-lookahead 10 -crf 20";
const VP9_OPTIONS: &str = "-deadline realtime -cpu-used 6 -row-mt 1 -crf 28 -b:v 0";

/// ffmpeg puts any sound into a transport stream, but players find only these codecs there.
const TRANSPORT_SOUND: [&str; 7] = ["aac", "aac_latm", "mp2", "mp3", "ac3", "eac3", "dts"];

/// The kind of file that a copy is written in. WebM gets VP9, and all others get H.264.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    /// `.mp4`, `.m4v` or `.f4v`.
    Mp4,
    /// QuickTime's `.mov` or `.qt`.
    Mov,
    /// `.3gp` or `.3g2`.
    ThreeGp,
    /// `.mkv`.
    Matroska,
    /// `.webm`.
    WebM,
    /// An MPEG transport stream, `.ts`.
    Transport,
    /// A transport stream as camcorders and Blu-ray discs have it, `.mts` or `.m2ts`.
    M2ts,
    /// `.flv`.
    Flv,
    /// `.avi`.
    Avi,
}

impl Container {
    /// The container that a path's ending asks for, if it is one that can be written.
    pub fn of(path: &Path) -> Option<Self> {
        Some(match ending(path).as_str() {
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

    /// ffmpeg's options for an output in this container.
    pub(super) fn muxer_options(self) -> &'static str {
        match self {
            Self::Mp4 => "-f mp4 -movflags +faststart",
            Self::Mov => "-f mov -movflags +faststart",
            Self::ThreeGp => "-f 3gp",
            // Without checksums, a track's header can be changed afterwards.
            Self::Matroska => "-f matroska -write_crc32 0",
            Self::WebM => "-f webm",
            Self::Transport => "-f mpegts",
            Self::M2ts => "-f mpegts -mpegts_m2ts_mode 1",
            Self::Flv => "-f flv",
            Self::Avi => "-f avi",
        }
    }

    /// ffmpeg's options that encode the output's video track with this number.
    pub(super) fn video_encoder_options(self, number: usize) -> String {
        match self {
            Self::WebM => format!("-c:v:{number} libvpx-vp9 {VP9_OPTIONS}"),
            // AVI has no place for the times of B-frames, which are stored out of order.
            Self::Avi => format!("-c:v:{number} libx264 {H264_OPTIONS} -bf 0"),
            _ => format!("-c:v:{number} libx264 {H264_OPTIONS}"),
        }
    }

    /// The encoder for sound. `None` leaves the choice to ffmpeg, whose builds have different ones.
    pub(super) fn sound_encoder(self) -> Option<&'static str> {
        match self {
            Self::WebM | Self::Avi => None,
            Self::M2ts => Some("ac3"),
            _ => Some("aac"),
        }
    }

    /// Whether it is worth trying to copy sound of this codec. Most containers refuse what they
    /// cannot hold, so a try does no harm there.
    pub(super) fn may_hold_sound(self, codec: &str) -> bool {
        match self {
            Self::Transport => TRANSPORT_SOUND.contains(&codec) || codec == "opus",
            Self::M2ts => TRANSPORT_SOUND.contains(&codec) || codec == "pcm_bluray",
            _ => true,
        }
    }

    /// Whether each frame has a time of its own.
    pub(super) fn has_frame_times(self) -> bool {
        self != Self::Avi
    }

    /// Whether the codec keeps transparency. VP9 does, and H.264 does not.
    pub(super) fn holds_alpha(self) -> bool {
        self == Self::WebM
    }

    /// Whether a frame may have an odd width or height. H.264 halves its colours only along even
    /// ones.
    pub(super) fn holds_odd_sides(self) -> bool {
        self == Self::WebM
    }
}
