//! A video as a source of frames to search.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use faceloc::described::Described;
use faceloc::track::Tracker;
use image::RgbImage;

use super::earlier::Begun;
use super::{Failure, Moment, Origin};
use crate::video::{Frame, Frames, Limits};

/// Some containers round times to milliseconds.
const TIME_SLACK: f64 = 6e-4;

/// How videos are read.
#[derive(Clone, Copy)]
pub struct Reading {
    pub limits: Limits,
    /// Seconds from one searched frame to the next.
    pub every: Option<f64>,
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
    every: Option<f64>,
    /// The frames that were read, and the number of the first that has no row from an earlier run.
    read: u64,
    first_new: u64,
    /// When the next frame is due, once the first has come.
    due: Option<f64>,
    first_time: f64,
    /// The next to be handed on. Only the one after it tells whether it is the last.
    held: Option<Shot>,
    has_ended: bool,
}

impl Clip {
    /// Gives the faces of the next frame their tracks.
    pub fn follow(&self, moment: Moment, faces: &mut [Described]) {
        let boxes =
            faces.iter().map(|Described { face, .. }| [face.left, face.top, face.right, face.bottom].map(f64::from));
        let tracks = self.tracker.lock().unwrap_or_else(PoisonError::into_inner).follow(moment.time, boxes);
        faces.iter_mut().zip(tracks).for_each(|(face, track)| face.track = Some(track));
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
        let clip = Arc::new(Clip { origin, tracker: Mutex::new(begun.tracker), has_failed: AtomicBool::new(false) });
        let (every, first_new) = (reading.every, begun.next_frame);
        Ok(Self { clip, frames, every, read: 0, first_new, due: None, first_time: 0.0, held: None, has_ended: false })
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
            let moment = Moment { frame: self.read, time: (time * 1e6).round() / 1e6, is_last: false };
            self.read += 1;
            if self.is_due(time) && moment.frame >= self.first_new {
                let image = RgbImage::from_raw(width, height, pixels).context("a frame is smaller than the first")?;
                return Ok(Some(Shot { clip: self.clip.clone(), moment, warning: None, image: Mutex::new(image) }));
            }
        }
        Ok(None)
    }

    /// The first frame of each period is searched. Periods count from the video's first frame.
    fn is_due(&mut self, time: f64) -> bool {
        let Some(every) = self.every else { return true };
        match self.due {
            Some(due) if time + TIME_SLACK < due => return false,
            Some(_) => {}
            None => self.first_time = time,
        }
        let periods = ((time + TIME_SLACK - self.first_time) / every).floor();
        self.due = Some(self.first_time + (periods + 1.0) * every);
        true
    }
}
