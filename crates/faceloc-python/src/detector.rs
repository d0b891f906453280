//! A detector that belongs to the process that made it.

use std::ffi::OsString;
use std::path::PathBuf;

use faceloc::files::log_warning;
use faceloc::settings::Settings;
use numpy::PyReadonlyArray3;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::messages::detached;

/// Top, right, bottom, left, score, label and keypoints.
type Face = (u32, u32, u32, u32, f64, Option<String>, Option<Keypoints>);
type Keypoints = (Point, Point, Point, Point, Point);
type Point = (f64, f64);

/// Device, name, kernels, precision, and what was skipped, why, and its fix.
type Backend = (String, String, String, String, Vec<(String, String, Option<String>)>);

#[pyclass(frozen, module = "faceloc._native")]
pub struct Detector {
    /// Empty only while this is dropped.
    inner: Option<faceloc::Detector>,
    process: u32,
}

fn faces(found: Vec<faceloc::Face>) -> Vec<Face> {
    // The digits that the command prints, not the noise that widening adds to them.
    let widen = |value: f32| value.to_string().parse().unwrap_or(value.into());
    let face = |face: faceloc::Face| {
        let keypoints = face.keypoints.map(|points| points.map(|[x, y]| (widen(x), widen(y))).into());
        (face.top, face.right, face.bottom, face.left, widen(face.score), face.label, keypoints)
    };
    found.into_iter().map(face).collect()
}

pub fn parse(settings: &[(String, OsString)]) -> Result<Settings, faceloc::Error> {
    Settings::from_pairs(settings.iter().map(|(name, value)| (&**name, &**value)))
}

impl Detector {
    fn here(&self) -> PyResult<&faceloc::Detector> {
        let inner = self.inner.as_ref().filter(|_| self.process == std::process::id());
        inner.ok_or_else(|| PyRuntimeError::new_err("this detector belongs to another process"))
    }
}

#[pymethods]
impl Detector {
    #[new]
    fn new(py: Python<'_>, settings: Vec<(String, OsString)>) -> PyResult<Self> {
        let inner = detached(py, || faceloc::Detector::new(&Settings { cpu_after_fork: true, ..parse(&settings)? }))?;
        Ok(Self { inner: Some(inner), process: std::process::id() })
    }

    fn detect(&self, py: Python<'_>, images: Vec<PyReadonlyArray3<'_, u8>>, upsample: u32) -> PyResult<Vec<Vec<Face>>> {
        let (inner, views) = (self.here()?, images.iter().map(|image| image.as_array()).collect::<Vec<_>>());
        let found = detached(py, || inner.batch_face_locations(&views, inner.settings().search(upsample)))?;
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
            let file = inner.settings().loader().ignore_orientation(!orient).open(&path)?;
            let found = inner.face_locations_in_file(&file, inner.settings().search(upsample))?;
            // Some damage shows only in decoding.
            log_warning(&file);
            Ok((file.width(), file.height(), faces(found), file.warning().map(Into::into)))
        })
    }

    fn model(&self) -> PyResult<String> {
        Ok(self.here()?.settings().model.unwrap_or_default().to_string())
    }

    fn backend(&self) -> PyResult<Backend> {
        let backend = self.here()?.backend();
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
