//! The pipeline's work: from a path to its row and its pictures.

use std::fmt;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use faceloc::described::{Described, Photo, Wanted};
use faceloc::pipeline::{Budget, Work};
use faceloc::{Detector, Error, ImageFile, Loader, Search};
use image::RgbImage;

use super::clip::{Reading, Shot};
use super::steps::Step;
use super::{Failure, Found};
use crate::video::Limits;

/// How to search a photo, or with `None` a frame.
type Scaling = dyn Fn(Option<&ImageFile>) -> Search + Send + Sync;

pub struct Searcher {
    pub detector: Detector,
    pub loader: Loader,
    pub reading: Reading,
    pub search: Box<Scaling>,
    pub wanted: Wanted,
    pub saver: Option<Arc<dyn Saver>>,
}

/// What makes pictures of an image, on the worker that has its pixels.
pub trait Saver: Send + Sync {
    fn save(&self, searched: Searched<'_, '_>) -> Result<()>;

    /// Fails if an input is not worth searching, since nothing could be saved for it.
    fn check(&self, _: &Path) -> Result<()> {
        Ok(())
    }
}

pub struct Searched<'a, 'p> {
    pub path: &'a Path,
    pub frame: Option<u64>,
    pub photo: &'a mut Photo<'p>,
    pub faces: &'a [Described],
    pub detector: &'a Detector,
}

/// What a step came to.
pub enum Done {
    Search(Result<Found, Failure>),
    Nothing,
}

impl Work<Step> for Searcher {
    /// Only a device that was insisted on and has failed, or a full disk, is an error here, and ends the run. All else
    /// costs one row.
    type Output = Result<Done>;

    fn run(&self, step: &Step, budget: &Budget) -> Self::Output {
        let found = match step {
            Step::Search(origin) => self.in_file(&origin.path, budget),
            Step::Frame(shot) if !shot.clip.has_failed() => self.in_frame(shot, budget),
            _ => return Ok(Done::Nothing),
        };
        Ok(Done::Search(match found {
            Ok(found) => Ok(found),
            Err(error) => Err(failure_of_one_file(error)?),
        }))
    }

    fn ran_short(&self, output: &Self::Output) -> bool {
        matches!(output, Ok(Done::Search(result)) if super::failure(result).is_some_and(|failure| failure.is_shortage))
    }
}

impl Searcher {
    /// One that searches as the settings say, and saves nothing.
    pub fn new(detector: Detector, upsample: u32, ignore_orientation: bool, wanted: Wanted) -> Self {
        let settings = detector.settings();
        let (search, loader) = (settings.search(upsample), settings.loader().ignore_orientation(ignore_orientation));
        let limits = Limits { max_pixels: settings.max_pixels(), threads: settings.threads, ignore_orientation };
        Self {
            detector,
            loader,
            reading: Reading { limits, every: None },
            search: Box::new(move |_| search),
            wanted,
            saver: None,
        }
    }

    fn in_file(&self, path: &Path, budget: &Budget) -> Result<Found> {
        let file = self.loader.open(path)?;
        let (search, mut photo) = ((self.search)(Some(&file)), Photo::new(&file));
        let _held = budget.take(self.detector.working_bytes(&file, search));
        let faces = photo.describe(&self.detector, search, self.wanted)?;
        // Some damage shows only in decoding.
        let warning = file.warning().map(Into::into);
        let unsaved = self.save(path, None, &mut photo, &faces)?;
        Ok(Found {
            width: file.width(),
            height: file.height(),
            orientation: file.orientation(),
            faces,
            warning,
            unsaved,
            is_in_sidecar: false,
        })
    }

    fn in_frame(&self, shot: &Shot, budget: &Budget) -> Result<Found> {
        let (search, mut image) = ((self.search)(None), shot.image());
        let (width, height) = image.dimensions();
        let _held = budget.take(self.detector.frame_bytes((width, height), search));
        let mut photo = Photo::Pixels(&mut image);
        let faces = photo.describe(&self.detector, search, self.wanted)?;
        let mut unsaved = self.save(shot.path(), Some(shot.moment.frame), &mut photo, &faces)?;
        // A resumed run goes on from a video's error, and could not go back to one frame.
        if let Some(shortage) = unsaved.take_if(|failure| failure.is_shortage) {
            return Err(shortage.into());
        }
        *image = RgbImage::default();
        Ok(Found { width, height, orientation: 1, faces, warning: shot.warning.clone(), unsaved, is_in_sidecar: false })
    }

    /// Returns why the pictures are missing, if they are.
    fn save(
        &self,
        path: &Path,
        frame: Option<u64>,
        photo: &mut Photo<'_>,
        faces: &[Described],
    ) -> Result<Option<Failure>> {
        let Some(saver) = &self.saver else { return Ok(None) };
        match saver.save(Searched { path, frame, photo, faces, detector: &self.detector }) {
            Ok(()) => Ok(None),
            // The image gets no row, so that a resumed run saves its pictures.
            Err(error) if error.downcast_ref().is_some_and(is_out_of_room) => Err(error),
            Err(error) => Ok(Some(Failure::of(&error))),
        }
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
    if let Some(failure) = error.downcast_ref::<Failure>() {
        return Ok(failure.clone());
    }
    match error.downcast_ref::<Error>() {
        None | Some(Error::Device(_)) => Err(error),
        Some(error) => Ok(error.into()),
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Failure {}

impl Failure {
    /// One that another try would not mend.
    pub fn lasting(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), is_shortage: false }
    }

    /// Of reading a video, or of saving something.
    pub fn of(error: &anyhow::Error) -> Self {
        if let Some(error) = error.downcast_ref::<Error>() {
            let Self { cause, is_shortage } = error.into();
            return Self { cause: format!("cannot save its pictures: {cause}"), is_shortage };
        }
        Self { cause: crate::with_causes(error), is_shortage: error.downcast_ref().is_some_and(faceloc::is_shortage) }
    }
}

fn is_out_of_room(error: &io::Error) -> bool {
    use ErrorKind::{FileTooLarge, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge | ReadOnlyFilesystem)
}
