//! Opens a video, and hands out the frames that still have to be searched.

use std::sync::{Arc, Mutex};

use faceloc_rows::store::{EarlierRows, TrackShape};
use faceloc_rows::{Failure, Origin, Row};
use faceloc_video::{DecodeOptions, VideoFile};

use super::clip::{Clip, ClipFrame};
use super::passes::Passes;
use crate::options::ScanOptions;

pub struct ClipReader {
    clip: Arc<Clip>,
    passes: Passes,
    /// The number of the first frame that is searched.
    first_searched: u64,
    /// The number of the first frame that has no row from an earlier run.
    first_new: u64,
    /// The next frame to be handed out. Only reading the one after it tells whether it is the last.
    held: Option<ClipFrame>,
    has_ended: bool,
}

impl ClipReader {
    /// Opens a video, to go on after the rows that it has from earlier runs. If it cannot be read,
    /// the error is its row.
    pub fn open(
        origin: Origin,
        earlier: &EarlierRows,
        options: &ScanOptions,
        decoding: DecodeOptions,
    ) -> Result<Self, Box<Row>> {
        let mut partial = earlier.take_partial_video(&origin.path);
        if partial.has_changed(origin.stamp) {
            let failure = Failure::lasting(
                "it has changed since its first rows were written; --update searches it anew",
            );
            // Without a new stamp, the next update still sees the change.
            let origin = Origin::unstamped(origin.path);
            return Err(Box::new(Row::failed(origin, failure)));
        }
        let unreadable = |error| Box::new(Row::failed(origin.clone(), Failure::of(&error)));

        let video = VideoFile::open(&origin.path, decoding).map_err(unreadable)?;
        let passes = if options.for_hiding {
            let tracks = video.all_tracks().map_err(unreadable)?.readable;
            Passes::for_hiding(tracks, options.hiding_needs_cuts)
        } else {
            let track = video.shown_track().map_err(unreadable)?;
            let shape = TrackShape {
                number: track.number(),
                size: track.shown_size(),
            };
            earlier.restart_unless_of_shape(&mut partial, shape);
            Passes::as_shown(track, options.every)
        };
        let replay = partial.into_replay(options.smooth);
        Ok(Self {
            first_searched: replay.first_frame(),
            first_new: replay.first_new_frame,
            clip: Arc::new(Clip::new(origin, replay)),
            passes,
            held: None,
            has_ended: false,
        })
    }

    pub fn origin(&self) -> &Origin {
        &self.clip.origin
    }

    /// The next frame to search. Nothing follows an error.
    pub fn next_frame(&mut self) -> Result<Option<ClipFrame>, faceloc_video::Error> {
        while !self.has_ended && !self.clip.has_failed() {
            let following = self.read_frame();
            self.has_ended = !matches!(following, Ok(Some(_)));
            let Some(mut frame) = std::mem::replace(&mut self.held, following?) else {
                continue;
            };
            if self.has_ended {
                frame.moment.is_last = true;
                frame.warning = self.passes.take_warning();
            }
            return Ok(Some(frame));
        }
        Ok(None)
    }

    fn read_frame(&mut self) -> Result<Option<ClipFrame>, faceloc_video::Error> {
        while let Some((moment, image)) = self.passes.next_frame()? {
            if moment.frame >= self.first_searched {
                return Ok(Some(ClipFrame {
                    clip: self.clip.clone(),
                    moment,
                    is_replay: moment.frame < self.first_new,
                    warning: None,
                    image: Mutex::new(image),
                }));
            }
        }
        Ok(None)
    }
}
