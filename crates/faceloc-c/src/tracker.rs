//! Follows faces through a video.

use faceloc::Tracker;
use faceloc::internal::{Outline, follow_outlines};

use crate::arguments::{input_list, invalid, not_null, output_list};
use crate::faces::{FacelocBox, FacelocPoint};
use crate::status::{FacelocStatus, attempt, deliver, free};

/// Gives each face of one video a number that it keeps from frame to frame. It goes by place, size
/// and speed, and a track outlasts a second without its face. One thread at a time may use it.
pub struct FacelocTracker(Tracker);

/// A face in one frame. Its edges and keypoints are as they were given, or steadied.
#[repr(C)]
pub struct FacelocTracked {
    /// The track's number. Tracks are counted from 0, in the order in which their faces appeared.
    pub track: u64,
    /// The top edge.
    pub top: i32,
    /// The right edge.
    pub right: i32,
    /// The bottom edge.
    pub bottom: i32,
    /// The left edge.
    pub left: i32,
    /// The five keypoints. They are all zero for a box that has none.
    pub keypoints: [FacelocPoint; 5],
}

impl FacelocTracked {
    fn new(track: u64, outline: Outline) -> Self {
        let rect = outline.rect.map(|edge| edge as i32);
        let keypoints = outline.keypoints.unwrap_or_default();
        Self {
            track,
            top: rect.top,
            right: rect.right,
            bottom: rect.bottom,
            left: rect.left,
            keypoints: keypoints.map(FacelocPoint::from),
        }
    }
}

/// Makes a tracker. With 1 for `smooth` it also steadies boxes and keypoints: those of a still face
/// then hardly move, and those of a moving face lag by up to a tenth of its width.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_tracker_new(
    smooth: i32,
    tracker: Option<&mut *mut FacelocTracker>,
) -> FacelocStatus {
    deliver(tracker, || {
        Ok(FacelocTracker(Tracker::new().smooth(smooth != 0)))
    })
}

/// Takes the `count` boxes of the next frame, which is at `seconds`, and writes one result for each
/// to `tracked`, in the same order. Call it for the frames without faces too.
///
/// # Safety
/// Both lists have `count` entries. The boxes and their keypoints can be read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_tracker_follow(
    tracker: Option<&mut FacelocTracker>,
    boxes: *const FacelocBox,
    count: usize,
    seconds: f64,
    tracked: *mut FacelocTracked,
) -> FacelocStatus {
    attempt(|| {
        let FacelocTracker(tracker) = not_null(tracker, "the tracker")?;
        if !seconds.is_finite() {
            let message = format!("seconds is {seconds}, and has to be the frame's time");
            return Err(invalid(message));
        }
        // SAFETY: the caller's promise.
        let boxes = unsafe { input_list(boxes, count) }?;
        // SAFETY: the caller's promise.
        let room = unsafe { output_list(tracked, count) }?;

        let mut outlines = Vec::with_capacity(count);
        for face in boxes {
            outlines.push(Outline {
                rect: face.rect().map(f64::from),
                // SAFETY: the caller's promise.
                keypoints: unsafe { face.read_keypoints() },
            });
        }
        let tracks = follow_outlines(tracker, &mut outlines, seconds);
        for ((place, track), outline) in room.iter_mut().zip(tracks).zip(outlines) {
            place.write(FacelocTracked::new(track, outline));
        }
        Ok(())
    })
}

/// Ends all tracks. Call it before the first frame of a new shot, whose faces then get new numbers.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_tracker_cut(tracker: Option<&mut FacelocTracker>) {
    if let Some(tracker) = tracker {
        tracker.0.cut();
    }
}

/// Frees a tracker.
///
/// # Safety
/// `tracker` is null, or is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_tracker_free(tracker: *mut FacelocTracker) {
    // SAFETY: the caller's promise.
    unsafe { free(tracker) }
}
