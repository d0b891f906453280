//! Takes the pipeline's results in order, and turns them into rows and counts.

use std::time::Instant;

use faceloc::Detector;
use faceloc::internal::pipeline::Finished;
use faceloc_rows::store::EarlierRow;
use faceloc_rows::{Failure, Row};

use super::searcher::{SearchError, SearchResult, into_row};
use super::steps::ScanStep;
use crate::error::Error;
use crate::frames::ClipFrame;
use crate::observer::{InputCounter, Observer};
use crate::summary::{Counts, Summary};

/// A run that has started. Its observer is told of the end when it is dropped.
pub struct Run<'a, Take> {
    observer: &'a mut dyn Observer,
    /// The caller's function that takes each row.
    take: Take,
    counts: Counts,
    started: Instant,
}

impl<'a, Take, E> Run<'a, Take>
where
    Take: FnMut(&mut Row) -> Result<(), E>,
    E: From<Error>,
{
    pub fn start(
        observer: &'a mut dyn Observer,
        counter: Option<InputCounter>,
        take: Take,
    ) -> Self {
        observer.started(counter);
        Self {
            observer,
            take,
            counts: Counts::default(),
            started: Instant::now(),
        }
    }

    /// Gives a row to the caller, who may note a failure in it, and only then counts it.
    pub fn deliver(&mut self, mut row: Row) -> Result<(), E> {
        (self.take)(&mut row)?;
        self.counts.add_row(&row);
        self.observer.row(&row);
        Ok(())
    }

    /// Takes what the pipeline has made of a step.
    pub fn finish_step(
        &mut self,
        finished: Finished<ScanStep, Option<SearchResult>>,
    ) -> Result<(), E> {
        let (step, output) = finished;
        let result = output.unwrap_or_else(|panic| {
            let failure = Failure::lasting(format!("a bug in faceloc, which {panic}"));
            Some(Err(SearchError::Input(failure)))
        });
        match (step, result) {
            (ScanStep::Photo(origin), Some(result)) => {
                self.deliver(into_row(result, origin, None)?)
            }
            (ScanStep::Frame(frame), Some(result)) => self.finish_frame(&frame, result),
            (ScanStep::Photo(_) | ScanStep::Frame(_), None) => Ok(()),
            (ScanStep::Failed(row), _) => self.deliver(*row),
            (ScanStep::NotAnImage, _) => {
                self.counts.skipped += 1;
                Ok(())
            }
            (ScanStep::DoneBefore(row), _) => {
                self.counts.done_before += 1;
                self.counts.failed_before += u64::from(row == EarlierRow::Failed);
                self.observer.done_before();
                Ok(())
            }
        }
    }

    fn finish_frame(&mut self, frame: &ClipFrame, result: SearchResult) -> Result<(), E> {
        let clip = &frame.clip;
        let mut row = into_row(result, clip.origin.clone(), Some(frame.moment))?;
        if clip.has_failed() {
            return Ok(());
        }
        let Ok(found) = &mut row.result else {
            // This row's error stands for the rest of the video.
            clip.fail();
            return self.deliver(row);
        };
        clip.follow(frame.moment, &mut found.faces);
        if frame.is_replay {
            return Ok(());
        }
        self.deliver(row)
    }

    pub fn into_summary(self, detector: &Detector) -> Summary {
        Summary {
            counts: self.counts,
            started: self.started,
            backend: Some(detector.backend()),
        }
    }
}

impl<Take> Drop for Run<'_, Take> {
    fn drop(&mut self) {
        self.observer.ended();
    }
}
