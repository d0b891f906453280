//! A video whose frames are on their way through the pipeline.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use faceloc::{DescribedFace, Tracker};
use faceloc_rows::store::Replay;
use faceloc_rows::{Moment, Origin};
use faceloc_video::FrameImage;

/// What the frames of one video share.
pub struct Clip {
    pub origin: Origin,
    /// The tracker, and the frames of an earlier run that it is still to be shown.
    tracking: Mutex<Replay>,
    /// Whether the search of a frame has failed, so that the later ones get no rows.
    has_failed: AtomicBool,
}

impl Clip {
    pub fn new(origin: Origin, replay: Replay) -> Self {
        Self {
            origin,
            tracking: Mutex::new(replay),
            has_failed: AtomicBool::new(false),
        }
    }

    /// Shows the tracker the faces of the next frame. Unless that is replayed, they get their
    /// tracks.
    pub fn follow(&self, moment: Moment, faces: &mut [DescribedFace]) {
        let mut tracking = self.tracking.lock().unwrap_or_else(PoisonError::into_inner);
        if !tracking.replay(moment.frame, faces) {
            follow_faces(&mut tracking.tracker, moment, faces);
        }
    }

    pub fn fail(&self) {
        self.has_failed.store(true, Relaxed);
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }
}

/// A frame on its way through the pipeline.
pub struct ClipFrame {
    pub clip: Arc<Clip>,
    pub moment: Moment,
    /// Whether the frame has a row from an earlier run, and is searched only for the tracker's
    /// sake.
    pub is_replay: bool,
    /// The video's warning, if this is its last frame.
    pub warning: Option<String>,
    pub(super) image: Mutex<FrameImage>,
}

impl ClipFrame {
    /// The pixels. A worker empties them once they are searched, so that the rows which wait for
    /// their turn hold none.
    pub fn image(&self) -> MutexGuard<'_, FrameImage> {
        self.image.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Gives the faces of the next frame their tracks, and steadies them if the tracker does that.
pub fn follow_faces(tracker: &mut Tracker, moment: Moment, faces: &mut [DescribedFace]) {
    // A video that is searched for hiding may be read from its start more than once.
    if moment.cut || moment.frame == 0 {
        tracker.cut();
    }
    let found = faces.iter().map(|described| described.face.clone());
    let followed = tracker.follow(found.collect(), moment.time);
    for (described, tracked) in faces.iter_mut().zip(followed) {
        described.face = tracked.face;
        described.track = Some(tracked.track);
    }
}
