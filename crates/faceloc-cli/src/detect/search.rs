//! The pipeline's work: from a path to its row and its pictures.

use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::Result;
use faceloc::described::{Photo, Wanted};
use faceloc::pipeline::{Budget, Work};
use faceloc::{Detector, Error, ImageFile, Loader, Search};

use super::pictures::Pictures;
use super::steps::Step;
use super::{Failure, Found, Row};

pub struct Searcher {
    pub detector: Detector,
    pub loader: Loader,
    pub search: Box<dyn Fn(&ImageFile) -> Search + Send + Sync>,
    pub wanted: Wanted,
    pub pictures: Option<Pictures>,
}

impl Work<Step> for Searcher {
    /// A row, if the step is a search. Only a device that was insisted on and has failed, or a full disk, is an error
    /// here, and ends the run. All else costs one row.
    type Output = Result<Option<Row>>;

    fn run(&self, step: &Step, budget: &Budget) -> Self::Output {
        let Step::Search(path) = step else { return Ok(None) };
        let result = match self.find(path, budget) {
            Ok(found) => Ok(found),
            Err(error) => Err(failure_of_one_file(error)?),
        };
        Ok(Some(Row { path: path.clone(), result }))
    }

    fn ran_short(&self, output: &Self::Output) -> bool {
        matches!(output, Ok(Some(row)) if row.ran_short())
    }
}

impl Searcher {
    fn find(&self, path: &Path, budget: &Budget) -> Result<Found> {
        let file = self.loader.open(path)?;
        let (search, mut photo) = ((self.search)(&file), Photo::new(&file));
        let _held = budget.take(self.detector.working_bytes(&file, search));
        let faces = photo.describe(&self.detector, search, self.wanted)?;
        // Some damage shows only in decoding.
        let warning = file.warning().map(Into::into);

        let save = |pictures: &Pictures| pictures.save(path, &mut photo, &faces, self.detector.recognizer());
        let unsaved = match self.pictures.as_ref().map(save) {
            None | Some(Ok(())) => None,
            // The image gets no row, so that a resumed run saves its pictures.
            Some(Err(error)) if error.downcast_ref().is_some_and(is_out_of_room) => return Err(error),
            Some(Err(error)) => Some(failure_of_pictures(&error)),
        };
        Ok(Found { width: file.width(), height: file.height(), faces, warning, unsaved })
    }
}

impl From<&io::Error> for Failure {
    fn from(error: &io::Error) -> Self {
        Self { cause: error.to_string(), is_shortage: faceloc::is_shortage(error) }
    }
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        let cause = match error {
            // The row names the file.
            Error::Image { cause, .. } => cause.clone(),
            other => other.to_string(),
        };
        Self { cause, is_shortage: error.is_shortage() }
    }
}

/// Gives back an error that ends the run.
fn failure_of_one_file(error: anyhow::Error) -> Result<Failure> {
    match error.downcast_ref::<Error>() {
        None | Some(Error::Device(_)) => Err(error),
        Some(error) => Ok(error.into()),
    }
}

fn failure_of_pictures(error: &anyhow::Error) -> Failure {
    if let Some(error) = error.downcast_ref::<Error>() {
        let Failure { cause, is_shortage } = error.into();
        return Failure { cause: format!("cannot save its pictures: {cause}"), is_shortage };
    }
    Failure { cause: crate::with_causes(error), is_shortage: error.downcast_ref().is_some_and(faceloc::is_shortage) }
}

fn is_out_of_room(error: &io::Error) -> bool {
    use ErrorKind::{FileTooLarge, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge | ReadOnlyFilesystem)
}
