//! A video as a source of frames to search.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use faceloc::DescribedFace;
use faceloc::Tracker;
use image::RgbImage;

use super::begun::{Begun, Geometry, StoredFrame};
use super::reel::Reel;
use super::{Failure, Moment, Origin};
use faceloc_video::{DecodeOptions, VideoFile};

/// How videos are read.
#[derive(Clone, Copy)]
pub struct Reading {
    pub limits: DecodeOptions,
    /// Seconds from one searched frame to the next.
    pub every: Option<f64>,
    pub smooth: bool,
    /// All that a copy would hold is searched, and not only what players show.
    pub is_for_hiding: bool,
}

/// What the frames of one video share.
pub struct Clip {
    pub origin: Origin,
    following: Mutex<Following>,
    /// A frame's search has failed, so the others get no rows.
    has_failed: AtomicBool,
}

struct Following {
    tracker: Tracker,
    /// The rows of the frames that are still to be replayed.
    stored: VecDeque<StoredFrame>,
}

/// A frame on its way through the pipeline.
pub struct Shot {
    pub clip: Arc<Clip>,
    pub moment: Moment,
    /// It has a row from an earlier run, and is searched again only for the tracker's sake.
    pub is_replay: bool,
    /// The last has the video's.
    pub warning: Option<String>,
    /// It is emptied once it is searched, so that rows which wait their turn hold no pixels.
    image: Mutex<RgbImage>,
}

pub struct Shots {
    clip: Arc<Clip>,
    reel: Reel,
    /// The numbers of the first frame that is searched, and of the first that has no row from an earlier run.
    first_searched: u64,
    first_new: u64,
    /// The next to be handed on. Only the one after it tells whether it is the last.
    held: Option<Shot>,
    has_ended: bool,
    /// Where the rows of an earlier run start, if the video is searched anew in their place.
    pub outdated_rows: Vec<u64>,
}

impl Reading {
    pub fn new(limits: DecodeOptions) -> Self {
        Self {
            limits,
            every: None,
            smooth: false,
            is_for_hiding: false,
        }
    }
}

/// Gives the faces of the next frame their tracks.
pub fn follow(tracker: &mut Tracker, moment: Moment, faces: &mut [DescribedFace]) {
    // A video that is searched for hiding may be read from its start more than once.
    if moment.cut || moment.frame == 0 {
        tracker.cut();
    }
    let followed = tracker.follow(
        faces
            .iter()
            .map(|described| described.face.clone())
            .collect(),
        moment.time,
    );
    for (described, tracked) in faces.iter_mut().zip(followed) {
        described.face = tracked.face;
        described.track = Some(tracked.track);
    }
}

impl Clip {
    pub fn follow(&self, moment: Moment, faces: &mut [DescribedFace]) {
        let Following { tracker, stored } = &mut *self
            .following
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        match stored.pop_front_if(|stored| stored.frame == moment.frame) {
            Some(stored) => stored.with_found(faces).restore(tracker),
            None => follow(tracker, moment, faces),
        }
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
    /// Goes on after the rows that an earlier run has `begun`, if those are of the same pictures.
    pub fn open(origin: Origin, reading: Reading, mut begun: Begun) -> Result<Self> {
        let video = VideoFile::open(&origin.path, reading.limits)?;
        let mut outdated_rows = Vec::new();
        let reel = if reading.is_for_hiding {
            Reel::for_hiding(video.all_tracks()?.readable)
        } else {
            let pictures = video.shown_track()?;
            let geometry = Geometry {
                stream: pictures.number(),
                size: pictures.shown_size(),
            };
            if begun.geometry != Some(geometry) {
                outdated_rows = std::mem::take(&mut begun).row_starts;
            }
            Reel::shown(pictures, reading.every)
        };

        let first_new = begun.next_frame;
        let (stored, tracker) = begun.into_replay(reading.smooth);
        let first_searched = stored.front().map_or(first_new, |stored| stored.frame);
        let following = Mutex::new(Following { tracker, stored });
        let clip = Arc::new(Clip {
            origin,
            following,
            has_failed: AtomicBool::new(false),
        });
        Ok(Self {
            clip,
            reel,
            first_searched,
            first_new,
            held: None,
            has_ended: false,
            outdated_rows,
        })
    }

    pub fn origin(&self) -> &Origin {
        &self.clip.origin
    }

    /// There is nothing after an error.
    pub fn next(&mut self) -> Result<Option<Shot>, Failure> {
        while !self.has_ended && !self.clip.has_failed() {
            let wanted = self.next_wanted();
            self.has_ended = !matches!(wanted, Ok(Some(_)));
            let wanted = wanted.map_err(|error| Failure::of(&error))?;
            let Some(mut shot) = std::mem::replace(&mut self.held, wanted) else {
                continue;
            };
            if self.has_ended {
                shot.moment.is_last = true;
                shot.warning = self.reel.warning.take();
            }
            return Ok(Some(shot));
        }
        Ok(None)
    }

    fn next_wanted(&mut self) -> Result<Option<Shot>> {
        while let Some((moment, image)) = self.reel.next()? {
            if moment.frame < self.first_searched {
                continue;
            }
            let is_replay = moment.frame < self.first_new;
            return Ok(Some(Shot {
                clip: self.clip.clone(),
                moment,
                is_replay,
                warning: None,
                image: Mutex::new(image),
            }));
        }
        Ok(None)
    }
}
