//! Searches one image, and has its pictures saved.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use faceloc::internal::DetectorInternals;
use faceloc::internal::pipeline::MemoryBudget;
use faceloc::internal::{self, Photo};
use faceloc::{AsImage, DescribedFace, Detector, ImageFile, Loader, Search};
use faceloc_rows::{Failure, Found, Moment, Origin, Row, find_cause};
use faceloc_video::{DecodeOptions, FrameImage};

use crate::error::Error;
use crate::options::ScanOptions;
use crate::saver::{Saver, Searched};

/// The face_recognition command shrinks a photo until its long side is at most this.
const FACE_RECOGNITION_LONG_SIDE: u32 = 1600;

/// The face_recognition command then finds faces of this many pixels and up.
const FACE_RECOGNITION_SMALLEST_FACE: u32 = 40;

/// Why an image has no result.
pub enum SearchError {
    /// The failure costs only this input's row.
    Input(Failure),
    /// The run cannot go on.
    Fatal(Error),
}

impl From<faceloc::Error> for SearchError {
    fn from(error: faceloc::Error) -> Self {
        match error {
            faceloc::Error::Device(_) => Self::Fatal(Error::Device(error)),
            _ => Self::Input(Failure::from(&error)),
        }
    }
}

pub type SearchResult = Result<Found, SearchError>;

/// The row for a search, unless its error ends the run.
pub fn into_row(
    result: SearchResult,
    origin: Origin,
    moment: Option<Moment>,
) -> Result<Row, Error> {
    match result {
        Ok(found) => Ok(Row {
            origin,
            moment,
            result: Ok(found),
        }),
        Err(SearchError::Input(failure)) => Ok(Row::failed(origin, failure)),
        Err(SearchError::Fatal(error)) => Err(error),
    }
}

#[derive(Clone)]
pub struct Searcher {
    pub detector: Arc<Detector>,
    pub options: ScanOptions,
    pub saver: Option<Arc<dyn Saver>>,
}

impl Searcher {
    pub fn loader(&self) -> Loader {
        let loader = self.detector.settings().loader();
        let loader = loader.ignore_orientation(self.options.ignore_orientation);
        if self.options.for_hiding {
            internal::quiet_about_more_images(loader)
        } else {
            loader
        }
    }

    pub fn decode_options(&self) -> DecodeOptions {
        let settings = self.detector.settings();
        DecodeOptions {
            max_pixels: settings.max_pixels(),
            threads: settings.threads,
            ignore_orientation: self.options.ignore_orientation,
        }
    }

    pub fn search_file(
        &self,
        path: &Path,
        file: &ImageFile,
        budget: &MemoryBudget,
    ) -> SearchResult {
        let search = self.search_for_file(file);
        let _reservation = budget.take(self.detector.working_bytes(file, search));
        let mut photo = Photo::new(file);
        let mut found = self.find_in_file(file, &mut photo, search)?;
        self.save(path, None, &mut photo, &mut found)?;
        Ok(found)
    }

    /// `photo` is that of the `file`, and keeps its pixels if the search decodes them.
    pub fn find_in_file(
        &self,
        file: &ImageFile,
        photo: &mut Photo<'_>,
        search: Search,
    ) -> Result<Found, faceloc::Error> {
        let faces = photo.describe(&self.detector, search, self.options.details)?;
        let mut found = self.found(file.width(), file.height(), faces);
        // Some damage shows only in decoding, so the warning is not asked for sooner.
        found.warning = file.warning().map(Into::into);
        Ok(found)
    }

    pub fn search_frame(
        &self,
        path: &Path,
        frame: u64,
        image: &FrameImage,
        budget: &MemoryBudget,
    ) -> SearchResult {
        let _reservation = budget.take(self.frame_bytes(image));
        let mut photo = Photo::of_frame(image.as_image()?);
        let faces = photo.describe(&self.detector, self.search(), self.options.details)?;
        let (width, height) = image.dimensions();
        let mut found = self.found(width, height, faces);
        self.save(path, Some(frame), &mut photo, &mut found)?;
        // A resumed run can go on from a video's error, but could not go back to one frame. So a
        // shortage in saving fails the whole frame.
        match found.unsaved.take_if(|failure| failure.is_shortage) {
            Some(shortage) => Err(SearchError::Input(shortage)),
            None => Ok(found),
        }
    }

    /// Finds only the boxes in a frame, and saves nothing.
    pub fn find_boxes(&self, image: &FrameImage, budget: &MemoryBudget) -> SearchResult {
        let _reservation = budget.take(self.frame_bytes(image));
        let faces = self.detector.boxes(image, self.search())?;
        let faces = faces.into_iter().map(DescribedFace::from).collect();
        let (width, height) = image.dimensions();
        Ok(Found::new(width, height, faces))
    }

    pub fn found(&self, width: u32, height: u32, faces: Vec<DescribedFace>) -> Found {
        Found {
            encoder: self.detector.encoder().cloned(),
            ..Found::new(width, height, faces)
        }
    }

    fn frame_bytes(&self, image: &FrameImage) -> usize {
        self.detector.frame_bytes(image.dimensions(), self.search())
    }

    fn search(&self) -> Search {
        let search = self.detector.settings().search(self.options.upsample);
        search.for_details(self.options.details)
    }

    pub fn search_for_file(&self, file: &ImageFile) -> Search {
        self.search_for([file.width(), file.height()])
    }

    pub fn search_for(&self, [width, height]: [u32; 2]) -> Search {
        if !self.options.scale_like_face_recognition {
            return self.search();
        }
        let smallest = smallest_face_of_face_recognition(width.max(height));
        Search::min_face(smallest).rotations(self.detector.settings().rotations)
    }

    /// Calls the saver, and notes in `found` what it has saved, or why not.
    fn save(
        &self,
        path: &Path,
        frame: Option<u64>,
        photo: &mut Photo<'_>,
        found: &mut Found,
    ) -> Result<(), SearchError> {
        let Some(saver) = &self.saver else {
            return Ok(());
        };
        let saved = saver.save(Searched {
            path,
            frame,
            photo,
            faces: &found.faces,
            detector: &self.detector,
            saved: &mut found.saved,
        });
        let Err(error) = saved else {
            return Ok(());
        };
        if find_cause(&*error).is_some_and(is_out_of_room) {
            // The image gets no row, so that a resumed run saves its pictures.
            return Err(SearchError::Fatal(Error::OutOfRoom(error)));
        }
        found.unsaved = Some(Failure::of_saving(&*error));
        Ok(())
    }
}

/// The smallest face that the face_recognition command finds in a photo with this long side.
fn smallest_face_of_face_recognition(long_side: u32) -> u32 {
    let faces_along_the_side = FACE_RECOGNITION_LONG_SIDE / FACE_RECOGNITION_SMALLEST_FACE;
    long_side.max(FACE_RECOGNITION_LONG_SIDE) / faces_along_the_side
}

fn is_out_of_room(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::StorageFull
            | ErrorKind::QuotaExceeded
            | ErrorKind::FileTooLarge
            | ErrorKind::ReadOnlyFilesystem
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_failed_device_ends_the_run() {
        let row_for = |error: faceloc::Error| {
            into_row(Err(error.into()), Origin::unstamped("a".into()), None)
        };
        assert!(row_for(faceloc::Error::Device("gone".into())).is_err());
        let row = row_for(faceloc::Error::OutOfMemory("full".into())).unwrap();
        assert!(row.ran_short());
    }

    #[test]
    fn face_recognition_finds_faces_of_40_pixels_or_a_fortieth_of_the_photo() {
        assert_eq!(smallest_face_of_face_recognition(640), 40);
        assert_eq!(smallest_face_of_face_recognition(4000), 100);
    }
}
