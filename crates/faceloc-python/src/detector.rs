//! A detector that belongs to the process that made it.

use std::ffi::OsString;
use std::path::PathBuf;

use faceloc::internal::{self, Configured};
use numpy::PyReadonlyArray3;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::messages::detached;

/// Top, right, bottom, left, score and label.
type Face = (u32, u32, u32, u32, f64, Option<String>);

/// Device, name, kernels, precision, and what was skipped, why, and its fix.
type Backend = (String, String, String, String, Vec<(String, String, Option<String>)>);

#[pyclass(frozen, module = "faceloc._native")]
pub struct Detector {
    /// Empty only while this is dropped.
    inner: Option<Configured>,
    process: u32,
}

fn faces(found: Vec<faceloc::Face>) -> Vec<Face> {
    // The digits that the command prints, not the noise that widening adds to them.
    let score = |score: f32| score.to_string().parse().unwrap_or(score.into());
    found
        .into_iter()
        .map(|face| (face.top, face.right, face.bottom, face.left, score(face.score), face.label))
        .collect()
}

impl Detector {
    fn here(&self) -> PyResult<&Configured> {
        let inner = self.inner.as_ref().filter(|_| self.process == std::process::id());
        inner.ok_or_else(|| PyRuntimeError::new_err("this detector belongs to another process"))
    }
}

#[pymethods]
impl Detector {
    #[new]
    fn new(py: Python<'_>, settings: Vec<(String, OsString)>) -> PyResult<Self> {
        let inner = detached(py, || Configured::new(settings.iter().map(|(name, value)| (&**name, &**value))))?;
        Ok(Self { inner: Some(inner), process: std::process::id() })
    }

    fn detect(&self, py: Python<'_>, images: Vec<PyReadonlyArray3<'_, u8>>, upsample: u32) -> PyResult<Vec<Vec<Face>>> {
        let (inner, views) = (self.here()?, images.iter().map(|image| image.as_array()).collect::<Vec<_>>());
        let found = detached(py, || inner.detector.batch_face_locations(&views, inner.search(upsample)))?;
        Ok(found.into_iter().map(faces).collect())
    }

    /// The width, the height, the faces, and the file's warning.
    fn detect_file(
        &self,
        py: Python<'_>,
        path: PathBuf,
        upsample: u32,
        orient: bool,
    ) -> PyResult<(u32, u32, Vec<Face>, Option<String>)> {
        let inner = self.here()?;
        detached(py, || {
            let file = inner.loader().ignore_orientation(!orient).open(&path)?;
            let found = inner.detector.face_locations_in_file(&file, inner.search(upsample))?;
            // Some damage shows only in decoding.
            internal::log_warning(&file);
            Ok((file.width(), file.height(), faces(found), file.warning().map(Into::into)))
        })
    }

    fn backend(&self) -> PyResult<Backend> {
        let backend = self.here()?.detector.backend();
        let skipped = backend.skipped.into_iter().map(|skipped| (skipped.what, skipped.reason, skipped.fix)).collect();
        let (kernels, precision) = (backend.kernels.to_string(), backend.precision.to_string());
        Ok((backend.device.to_string(), backend.device_name, kernels, precision, skipped))
    }
}

impl Drop for Detector {
    fn drop(&mut self) {
        // A forked child has neither its parent's threads nor its CUDA context, and would wait for them.
        if self.process != std::process::id() {
            std::mem::forget(self.inner.take());
        }
    }
}
