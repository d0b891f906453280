//! The pipeline's work: from a path to its row and its pictures.

use std::collections::HashSet;
use std::fmt;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use faceloc::internal::Photo;
use faceloc::internal::pipeline::{MemoryBudget, Work};
use faceloc::{DescribedFace, Details};
use faceloc::{Detector, Error, ImageFile, Loader, Search};
use image::RgbImage;

use super::clip::{Reading, Shot};
use super::pictures::Saved;
use super::steps::Step;
use super::{Failure, Found};
use faceloc_video::DecodeOptions;
use faceloc_xmp::{FoundFace, PhotoFile, SidecarWriter};

/// How to search a photo, or with `None` a frame.
type Scaling = dyn Fn(Option<&ImageFile>) -> Search + Send + Sync;

pub struct Searcher {
    pub detector: Detector,
    pub loader: Loader,
    pub reading: Reading,
    pub search: Box<Scaling>,
    pub wanted: Details,
    pub saver: Option<Arc<dyn Saver>>,
}

/// What makes pictures of an image, on the worker that has its pixels.
pub trait Saver: Send + Sync {
    fn save(&self, searched: Searched<'_, '_>) -> Result<()>;

    /// Fails if an input is not worth searching, since nothing could be saved for it.
    fn check(&self, _: &Path) -> Result<()> {
        Ok(())
    }

    /// Whether an image is to be read as a video.
    fn takes_as_video(&self, _: &Path) -> bool {
        false
    }
}

pub struct Searched<'a, 'p> {
    pub path: &'a Path,
    pub frame: Option<u64>,
    pub photo: &'a mut Photo<'p>,
    pub faces: &'a [DescribedFace],
    pub detector: &'a Detector,
    pub saved: &'a mut Saved,
}

impl Searched<'_, '_> {
    /// The first faces get the `names`. A video's frame gets no sidecar.
    pub fn write_sidecar(
        &mut self,
        writer: &SidecarWriter,
        names: Vec<Option<String>>,
        known_people: Option<&HashSet<String>>,
    ) -> Result<()> {
        let Photo::File { file, image } = self.photo else {
            return Ok(());
        };
        let photo = PhotoFile {
            path: self.path,
            file,
            decoded: image,
        };
        let mut names = names.into_iter();
        let found = |it: &DescribedFace| FoundFace::new(&it.face, names.next().flatten());
        let faces: Vec<FoundFace> = self.faces.iter().map(found).collect();
        self.saved.sidecar = Some(writer.write(photo, &faces, known_people, self.detector)?);
        Ok(())
    }
}

/// The first error of this type among an error's causes.
fn cause_of<E: std::error::Error + 'static>(error: &anyhow::Error) -> Option<&E> {
    error.chain().find_map(|cause| cause.downcast_ref())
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

    fn run(&self, step: &Step, budget: &MemoryBudget) -> Self::Output {
        let found = match step {
            Step::Search(origin) => {
                self.in_file(&origin.path, self.loader.open(&origin.path), budget)
            }
            Step::Frame(shot) if !shot.clip.has_failed() => self.in_frame(shot, budget),
            _ => return Ok(Done::Nothing),
        };
        found.map(Done::Search)
    }

    fn ran_short(&self, output: &Self::Output) -> bool {
        matches!(output, Ok(Done::Search(result)) if super::failure(result).is_some_and(|failure| failure.is_shortage))
    }
}

impl Searcher {
    /// One that searches as the settings say, and saves nothing.
    pub fn new(
        detector: Detector,
        upsample: u32,
        ignore_orientation: bool,
        wanted: Details,
    ) -> Self {
        let settings = detector.settings();
        let search = settings.search(upsample);
        let loader = settings.loader().ignore_orientation(ignore_orientation);
        let limits = DecodeOptions {
            max_pixels: settings.max_pixels(),
            threads: settings.threads,
            ignore_orientation,
        };
        Self {
            detector,
            loader,
            reading: Reading::new(limits),
            search: Box::new(move |_| search),
            wanted,
            saver: None,
        }
    }

    /// The outer error ends the run.
    pub fn in_file(
        &self,
        path: &Path,
        file: Result<ImageFile, Error>,
        budget: &MemoryBudget,
    ) -> Result<Result<Found, Failure>> {
        settled(|| {
            let file = file?;
            let search = (self.search)(Some(&file));
            let _held = budget.take(self.detector.working_bytes(&file, search));
            let mut photo = Photo::new(&file);
            let mut found = Found::new(
                (file.width(), file.height()),
                photo.describe(&self.detector, search, self.wanted)?,
            );
            // Some damage shows only in decoding.
            (found.orientation, found.warning) = (
                faceloc::internal::stored_image(&file).orientation(),
                file.warning().map(Into::into),
            );
            self.save(path, None, &mut photo, &mut found)
                .map(|()| found)
        })
    }

    /// The same for a frame.
    pub fn in_pixels(
        &self,
        path: &Path,
        frame: u64,
        image: &mut RgbImage,
        budget: &MemoryBudget,
    ) -> Result<Result<Found, Failure>> {
        settled(|| {
            let search = (self.search)(None);
            let size = image.dimensions();
            let _held = budget.take(self.detector.frame_bytes(size, search));
            let mut photo = Photo::Pixels(image);
            let mut found = Found::new(size, photo.describe(&self.detector, search, self.wanted)?);
            self.save(path, Some(frame), &mut photo, &mut found)?;
            // A resumed run goes on from a video's error, and could not go back to one frame.
            match found.unsaved.take_if(|failure| failure.is_shortage) {
                Some(shortage) => Err(shortage.into()),
                None => Ok(found),
            }
        })
    }

    fn in_frame(&self, shot: &Shot, budget: &MemoryBudget) -> Result<Result<Found, Failure>> {
        let mut image = shot.image();
        if shot.is_replay {
            return self.boxes_in(&mut image, budget);
        }
        let mut result = self.in_pixels(shot.path(), shot.moment.frame, &mut image, budget)?;
        if let Ok(found) = &mut result {
            (*image, found.warning) = (RgbImage::default(), shot.warning.clone());
        }
        Ok(result)
    }

    /// Describes no face and saves nothing. The `image` is emptied once it is searched.
    fn boxes_in(
        &self,
        image: &mut RgbImage,
        budget: &MemoryBudget,
    ) -> Result<Result<Found, Failure>> {
        settled(|| {
            let search = (self.search)(None);
            let size = image.dimensions();
            let _held = budget.take(self.detector.frame_bytes(size, search));
            let faces =
                Photo::Pixels(image).describe(&self.detector, search, Details::default())?;
            *image = RgbImage::default();
            Ok(Found::new(size, faces))
        })
    }

    /// Notes in `found` which pictures there are, and why any are missing.
    fn save(
        &self,
        path: &Path,
        frame: Option<u64>,
        photo: &mut Photo<'_>,
        found: &mut Found,
    ) -> Result<()> {
        let Some(saver) = &self.saver else {
            return Ok(());
        };
        let Found {
            faces,
            saved,
            unsaved,
            ..
        } = found;
        match saver.save(Searched {
            path,
            frame,
            photo,
            faces,
            detector: &self.detector,
            saved,
        }) {
            Ok(()) => {}
            // The image gets no row, so that a resumed run saves its pictures.
            Err(error) if cause_of(&error).is_some_and(is_out_of_room) => return Err(error),
            Err(error) => *unsaved = Some(Failure::of(&error)),
        }
        Ok(())
    }
}

/// Tells the errors that cost one row from those that end the run.
fn settled(search: impl FnOnce() -> Result<Found>) -> Result<Result<Found, Failure>> {
    search()
        .map(Ok)
        .or_else(|error| failure_of_one_file(error).map(Err))
}

impl From<&io::Error> for Failure {
    fn from(error: &io::Error) -> Self {
        Self {
            cause: error.to_string(),
            is_shortage: faceloc::internal::is_shortage(error),
        }
    }
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        let cause = match error {
            // The row names the file.
            Error::Image { cause, .. } => cause.clone(),
            other => other.to_string(),
        };
        Self {
            cause,
            is_shortage: error.is_shortage(),
        }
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
        Self {
            cause: cause.into(),
            is_shortage: false,
        }
    }

    /// Of reading a video, or of saving something.
    pub fn of(error: &anyhow::Error) -> Self {
        if let Some(error) = cause_of::<Error>(error) {
            let Self { cause, is_shortage } = error.into();
            return Self {
                cause: format!("cannot save its pictures: {cause}"),
                is_shortage,
            };
        }
        Self {
            cause: crate::with_causes(error),
            is_shortage: error
                .downcast_ref()
                .is_some_and(faceloc::internal::is_shortage),
        }
    }
}

fn is_out_of_room(error: &io::Error) -> bool {
    use ErrorKind::{FileTooLarge, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    matches!(
        error.kind(),
        StorageFull | QuotaExceeded | FileTooLarge | ReadOnlyFilesystem
    )
}
