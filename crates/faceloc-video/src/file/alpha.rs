//! Tells whether a video track has transparency.

use super::raw_frames::RawFrames;
use super::track::VideoTrack;
use crate::error::Result;
use crate::flatten::alphas_of;

/// In these codecs each frame has a pixel format of its own, or alpha always means what it says.
const CODECS_WITH_ALPHA: [&str; 10] = [
    "png", "apng", "gif", "tiff", "webp", "jpeg2000", "exr", "dpx", "sgi", "qoi",
];

/// How the names of ffmpeg's pixel formats start, if they have alpha.
const FORMATS_WITH_ALPHA: [&str; 6] = ["yuva", "ayuv", "vuya", "uyva", "gbrap", "ya"];

/// How they start if they have room for alpha, but may leave it unused.
const FORMATS_WITH_ROOM_FOR_ALPHA: [&str; 5] = ["rgba", "bgra", "argb", "abgr", "pal8"];

/// Whether any of a track's frames may have transparency. This may have to decode them all.
pub fn may_have_alpha(track: &VideoTrack) -> Result<bool> {
    if CODECS_WITH_ALPHA.contains(&track.info.codec.as_str()) {
        return Ok(true);
    }
    let is_format = |start: &&str| track.pixel_format().starts_with(start);
    if FORMATS_WITH_ROOM_FOR_ALPHA.iter().any(is_format) {
        return uses_its_alpha(track);
    }
    Ok(FORMATS_WITH_ALPHA.iter().any(is_format))
}

/// Screen recorders leave the fourth byte of every pixel at zero, and players then ignore it.
fn uses_its_alpha(track: &VideoTrack) -> Result<bool> {
    let filters = track.filters(track.layout.stored_size(), "rgba", &[]);
    let mut frames = RawFrames::start(track, &filters, "")?;
    while let Some(frame) = frames.next_frame()? {
        if alphas_of(&frame.pixels).any(|alpha| alpha != 0) {
            return Ok(true);
        }
    }
    Ok(false)
}
