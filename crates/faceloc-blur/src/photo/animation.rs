//! Follows the faces of an animated GIF, PNG or WebP.
//!
//! An animation is read twice, as a video is: here to follow its faces, and then to hide them. So
//! memory holds only a few frames, however many there are.

use std::path::Path;

use faceloc_formats::{Delay, StoredImage};

use crate::error::CopyError;
use crate::finder::Finder;
use crate::following::Follower;
use crate::marks::{MarkedPicture, as_frames};
use crate::selection::Selection;

/// Viewers ignore a delay of up to this many seconds, and show such a frame for the usual time.
const LONGEST_IGNORED_DELAY: f64 = 0.01;
const USUAL_DELAY: f64 = 0.1;

/// What the first reading finds.
pub struct SearchedAnimation {
    pub frames: Vec<MarkedPicture>,
    pub has_alpha: bool,
}

pub fn search_animation(
    input: &Path,
    file: &StoredImage,
    finder: Finder<'_>,
) -> Result<SearchedAnimation, CopyError> {
    let size = [file.width(), file.height()];
    let mut follower = Follower::default();
    let mut seconds = 0.0;
    let mut has_alpha = false;
    let mut frame_count = 0;
    for frame in file.frames()? {
        let frame = frame?;
        if let Finder::Search(search) = finder {
            let mut faces = search.faces(&frame.raster, None)?;
            if let Some(deletions) = search.selection.map(Selection::deletions) {
                // `detect` may have read the file as a video, or its first frame as a photo.
                deletions.heed_by_place(&mut faces, input, size, Some((0, frame_count as u64)));
                if frame_count == 0 {
                    deletions.heed_by_place(&mut faces, input, size, None);
                }
            }
            follower.add_frame(seconds, false, faces, search.selection);
        }
        seconds += shown_seconds(frame.delay);
        has_alpha |= frame.raster.alpha.is_some();
        frame_count += 1;
    }
    let frames = match finder {
        Finder::Search(search) => follower.finish(search.selection, &mut 0),
        Finder::Listed(listed) => listed.frames(0, size, frame_count)?,
    };
    let frames = as_frames(0, size, frames);
    Ok(SearchedAnimation { frames, has_alpha })
}

fn shown_seconds(delay: Delay) -> f64 {
    if delay.seconds() <= LONGEST_IGNORED_DELAY {
        return USUAL_DELAY;
    }
    delay.seconds()
}
