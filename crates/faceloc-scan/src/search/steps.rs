//! The pipeline's source: what there is to do for each input, given the rows of earlier runs.

use std::sync::Arc;

use faceloc::internal::pipeline::{RetryGate, Source};
use faceloc_rows::store::{EarlierRow, EarlierRows};
use faceloc_rows::{Failure, Origin, Row};
use faceloc_video::DecodeOptions;

use super::searcher::Searcher;
use crate::frames::{ClipFrame, ClipReader};
use crate::options::ScanOptions;
use crate::saver::Saver;
use crate::walk::{Input, Walk};

/// One item of the pipeline. Those that need no work pass through it too, to keep their order.
pub enum ScanStep {
    Photo(Origin),
    Frame(ClipFrame),
    /// The input cannot be searched, and this is its row.
    Failed(Box<Row>),
    NotAnImage,
    DoneBefore(EarlierRow),
}

/// The pipeline's thread for its source can outlive a run. So this holds no detector, which would
/// keep a GPU open.
pub struct ScanSteps {
    walk: Walk,
    earlier: EarlierRows,
    options: ScanOptions,
    decoding: DecodeOptions,
    saver: Option<Arc<dyn Saver>>,
    /// The video that is being read.
    video: Option<ClipReader>,
}

impl ScanSteps {
    pub fn new(walk: Walk, earlier: EarlierRows, searcher: &Searcher) -> Self {
        Self {
            walk,
            earlier,
            options: searcher.options,
            decoding: searcher.decode_options(),
            saver: searcher.saver.clone(),
            video: None,
        }
    }

    /// The next step of the video that is being read, unless there is none or it has ended.
    fn next_of_video(&mut self) -> Option<ScanStep> {
        let mut video = self.video.take()?;
        match video.next_frame() {
            Ok(Some(frame)) => {
                self.video = Some(video);
                Some(ScanStep::Frame(frame))
            }
            Ok(None) => None,
            Err(error) => Some(failed(video.origin().clone(), Failure::of(&error))),
        }
    }

    /// The step for an input. A folder has none, and a video's steps come later.
    fn step_for(&mut self, input: Input) -> Option<ScanStep> {
        if matches!(input, Input::Folder(_) | Input::Other(_)) {
            self.earlier.note_needs_no_row(input.path());
        } else if let Some(row) = self.earlier.take(input.path()) {
            return Some(ScanStep::DoneBefore(row));
        }
        match self.apply_saver_checks(input) {
            Input::Image(path) => Some(ScanStep::Photo(Origin::stamped(path))),
            Input::Video(path) => self.open_video(Origin::stamped(path)),
            Input::Unreadable(path, failure) => Some(failed(Origin::unstamped(path), failure)),
            Input::Other(_) => Some(ScanStep::NotAnImage),
            Input::Folder(_) => None,
        }
    }

    /// Lets the saver refuse an input, or have an image read as a video.
    fn apply_saver_checks(&self, input: Input) -> Input {
        let (Some(saver), Input::Image(path) | Input::Video(path)) = (&self.saver, &input) else {
            return input;
        };
        match saver.check(path) {
            Ok(()) if saver.takes_as_video(path) => Input::Video(path.clone()),
            Ok(()) => input,
            Err(refusal) => Input::Unreadable(path.clone(), Failure::of_saving(&*refusal)),
        }
    }

    /// Returns a step only if the video cannot be read.
    fn open_video(&mut self, origin: Origin) -> Option<ScanStep> {
        match ClipReader::open(origin, &self.earlier, &self.options, self.decoding) {
            Ok(video) => {
                self.video = Some(video);
                None
            }
            Err(row) => Some(ScanStep::Failed(row)),
        }
    }
}

fn failed(origin: Origin, failure: Failure) -> ScanStep {
    ScanStep::Failed(Box::new(Row::failed(origin, failure)))
}

impl Source for ScanSteps {
    type Item = ScanStep;

    fn next(&mut self, gate: &RetryGate) -> Option<ScanStep> {
        loop {
            if let Some(step) = self.next_of_video() {
                return Some(step);
            }
            let input = self.walk.next(gate)?;
            if let Some(step) = self.step_for(input) {
                return Some(step);
            }
        }
    }
}
