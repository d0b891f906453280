//! Known people.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};

use faceloc_jobs::{NamedFace, NamedPhoto};
use pyo3::prelude::*;

use crate::calls::detached_job;
use crate::detector::Detector;
use crate::faces::FaceTuple;
use crate::frames::Pixels;
use crate::process::ProcessLocal;

/// A face, its name and its distance.
#[derive(IntoPyObject)]
struct NamedFaceTuple(FaceTuple, Option<String>, Option<f64>);

/// A path, a frame's number, the faces, and an error.
#[derive(IntoPyObject)]
struct NamedPhotoTuple(OsString, Option<u64>, Vec<NamedFaceTuple>, Option<String>);

fn as_tuples(faces: Vec<NamedFace>) -> Vec<NamedFaceTuple> {
    let as_tuple = |it: NamedFace| NamedFaceTuple(it.face.into(), it.name, it.distance);
    faces.into_iter().map(as_tuple).collect()
}

/// The lock is taken only without the GIL, since its holder may need that to look for signals.
#[pyclass(frozen, module = "faceloc._native")]
pub struct People(ProcessLocal<RwLock<faceloc_jobs::People>>);

impl People {
    /// Runs `work` on the people, without the GIL.
    pub fn with<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&faceloc_jobs::People) -> Result<T, faceloc_jobs::Error> + Send,
    ) -> PyResult<T> {
        let people = self.0.get()?;
        detached_job(py, || {
            work(&people.read().unwrap_or_else(PoisonError::into_inner))
        })
    }
}

#[pymethods]
impl People {
    #[new]
    fn new(
        py: Python<'_>,
        detector: &Detector,
        folder: Option<PathBuf>,
        tolerance: Option<f64>,
    ) -> PyResult<Self> {
        let detector = detector.inner()?.clone();
        let mut people = detached_job(py, || match folder {
            Some(folder) => faceloc_jobs::People::read(folder, detector),
            None => faceloc_jobs::People::new(detector),
        })?;
        if let Some(tolerance) = tolerance {
            people = people.tolerance(tolerance);
        }
        Ok(Self(ProcessLocal::new(people.into())))
    }

    fn add(&self, py: Python<'_>, name: &str, image: Pixels<'_>) -> PyResult<()> {
        let people = self.0.get()?;
        let frame = image.frame();
        detached_job(py, || {
            let mut people = people.write().unwrap_or_else(PoisonError::into_inner);
            people.add(name, &frame)
        })
    }

    fn names(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        self.with(py, |people| Ok(people.names()))
    }

    fn identify(&self, py: Python<'_>, image: Pixels<'_>) -> PyResult<Vec<NamedFaceTuple>> {
        let frame = image.frame();
        self.with(py, |people| people.identify(&frame))
            .map(as_tuples)
    }

    fn identify_files(
        &self,
        py: Python<'_>,
        paths: Vec<PathBuf>,
    ) -> PyResult<Vec<NamedPhotoTuple>> {
        let photos = self.with(py, |people| people.identify_files(paths))?;
        let as_tuple = |it: NamedPhoto| {
            NamedPhotoTuple(it.path.into(), it.frame, as_tuples(it.faces), it.error)
        };
        Ok(photos.into_iter().map(as_tuple).collect())
    }

    fn photos_of(
        &self,
        py: Python<'_>,
        name: &str,
        paths: Vec<PathBuf>,
    ) -> PyResult<Vec<OsString>> {
        let photos = self.with(py, |people| people.photos_of(name, paths))?;
        Ok(photos.into_iter().map(Into::into).collect())
    }
}
