//! Known people, and the search for them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use faceloc::people::Match;
use faceloc::{AsImage, DescribedFace, Detector, Face};
use faceloc_people::{Identifier, KnownPeople, NamedRow, NamingInputs, Recognition};
use serde::Deserialize;

use crate::error::Error;
use crate::failures::Failures;

/// Some people whose faces are known, as those of `faceloc identify` are.
///
/// Their detector should have an [encoder](faceloc::DetectorBuilder::encoder). Without one, faces
/// are compared by dlib's encodings.
pub struct People {
    pub(crate) recognition: Recognition,
    pub(crate) identifier: Identifier,
}

/// A face, and who it is.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct NamedFace {
    /// The box, the score and the keypoints.
    #[serde(flatten)]
    pub face: Face,
    /// The name of the known person, unless the face is a stranger's.
    pub name: Option<String>,
    /// The distance to the nearest known face of that person.
    pub distance: Option<f64>,
}

/// A photo or a frame, and who is in it.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct NamedPhoto {
    /// The photo or the video.
    #[serde(skip)]
    pub path: PathBuf,
    /// The number of the frame, in a video's row.
    pub frame: Option<u64>,
    /// The faces, without their embeddings.
    #[serde(default)]
    pub faces: Vec<NamedFace>,
    /// Why the photo could not be searched.
    pub error: Option<String>,
}

impl People {
    /// Knows nobody yet.
    pub fn new(detector: impl Into<Arc<Detector>>) -> Result<Self, Error> {
        let recognition = Recognition::with_detector(detector, None)?;
        Ok(Self::of(KnownPeople::nobody(&recognition), recognition))
    }

    /// Reads a folder that has a photo or a folder of photos under each person's name. A photo that
    /// cannot be used is left out with a warning.
    pub fn read(
        folder: impl AsRef<Path>,
        detector: impl Into<Arc<Detector>>,
    ) -> Result<Self, Error> {
        let recognition = Recognition::with_detector(detector, None)?;
        let mut failures = Failures::default();
        let known = KnownPeople::read(folder.as_ref(), &recognition, &mut failures)?;
        failures.warn();
        Ok(Self::of(known, recognition))
    }

    fn of(known: KnownPeople, recognition: Recognition) -> Self {
        Self {
            identifier: Identifier::new(known, recognition.comparison),
            recognition,
        }
    }

    /// Names only the faces within this distance of a known one. The default is that of
    /// `faceloc identify`.
    #[must_use]
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.identifier = self.identifier.naming_within(tolerance);
        self
    }

    /// Adds an image of a person, in which there has to be exactly one face.
    pub fn add(&mut self, name: &str, image: &(impl AsImage + ?Sized)) -> Result<(), Error> {
        let faces = self.recognition.faces_in(image)?;
        let [face] = &faces[..] else {
            let count = faces.len();
            let cause =
                format!("the image of {name} has {count} faces, and has to have exactly one");
            return Err(faceloc::Error::InvalidInput(cause).into());
        };
        self.identifier
            .add(name.into(), face.numbers().unwrap_or_default());
        Ok(())
    }

    /// The people's names, in order.
    pub fn names(&self) -> Vec<String> {
        let names = self.identifier.known().roster.names();
        names.map(|name| name.to_string_lossy().into()).collect()
    }

    /// The faces in an image, best first. A name is given only once.
    pub fn identify(&self, image: &(impl AsImage + ?Sized)) -> Result<Vec<NamedFace>, Error> {
        let faces = self.recognition.faces_in(image)?;
        let matches = self.identifier.matches(Path::new(""), [0, 0], &faces);
        let named = |(described, found): (DescribedFace, Option<Match<'_, OsString>>)| NamedFace {
            face: described.face,
            name: found.map(|found| found.name.to_string_lossy().into()),
            distance: found.map(|found| found.distance),
        };
        Ok(faces.into_iter().zip(matches).map(named).collect())
    }

    /// Who is in some photos, folders of photos, and files of rows from `faceloc detect`.
    pub fn identify_files(
        &self,
        paths: impl IntoIterator<Item = impl Into<PathBuf>>,
    ) -> Result<Vec<NamedPhoto>, Error> {
        let mut photos = Vec::new();
        self.for_each_row(paths, &mut Failures::default(), |row| {
            let json = row.to_json().map_err(|error| Error::Job(error.into()))?;
            let photo = serde_json::from_str(&json).map_err(|error| Error::Job(error.into()))?;
            let path = row.path.into();
            photos.push(NamedPhoto { path, ..photo });
            Ok(())
        })?;
        Ok(photos)
    }

    /// The photos and videos among what [`Self::identify_files`] takes that show one person. A
    /// photo that cannot be searched is left out with a warning.
    pub fn photos_of(
        &self,
        name: &str,
        paths: impl IntoIterator<Item = impl Into<PathBuf>>,
    ) -> Result<Vec<PathBuf>, Error> {
        let mut names = self.identifier.known().roster.names();
        let nobody = || faceloc::Error::InvalidInput(format!("nobody is called {name}"));
        let name = names
            .find(|known| known.to_string_lossy() == name)
            .ok_or_else(nobody)?;
        let mut photos: Vec<PathBuf> = Vec::new();
        let mut failures = Failures::default();
        self.for_each_row(paths, &mut failures, |row| {
            if row.shows(name) && photos.last().is_none_or(|last| last != row.path) {
                photos.push(row.path.into());
            }
            Ok(())
        })?;
        failures.warn();
        Ok(photos)
    }

    fn for_each_row(
        &self,
        paths: impl IntoIterator<Item = impl Into<PathBuf>>,
        failures: &mut Failures,
        take: impl FnMut(NamedRow<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let paths: Vec<PathBuf> = paths.into_iter().map(Into::into).collect();
        let inputs = NamingInputs::open(&paths, failures)?;
        inputs.name(
            &self.identifier,
            &self.recognition,
            |scanner| scanner,
            failures,
            take,
        )?;
        Ok(())
    }
}
