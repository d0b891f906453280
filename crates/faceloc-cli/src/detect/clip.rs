//! A video as a source of frames to search.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use faceloc::Tracker;
use faceloc::described::Described;
use image::RgbImage;

use super::begun::Begun;
use super::periods::Periods;
use super::{Failure, Moment, Origin};
use crate::video::{Frame, Frames, Limits};

/// How videos are read.
#[derive(Clone, Copy)]
pub struct Reading {
    pub limits: Limits,
    /// Seconds from one searched frame to the next.
    pub every: Option<f64>,
    pub smooth: bool,
}

/// What the frames of one video share.
pub struct Clip {
    pub origin: Origin,
    tracker: Mutex<Tracker>,
    /// A frame's search has failed, so the others get no rows.
    has_failed: AtomicBool,
}

/// A frame on its way through the pipeline.
pub struct Shot {
    pub clip: Arc<Clip>,
    pub moment: Moment,
    /// The last has the video's.
    pub warning: Option<String>,
    /// It is emptied once it is searched, so that rows which wait their turn hold no pixels.
    image: Mutex<RgbImage>,
}

pub struct Shots {
    clip: Arc<Clip>,
    frames: Frames,
    periods: Periods,
    /// The frames that were read, and the number of the first that has no row from an earlier run.
    read: u64,
    first_new: u64,
    /// The next to be handed on. Only the one after it tells whether it is the last.
    held: Option<Shot>,
    has_ended: bool,
}

/// Gives the faces of the next frame their tracks.
pub fn follow(tracker: &mut Tracker, moment: Moment, faces: &mut [Described]) {
    let followed = tracker.follow(faces.iter().map(|described| described.face.clone()).collect(), moment.time);
    for (described, tracked) in faces.iter_mut().zip(followed) {
        (described.face, described.track) = (tracked.face, Some(tracked.track));
    }
}

impl Clip {
    pub fn follow(&self, moment: Moment, faces: &mut [Described]) {
        follow(&mut self.tracker.lock().unwrap_or_else(PoisonError::into_inner), moment, faces);
    }

    pub fn fail(&self) {
        self.has_failed.store(true, Relaxed);
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }
}

impl Shot {
    pub fn image(&self) -> MutexGuard<'_, RgbImage> {
        self.image.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn path(&self) -> &PathBuf {
        &self.clip.origin.path
    }
}

impl Shots {
    /// Goes on after the rows that an earlier run has `begun`.
    pub fn open(origin: Origin, reading: Reading, begun: Begun) -> Result<Self, Failure> {
        let frames = Frames::rgb(&origin.path, reading.limits).map_err(|error| Failure::of(&error))?;
        let clip = Arc::new(Clip {
            origin,
            tracker: Mutex::new(begun.tracker.smooth(reading.smooth)),
            has_failed: AtomicBool::new(false),
        });
        let (periods, first_new) = (Periods::new(reading.every), begun.next_frame);
        Ok(Self { clip, frames, periods, read: 0, first_new, held: None, has_ended: false })
    }

    pub fn origin(&self) -> &Origin {
        &self.clip.origin
    }

    /// There is nothing after an error.
    pub fn next(&mut self) -> Result<Option<Shot>, Failure> {
        while !self.has_ended && !self.clip.has_failed() {
            let wanted = self.next_wanted();
            self.has_ended = !matches!(wanted, Ok(Some(_)));
            let Some(mut shot) = std::mem::replace(&mut self.held, wanted.map_err(|error| Failure::of(&error))?) else {
                continue;
            };
            (shot.moment.is_last, shot.warning) = (self.has_ended, self.frames.warning.take());
            return Ok(Some(shot));
        }
        Ok(None)
    }

    fn next_wanted(&mut self) -> Result<Option<Shot>> {
        while let Some(Frame { width, height, time, pixels, .. }) = self.frames.next()? {
            let moment = Moment::new(self.read, time);
            self.read += 1;
            if self.periods.is_due(time) && moment.frame >= self.first_new {
                let image = RgbImage::from_raw(width, height, pixels).context("a frame is smaller than the first")?;
                return Ok(Some(Shot { clip: self.clip.clone(), moment, warning: None, image: Mutex::new(image) }));
            }
        }
        Ok(None)
    }
}
