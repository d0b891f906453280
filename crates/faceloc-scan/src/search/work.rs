//! What the pipeline's workers do with each step.

use faceloc::internal::pipeline::{MemoryBudget, Progress, Work};
use faceloc_rows::{Found, Origin};
use faceloc_video::FrameImage;

use super::postponed::PostponedPhoto;
use super::searcher::{SearchError, SearchResult, Searcher};
use super::steps::ScanStep;
use crate::frames::ClipFrame;

impl Work<ScanStep> for Searcher {
    /// A step that needs no search has no result.
    type Output = Option<SearchResult>;
    type Postponed = PostponedPhoto;

    fn run(
        &self,
        step: &ScanStep,
        budget: &MemoryBudget,
    ) -> Progress<Self::Output, PostponedPhoto> {
        Progress::Done(match step {
            // A saver needs the finished faces while the photo is still in memory.
            ScanStep::Photo(origin) if self.saver.is_none() => {
                match begin_photo(self, origin, budget) {
                    Ok(Progress::Postponed(photo)) => return Progress::Postponed(photo),
                    Ok(Progress::Done(found)) => Some(Ok(found)),
                    Err(error) => Some(Err(error.into())),
                }
            }
            ScanStep::Photo(origin) => Some(search_photo(self, origin, budget)),
            ScanStep::Frame(frame) if !frame.clip.has_failed() => {
                Some(search_clip_frame(self, frame, budget))
            }
            _ => None,
        })
    }

    fn fills_a_batch(&self, photos: &[PostponedPhoto]) -> bool {
        PostponedPhoto::fill_a_batch(photos.iter())
    }

    fn finish(&self, photos: &[PostponedPhoto]) -> Vec<Self::Output> {
        let photos: Vec<&PostponedPhoto> = photos.iter().collect();
        let results = self.finish_files(&photos).into_iter();
        results.map(|it| Some(it.map_err(Into::into))).collect()
    }

    fn ran_short(&self, output: &Self::Output) -> bool {
        let failure = match output {
            Some(Ok(found)) => found.unsaved.as_ref(),
            Some(Err(SearchError::Input(failure))) => Some(failure),
            Some(Err(SearchError::Fatal(_))) | None => None,
        };
        failure.is_some_and(|failure| failure.is_shortage)
    }
}

fn begin_photo(
    searcher: &Searcher,
    origin: &Origin,
    budget: &MemoryBudget,
) -> Result<Progress<Found, PostponedPhoto>, faceloc::Error> {
    let file = searcher.loader().open(&origin.path)?;
    searcher.begin_file(&file, searcher.search_for_file(&file), budget)
}

fn search_photo(searcher: &Searcher, origin: &Origin, budget: &MemoryBudget) -> SearchResult {
    let file = searcher.loader().open(&origin.path)?;
    searcher.search_file(&origin.path, &file, budget)
}

fn search_clip_frame(
    searcher: &Searcher,
    frame: &ClipFrame,
    budget: &MemoryBudget,
) -> SearchResult {
    let mut image = frame.image();
    let mut found = if frame.is_replay {
        searcher.find_boxes(&image, budget)?
    } else {
        let path = &frame.clip.origin.path;
        searcher.search_frame(path, frame.moment.frame, &image, budget)?
    };
    // After an error the pixels stay, since a shortage is followed by a second try.
    *image = FrameImage::default();
    found.warning.clone_from(&frame.warning);
    Ok(found)
}
