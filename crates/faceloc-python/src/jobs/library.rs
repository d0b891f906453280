//! A library of photos, and its sorting.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use faceloc_jobs::{Error, Failed, LibraryFace, Person, SortOptions};
use pyo3::prelude::*;

use crate::calls::detached_job;
use crate::detector::{Detector, parse_settings};
use crate::frames::Pixels;
use crate::installation::Installation;
use crate::process::ProcessLocal;

/// A path, a frame's number, and the top, right, bottom and left edges.
#[derive(IntoPyObject)]
struct PlaceTuple(OsString, Option<u64>, (u32, u32, u32, u32));

/// A number, a name, and the faces.
#[derive(IntoPyObject)]
struct PersonTuple(u32, Option<String>, Vec<PlaceTuple>);

/// A path, and why it has failed.
#[derive(IntoPyObject)]
pub struct FailedTuple(OsString, String);

/// The people, the faces that are left out, the page, and the failures.
#[derive(IntoPyObject)]
struct SortedTuple(
    Vec<PersonTuple>,
    Vec<PlaceTuple>,
    Option<OsString>,
    Vec<FailedTuple>,
);

fn as_places(faces: Vec<LibraryFace>) -> Vec<PlaceTuple> {
    let as_place = |LibraryFace {
                        path, frame, rect, ..
                    }| {
        PlaceTuple(
            PathBuf::into_os_string(path),
            frame,
            (rect.top, rect.right, rect.bottom, rect.left),
        )
    };
    faces.into_iter().map(as_place).collect()
}

pub fn as_failures(failed: Vec<Failed>) -> Vec<FailedTuple> {
    let as_tuple = |it: Failed| FailedTuple(it.path.into(), it.cause);
    failed.into_iter().map(as_tuple).collect()
}

/// The lock is taken only without the GIL, since its holder may need that to look for signals.
#[pyclass(frozen, module = "faceloc._native")]
pub struct Library(ProcessLocal<Mutex<faceloc_jobs::Library>>);

impl Library {
    fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut faceloc_jobs::Library) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let library = self.0.get()?;
        detached_job(py, || {
            work(&mut library.lock().unwrap_or_else(PoisonError::into_inner))
        })
    }
}

#[pymethods]
impl Library {
    #[new]
    fn new(py: Python<'_>, detector: &Detector) -> PyResult<Self> {
        let detector = detector.inner()?.clone();
        let library = detached_job(py, || faceloc_jobs::Library::new(detector))?;
        Ok(Self(ProcessLocal::new(library.into())))
    }

    #[staticmethod]
    fn from_rows(
        py: Python<'_>,
        rows: PathBuf,
        settings: Vec<(String, OsString)>,
        installation: Installation,
    ) -> PyResult<Self> {
        let library = detached_job(py, || {
            faceloc_jobs::Library::from_rows_with(rows, parse_settings(&settings, installation)?)
        })?;
        Ok(Self(ProcessLocal::new(library.into())))
    }

    fn add_photos(&self, py: Python<'_>, paths: Vec<PathBuf>) -> PyResult<()> {
        self.with(py, |library| library.add_photos(paths))
    }

    fn add_image(&self, py: Python<'_>, name: PathBuf, image: Pixels<'_>) -> PyResult<()> {
        let frame = image.frame();
        self.with(py, |library| library.add_image(name, &frame))
    }

    fn sort(
        &self,
        py: Python<'_>,
        folders: Option<PathBuf>,
        known: Option<PathBuf>,
        tolerance: Option<f32>,
        min_photos: usize,
    ) -> PyResult<SortedTuple> {
        let mut options = SortOptions::default();
        options.folders = folders;
        options.known = known;
        options.tolerance = tolerance;
        options.min_photos = min_photos;
        let sorted = self.with(py, |library| library.sort(&options))?;
        let as_tuple = |it: Person| PersonTuple(it.number, it.name, as_places(it.faces));
        Ok(SortedTuple(
            sorted.people.into_iter().map(as_tuple).collect(),
            as_places(sorted.left_out),
            sorted.page.map(Into::into),
            as_failures(sorted.failed),
        ))
    }
}
