//! Follows the faces of an animated GIF, PNG or WebP.
//!
//! An animation is read twice, as a video is: here to follow its faces, and then to hide them. So
//! memory holds only a few frames, however many there are.

use faceloc::Rect;
use faceloc_formats::{Delay, StoredImage};

use crate::error::CopyError;
use crate::following::Follower;
use crate::thorough_search::ThoroughSearch;

/// Viewers ignore a delay of up to this many seconds, and show such a frame for the usual time.
const LONGEST_IGNORED_DELAY: f64 = 0.01;
const USUAL_DELAY: f64 = 0.1;

/// What the first reading finds.
pub struct SearchedAnimation {
    /// The boxes to hide in each frame.
    pub boxes: Vec<Vec<Rect<f32>>>,
    pub has_alpha: bool,
}

pub fn search_animation(
    file: &StoredImage,
    search: ThoroughSearch<'_>,
) -> Result<SearchedAnimation, CopyError> {
    let mut follower = Follower::default();
    let mut seconds = 0.0;
    let mut has_alpha = false;
    for frame in file.frames()? {
        let frame = frame?;
        follower.add_frame(seconds, search.faces(&frame.raster, None)?);
        seconds += shown_seconds(frame.delay);
        has_alpha |= frame.raster.alpha.is_some();
    }
    let boxes = follower.sightings.boxes_to_hide();
    Ok(SearchedAnimation { boxes, has_alpha })
}

fn shown_seconds(delay: Delay) -> f64 {
    if delay.seconds() <= LONGEST_IGNORED_DELAY {
        return USUAL_DELAY;
    }
    delay.seconds()
}
