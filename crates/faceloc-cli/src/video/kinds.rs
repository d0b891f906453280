//! Which files are videos.

use std::path::Path;

use faceloc_formats::{has_image_ending, starts_like_an_image};

/// ffmpeg's names for the formats that it may read. None of them can refer to another file or to an address, as
/// playlists, manifests and scripts do.
pub const READ_FORMATS: &str = "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dv,nut,ivf,yuv4mpegpipe,h264,\
                                hevc,m4v,rm,wtv,dhav,ifv,mjpeg,mpjpeg,jpeg_pipe,gif,apng";

/// A file with one of these is taken for a video even if it does not start like one, so that damage is reported.
/// Endings that other kinds of file have too, such as `.ts` and `.mod`, are not here.
const ENDINGS: &str = "mp4 m4v mov qt 3gp 3g2 mkv webm avi divx m2ts m2t mpg mpeg m2v vob vro flv f4v wmv asf ogv mxf dv \
                       y4m h264 264 h265 265 hevc dav tod insv lrv rmvb wtv";

/// Sound alone, in a container that videos have too.
const SOUND_ENDINGS: &str = "m4a m4b m4p m4r aac 3ga f4a mka weba ogg oga opus spx wma ra";

/// How containers start.
const STARTS: [&[u8]; 15] = [
    b"\x1a\x45\xdf\xa3",         // Matroska
    b"\0\0\x01\xba",             // MPEG program stream
    b"\0\0\x01\xb3",             // bare MPEG-1 or MPEG-2
    b"\x30\x26\xb2\x75",         // ASF
    b"\x06\x0e\x2b\x34\x02\x05", // MXF
    b"\x1f\x07\x00\x3f",         // DV of 525 lines
    b"\x1f\x07\x00\xbf",         // DV of 625 lines
    b"FLV\x01",
    b"OggS",
    b"YUV4MPEG2",
    b"DKIF\0\0",
    b".RMF\0",
    b"nut/multimedia",
    b"DHAV\xfd", // Dahua's recorders
    b"IMKH\x01", // Hikvision's recorders
];

/// What an MP4 or a MOV may have as its first box.
const FIRST_BOXES: [&[u8]; 3] = [b"moov", b"mdat", b"wide"];

/// A transport stream has a mark at the start of each packet. Those of a camcorder have four bytes before it.
const PACKET_BYTES: usize = 188;
const HEAD_BYTES: u64 = 2 * PACKET_BYTES as u64 + 16;

pub(super) fn ending(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase()
}

fn ends_in(path: &Path, endings: &str) -> bool {
    let ending = ending(path);
    endings.split_whitespace().any(|known| known == ending)
}

fn head(path: &Path, len: u64) -> Vec<u8> {
    // Whatever keeps it from being read is reported when it is read in earnest.
    if path.is_file() {
        crate::head::read(path, len).unwrap_or_default()
    } else {
        Vec::new()
    }
}

/// Its frames are JPEGs, so only its name tells it from a photo.
pub fn is_mjpeg(path: &Path) -> bool {
    ends_in(path, "mjpeg mjpg")
}

/// Whether a file is a GIF or an animated PNG, which ffmpeg can read as a video.
pub fn is_animation(path: &Path) -> bool {
    // The chunk that makes a PNG an animation comes before the pixels, but may follow a colour profile.
    let head = head(path, 1 << 16);
    let mut before_pixels = head.windows(4).take_while(|name| name != b"IDAT");
    head.starts_with(b"GIF8")
        || (head.starts_with(b"\x89PNG") && before_pixels.any(|name| name == b"acTL"))
}

/// Whether a file is a video, by its contents or else by its name.
pub fn is_video(path: &Path) -> bool {
    if is_mjpeg(path) {
        return true;
    }
    if has_image_ending(path) {
        return false;
    }
    let head = head(path, HEAD_BYTES);
    !starts_like_an_image(&head) && (starts_like_a_video(&head) || ends_in(path, ENDINGS))
}

/// The same for a file that is met in a folder, where music is passed over.
pub fn is_video_in_folder(path: &Path) -> bool {
    !ends_in(path, SOUND_ENDINGS) && is_video(path)
}

/// HEIC and AVIF start like an MP4 too.
pub fn starts_like_a_video(head: &[u8]) -> bool {
    let at = |offset: usize, text: &[u8]| {
        head.get(offset..)
            .is_some_and(|rest| rest.starts_with(text))
    };
    let has_first_box =
        at(4, b"ftyp") || (!is_text(head) && FIRST_BOXES.iter().any(|name| at(4, name)));
    let has_packets =
        |first: usize| (0..3).all(|packet| at(first + packet * (PACKET_BYTES + first), b"G"));
    let is_transport_stream = !is_text(head) && (has_packets(0) || has_packets(4));
    has_first_box
        || at(8, b"AVI ")
        || is_transport_stream
        || starts_like_bare_h264_or_hevc(head)
        || STARTS.iter().any(|start| at(0, start))
}

fn is_text(head: &[u8]) -> bool {
    !head.contains(&0)
}

/// Such a stream is a row of units behind start codes. Among its first is the one with the settings of its sequence.
fn starts_like_bare_h264_or_hevc(head: &[u8]) -> bool {
    const H264_PROFILES: [u8; 8] = [44, 66, 77, 88, 100, 110, 122, 244];
    let is_settings = |unit: &[u8]| match *unit {
        [0, 0, 1, 0x40, 0x01] => true,
        [0, 0, 1, 0x27 | 0x47 | 0x67, profile] => H264_PROFILES.contains(&profile),
        _ => false,
    };
    head.starts_with(b"\0\0\0\x01") && head.windows(5).take(64).any(is_settings)
}
