//! Which files are videos, and how each kind is written.

use std::path::Path;

use faceloc::files::{has_image_ending, starts_like_an_image};

/// ffmpeg's names for the formats that it may read. None of them can refer to another file or to an address, as
/// playlists, manifests and scripts do.
pub const READ_FORMATS: &str = "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dv,nut,ivf,yuv4mpegpipe,h264,hevc,m4v,rm,wtv,mjpeg,mpjpeg,jpeg_pipe";

const ENDINGS: &str =
    "mp4 m4v mov qt 3gp 3g2 mkv webm avi m2ts mts ts mpg mpeg vob flv f4v wmv asf ogv mxf dv y4m h264 hevc";

/// A transport stream has a mark at the start of each packet. Those of a camcorder have four bytes before it.
const PACKET_BYTES: usize = 188;
const HEAD_BYTES: u64 = 2 * PACKET_BYTES as u64 + 16;

fn ending(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

fn head(path: &Path) -> Vec<u8> {
    // Whatever keeps it from being read is reported when it is read in earnest.
    if path.is_file() { crate::head::read(path, HEAD_BYTES).unwrap_or_default() } else { Vec::new() }
}

/// Its frames are JPEGs, so only its name tells it from a photo.
pub fn is_mjpeg(path: &Path) -> bool {
    matches!(&*ending(path), "mjpeg" | "mjpg")
}

/// Whether a file's name says that it is a video. TypeScript has two of the same endings, so those files are looked into.
pub fn has_video_ending(path: &Path) -> bool {
    match &*ending(path) {
        "ts" | "mts" => starts_like_a_video(&head(path)),
        _ if is_mjpeg(path) => true,
        ending => ENDINGS.split(' ').any(|known| known == ending),
    }
}

/// Whether a file that was named outright is a video, by its contents or else by its name.
pub fn is_video(path: &Path) -> bool {
    if has_image_ending(path) {
        return false;
    }
    let head = head(path);
    is_mjpeg(path) || (!starts_like_an_image(&head) && (starts_like_a_video(&head) || has_video_ending(path)))
}

/// HEIC and AVIF start like an MP4 too.
pub fn starts_like_a_video(head: &[u8]) -> bool {
    let at = |offset: usize, text: &[u8]| head.get(offset..).is_some_and(|rest| rest.starts_with(text));
    let has_packets = |first: usize| (0..3).all(|packet| at(first + packet * (PACKET_BYTES + first), b"G"));
    let starts: [&[u8]; 6] =
        [b"\x1a\x45\xdf\xa3", b"\0\0\x01\xba", b"FLV\x01", b"\x30\x26\xb2\x75", b"OggS", b"YUV4MPEG2"];
    at(4, b"ftyp") || at(8, b"AVI ") || has_packets(0) || has_packets(4) || starts.iter().any(|start| at(0, start))
}

/// A kind of file that videos are written in.
#[derive(Clone, Copy)]
pub struct Container {
    /// ffmpeg's options for the format and for its pictures.
    pub format: &'static str,
    pub pictures: &'static str,
    /// Whether each frame has a time of its own.
    pub has_times: bool,
}

impl Container {
    /// The one that a name asks for.
    pub fn of(path: &Path) -> Option<Self> {
        // With its look-ahead back on, this preset's files are as small as the next slower one's.
        const H264: &str = "-c:v libx264 -preset superfast -mbtree 1 -rc-lookahead 10 -crf 20";
        const VP9: &str = "-c:v libvpx-vp9 -deadline realtime -cpu-used 6 -row-mt 1 -crf 28 -b:v 0";
        let (format, pictures, has_times) = match &*ending(path) {
            "mp4" | "m4v" | "f4v" => ("-f mp4 -movflags +faststart", H264, true),
            "mov" | "qt" => ("-f mov -movflags +faststart", H264, true),
            "3gp" | "3g2" => ("-f 3gp", H264, true),
            "mkv" => ("-f matroska", H264, true),
            "webm" => ("-f webm", VP9, true),
            "ts" => ("-f mpegts", H264, true),
            "mts" | "m2ts" => ("-f mpegts -mpegts_m2ts_mode 1", H264, true),
            "flv" => ("-f flv", H264, true),
            // It has no place for the times of frames that are stored out of order.
            "avi" => ("-f avi -bf 0", H264, false),
            _ => return None,
        };
        Some(Self { format, pictures, has_times })
    }
}
