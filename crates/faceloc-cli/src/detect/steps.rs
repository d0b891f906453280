//! The pipeline's source: what there is to do for each input, given the rows of earlier runs.

use std::path::PathBuf;
use std::sync::Arc;

use faceloc::internal::pipeline::{RetryGate, Source};

use super::clip::{Reading, Shot, Shots};
use super::earlier::Earlier;
use super::inputs::{Input, Walk};
use super::search::{Saver, Searcher};
use super::stamps::Stamp;
use super::{Failure, Origin};

pub enum Step {
    Search(Origin),
    Frame(Shot),
    Unreadable(Origin, Failure),
    NotAnImage,
    /// It has a row from an earlier run, which may be an error.
    DoneBefore {
        failed: bool,
    },
}

pub struct Steps {
    walk: Walk,
    earlier: Earlier,
    reading: Reading,
    saver: Option<Arc<dyn Saver>>,
    /// The video that is being read.
    shots: Option<Shots>,
}

impl Steps {
    pub fn new(walk: Walk, earlier: Earlier, searcher: &Searcher) -> Self {
        Self {
            walk,
            earlier,
            reading: searcher.reading,
            saver: searcher.saver.clone(),
            shots: None,
        }
    }

    fn checked(&self, input: Input) -> Input {
        let (Some(saver), Input::Image(path) | Input::Video(path)) = (&self.saver, &input) else {
            return input;
        };
        match saver.check(path) {
            Ok(()) if saver.takes_as_video(path) => Input::Video(path.clone()),
            Ok(()) => input,
            Err(refusal) => Input::Unreadable(path.clone(), Failure::of(&refusal)),
        }
    }

    /// `None` once the video has ended.
    fn next_of_video(&mut self) -> Option<Step> {
        let mut shots = self.shots.take()?;
        match shots.next() {
            Ok(shot) => {
                self.shots = shot.is_some().then_some(shots);
                shot.map(Step::Frame)
            }
            Err(failure) => Some(Step::Unreadable(shots.origin().clone(), failure)),
        }
    }

    /// Returns a step only if the video cannot be read.
    fn open_video(&mut self, origin: Origin) -> Option<Step> {
        let begun = self.earlier.take_begun(&origin.path);
        if begun.stamp.is_some_and(|stamp| Some(stamp) != origin.stamp) {
            let failure = Failure::lasting(
                "it has changed since its first rows were written; --update searches it anew",
            );
            return Some(Step::Unreadable(
                Origin {
                    stamp: None,
                    ..origin
                },
                failure,
            ));
        }
        match Shots::open(origin.clone(), self.reading, begun) {
            Ok(mut shots) => {
                self.earlier
                    .outdate(std::mem::take(&mut shots.outdated_rows));
                self.shots = Some(shots);
            }
            Err(error) => return Some(Step::Unreadable(origin, Failure::of(&error))),
        }
        None
    }
}

/// A file is stamped before it is read, so a change in between shows later.
fn stamped(path: PathBuf) -> Origin {
    Origin {
        stamp: Stamp::of(&path),
        path,
    }
}

impl Source for Steps {
    type Item = Step;

    fn next(&mut self, gate: &RetryGate) -> Option<Step> {
        loop {
            if let Some(step) = self.next_of_video() {
                return Some(step);
            }
            let input = self.walk.next(gate)?;
            match &input {
                Input::Other(path) | Input::Folder(path) => self.earlier.needs_no_row(path),
                Input::Image(path) | Input::Video(path) | Input::Unreadable(path, _) => {
                    if let Some(failed) = self.earlier.take(path) {
                        return Some(Step::DoneBefore { failed });
                    }
                }
            }
            let step = match self.checked(input) {
                Input::Image(path) => Some(Step::Search(stamped(path))),
                Input::Video(path) => self.open_video(stamped(path)),
                Input::Unreadable(path, failure) => {
                    Some(Step::Unreadable(Origin { path, stamp: None }, failure))
                }
                Input::Other(_) => Some(Step::NotAnImage),
                Input::Folder(_) => None,
            };
            if step.is_some() {
                return step;
            }
        }
    }
}
