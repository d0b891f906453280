//! Tells which files are videos, by their first bytes and their names.

use std::path::Path;

use faceloc_formats::{
    VIDEO_SIGNATURE_BYTES, has_image_ending, starts_like_a_video, starts_like_an_image,
};
use faceloc_saving::read_head;

/// A file with one of these endings is taken for a video even if it does not start like one, so
/// that its damage is reported. Endings that other kinds of file have too, such as `.ts` and
/// `.mod`, are left out.
const VIDEO_ENDINGS: &str = "mp4 m4v mov qt 3gp 3g2 mkv webm avi divx m2ts m2t mpg mpeg m2v vob \
                             vro flv f4v wmv asf ogv mxf dv y4m h264 264 h265 265 hevc dav tod \
                             insv lrv rmvb wtv";

/// The endings of files that hold only sound, in a container that videos have too.
const SOUND_ENDINGS: &str = "m4a m4b m4p m4r aac 3ga f4a mka weba ogg oga opus spx wma ra";

/// The chunk that makes a PNG an animation comes before the pixels, but may follow a colour
/// profile.
const PNG_HEAD_BYTES: u64 = 64 << 10;

/// Whether a file is a video, by its contents or else by its name.
pub fn is_video(path: &Path) -> bool {
    if is_mjpeg(path) {
        return true;
    }
    if has_image_ending(path) {
        return false;
    }
    let head = head_if_readable(path, VIDEO_SIGNATURE_BYTES);
    if starts_like_an_image(&head) {
        return false;
    }
    starts_like_a_video(&head) || ends_in(path, VIDEO_ENDINGS)
}

/// Whether a file that is met while a folder is walked is a video. Music is passed over there.
pub fn is_video_in_folder(path: &Path) -> bool {
    !ends_in(path, SOUND_ENDINGS) && is_video(path)
}

/// Whether a file is Motion JPEG. Its frames are JPEGs, so only its name tells it from a photo.
pub fn is_mjpeg(path: &Path) -> bool {
    ends_in(path, "mjpeg mjpg")
}

/// Whether a file is a GIF or an animated PNG, which ffmpeg can read as a video.
pub fn is_animation(path: &Path) -> bool {
    let head = head_if_readable(path, PNG_HEAD_BYTES);
    if head.starts_with(b"\x89PNG") {
        let mut before_pixels = head.windows(4).take_while(|name| name != b"IDAT");
        return before_pixels.any(|name| name == b"acTL");
    }
    head.starts_with(b"GIF8")
}

/// A path's ending in lower case, without the dot.
pub(crate) fn ending(path: &Path) -> String {
    let ending = path.extension().unwrap_or_default();
    ending.to_string_lossy().to_ascii_lowercase()
}

fn head_if_readable(path: &Path, len: u64) -> Vec<u8> {
    if !path.is_file() {
        return Vec::new();
    }
    // An error is reported later, when the whole file is read.
    read_head(path, len).unwrap_or_default()
}

fn ends_in(path: &Path, endings: &str) -> bool {
    let ending = ending(path);
    endings.split_whitespace().any(|known| known == ending)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_cannot_be_read_is_told_by_its_ending() {
        assert!(is_video(Path::new("missing/clip.MP4")));
        assert!(is_video(Path::new("missing/clip.mjpg")));
        assert!(!is_video(Path::new("missing/module.ts")));
    }
}
