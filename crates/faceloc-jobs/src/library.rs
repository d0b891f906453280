//! Many photos, and their sorting by person.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use faceloc::{AsImage, Detector, Rect, Settings};
use faceloc_people::{Recognition, SortOptions};
use faceloc_rows::RowText;

use crate::error::Error;
use crate::failures::{Failed, Failures};

/// The faces of many photos, which can be sorted by person as `faceloc cluster` sorts them.
pub struct Library {
    faces: faceloc_people::Library,
    recognition: Recognition,
    failed: Vec<Failed>,
}

/// What sorting has come to.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sorted {
    /// The people who are in the library, the most photographed first.
    pub people: Vec<Person>,
    /// The faces that are too small or too blurred to trust, or whose crops the user has deleted.
    pub left_out: Vec<LibraryFace>,
    /// The page that shows the people, if they have folders.
    pub page: Option<PathBuf>,
    /// The photos that could not be read.
    pub failed: Vec<Failed>,
}

/// One person of a sorted library.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Person {
    /// Their number, which stays the same as long as they have a folder.
    pub number: u32,
    /// The name of their folder, if they have one.
    pub name: Option<String>,
    /// Their faces, in the library's order.
    pub faces: Vec<LibraryFace>,
}

/// Where a face is in a library.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LibraryFace {
    /// The photo or the video, or the name that was given with an image.
    pub path: PathBuf,
    /// The number of the frame, in a video.
    pub frame: Option<u64>,
    /// The box.
    pub rect: Rect<u32>,
}

impl Library {
    /// An empty library, whose faces this detector will find. It should have an
    /// [encoder](faceloc::DetectorBuilder::encoder).
    pub fn new(detector: impl Into<Arc<Detector>>) -> Result<Self, Error> {
        Ok(Self {
            faces: faceloc_people::Library::default(),
            recognition: Recognition::with_detector(detector, None)?,
            failed: Vec::new(),
        })
    }

    /// The faces in the rows of `faceloc detect --encoder`. Weights are loaded only if further
    /// photos have to be searched.
    pub fn from_rows(rows: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_rows_with(rows, Settings::default())
    }

    /// Does what [`Self::from_rows`] does. Further photos are searched with these settings, which
    /// have to name the rows' encoder unless that is a published one.
    pub fn from_rows_with(rows: impl AsRef<Path>, settings: Settings) -> Result<Self, Error> {
        let rows = rows.as_ref();
        let mut faces = faceloc_people::Library::default();
        faces.add_rows(&mut RowText::open(rows)?, rows, &mut ())?;
        Ok(Self {
            recognition: faces.recognition(settings, None)?,
            faces,
            failed: Vec::new(),
        })
    }

    /// Searches photos and folders of them, and adds their faces.
    pub fn add_photos(
        &mut self,
        paths: impl IntoIterator<Item = impl Into<PathBuf>>,
    ) -> Result<(), Error> {
        let paths = paths.into_iter().map(Into::into).collect();
        let mut failures = Failures::default();
        self.faces
            .add_photos(paths, self.recognition.scanner()?, &mut failures)?;
        self.failed.extend(failures.0);
        Ok(())
    }

    /// Searches an image, and adds its faces. Its `name` stands for a path, and should be the same
    /// in every run. The image is not kept, but a small crop of each face is.
    pub fn add_image(
        &mut self,
        name: impl AsRef<Path>,
        image: &(impl AsImage + ?Sized),
    ) -> Result<(), Error> {
        let faces = self.recognition.faces_in(image)?;
        let image = image.as_image()?.to_rgb()?;
        Ok(self.faces.add_image(name.as_ref(), &image, &faces)?)
    }

    /// Sorts the faces by person. With folders among the `options`, this saves a crop of each new
    /// face, and keeps all that the user has renamed, moved and deleted there.
    pub fn sort(&self, options: &SortOptions) -> Result<Sorted, Error> {
        let mut failures = Failures(self.failed.clone());
        let sorted = faceloc_people::sort(&self.faces, &self.recognition, options, &mut failures)?;
        let without_crops = sorted.failures.into_iter();
        failures
            .0
            .extend(without_crops.map(|(path, cause)| Failed { path, cause }));

        let person = |person: &faceloc_people::Person| Person {
            number: person.number,
            name: person.name.as_ref().map(|it| it.to_string_lossy().into()),
            faces: person.faces.iter().map(|&it| self.face(it)).collect(),
        };
        let present = sorted.people.iter().filter(|it| !it.faces.is_empty());
        let left_out = (0..sorted.members.len()).filter(|&it| sorted.members[it].is_none());
        Ok(Sorted {
            people: present.map(person).collect(),
            left_out: left_out.map(|it| self.face(it)).collect(),
            page: sorted.page,
            failed: failures.0,
        })
    }

    fn face(&self, place: usize) -> LibraryFace {
        let (shot, rect) = self.faces.face(place);
        LibraryFace {
            path: shot.path.clone(),
            frame: shot.frame.map(|(_, number)| number),
            rect: rect.map(|edge| edge as u32),
        }
    }
}
