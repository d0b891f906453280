//! A detector.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use faceloc::internal::{DetectorInternals, ResultSettings, log_warning};
use faceloc::{Details, Error, Face, Landmarks, Settings};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::calls::detached;
use crate::faces::{FaceTuple, UnclippedTuple};
use crate::frames::{Pixels, frames_of};
use crate::images;
use crate::installation::Installation;
use crate::process::ProcessLocal;

/// What runs. Python gets this as a dict with the fields of its `Backend`.
#[derive(IntoPyObject)]
struct Backend {
    device: String,
    device_name: String,
    kernels: String,
    precision: String,
    skipped: Vec<Skipped>,
}

/// A faster backend that is not in use, as a dict with the fields of Python's `Skipped`.
#[derive(IntoPyObject)]
struct Skipped {
    what: String,
    reason: String,
    fix: Option<String>,
}

/// What a row says of a file that could be searched. Python gets this as a dict.
#[derive(IntoPyObject)]
struct DescribedFile {
    width: u32,
    height: u32,
    /// The faces, in the command's JSON.
    faces: String,
    warning: Option<String>,
}

#[pyclass(frozen, module = "faceloc._native")]
pub struct Detector(ProcessLocal<Arc<faceloc::Detector>>);

impl Detector {
    pub fn inner(&self) -> PyResult<&Arc<faceloc::Detector>> {
        self.0.get()
    }
}

#[pymethods]
impl Detector {
    #[new]
    fn new(
        py: Python<'_>,
        settings: Vec<(String, OsString)>,
        installation: Installation,
    ) -> PyResult<Self> {
        let detector = detached(py, || {
            let mut settings = parse_settings(&settings, installation)?;
            settings.cpu_after_fork = true;
            faceloc::Detector::new(&settings)
        })?;
        Ok(Self(ProcessLocal::new(detector.into())))
    }

    #[pyo3(signature = (images, upsample, for_encoder = false))]
    fn detect(
        &self,
        py: Python<'_>,
        images: Vec<Pixels<'_>>,
        upsample: u32,
        for_encoder: bool,
    ) -> PyResult<Vec<Vec<FaceTuple>>> {
        let detector = self.inner()?;
        let mut search = detector.settings().search(upsample);
        if for_encoder {
            search = search.for_encoder();
        }
        let frames = frames_of(&images);
        let found = detached(py, || detector.batch_face_locations(&frames, search))?;
        Ok(found.into_iter().map(as_tuples).collect())
    }

    /// Finds faces as InsightFace gives them, with fractions of pixels.
    fn detect_unclipped(&self, py: Python<'_>, image: Pixels<'_>) -> PyResult<Vec<UnclippedTuple>> {
        let detector = self.inner()?;
        let frame = image.frame();
        let search = faceloc::Search::default().for_encoder();
        let found = detached(py, || detector.face_locations(&frame, search))?;
        Ok(found.into_iter().map(UnclippedTuple::from).collect())
    }

    /// Searches `contents`, or without them the file `name`.
    fn detect_file(
        &self,
        py: Python<'_>,
        name: PathBuf,
        contents: Option<&[u8]>,
        upsample: u32,
    ) -> PyResult<Vec<FaceTuple>> {
        let detector = self.inner()?;
        let settings = detector.settings();
        let found = detached(py, || {
            let file = images::open(settings.loader(), &name, contents)?;
            let found = detector.face_locations_in_file(&file, settings.search(upsample))?;
            // This comes last, since some damage shows only in decoding.
            log_warning(&file);
            Ok(found)
        })?;
        Ok(as_tuples(found))
    }

    /// Searches `contents`, or without them the file `name`, for one of Ray's rows.
    fn describe_file(
        &self,
        py: Python<'_>,
        name: PathBuf,
        contents: Option<&[u8]>,
        upsample: u32,
        landmarks: Option<&str>,
        encodings: bool,
    ) -> PyResult<DescribedFile> {
        let detector = self.inner()?;
        let settings = detector.settings();
        let (file, found) = detached(py, || {
            let details = parse_details(landmarks, encodings)?;
            let file = images::open(settings.loader(), &name, contents)?;
            let search = settings.search(upsample);
            let found = detector.describe_faces_in_file(&file, search, details)?;
            log_warning(&file);
            Ok((file, found))
        })?;
        let faces = serde_json::to_string(&found)
            .map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        Ok(DescribedFile {
            width: file.width(),
            height: file.height(),
            faces,
            warning: file.warning().map(Into::into),
        })
    }

    /// Loads the models that `describe_file` would need.
    fn prepare(&self, py: Python<'_>, landmarks: Option<&str>, encodings: bool) -> PyResult<()> {
        let recognizer = self.inner()?.recognizer();
        detached(py, || {
            recognizer.prepare(parse_details(landmarks, encodings)?)
        })
    }

    /// The settings that change rows, as JSON in a form that stays the same in later releases.
    fn row_settings(&self) -> PyResult<String> {
        Ok(ResultSettings::of(self.inner()?).as_list().to_string())
    }

    fn model(&self) -> PyResult<String> {
        let model = self.inner()?.settings().model;
        Ok(model.unwrap_or_default().to_string())
    }

    fn encoder(&self) -> PyResult<Option<String>> {
        Ok(self.inner()?.encoder().map(ToString::to_string))
    }

    fn has_keypoints(&self) -> PyResult<bool> {
        Ok(self.inner()?.has_keypoints())
    }

    fn backend(&self) -> PyResult<Backend> {
        let backend = self.inner()?.backend();
        let skipped = backend.skipped.into_iter().map(|skipped| Skipped {
            what: skipped.what,
            reason: skipped.reason,
            fix: skipped.fix,
        });
        Ok(Backend {
            device: backend.device.to_string(),
            device_name: backend.device_name,
            kernels: backend.kernels.to_string(),
            precision: backend.precision.to_string(),
            skipped: skipped.collect(),
        })
    }
}

/// The default settings, changed by these names and values.
pub fn parse_settings(
    pairs: &[(String, OsString)],
    installation: Installation,
) -> Result<Settings, Error> {
    let mut settings = Settings::default();
    settings.model_store = installation.store_with_progress();
    for (name, value) in pairs {
        settings.set(name, value)?;
    }
    Ok(settings)
}

fn parse_details(landmarks: Option<&str>, encodings: bool) -> Result<Details, Error> {
    let landmarks: Option<Landmarks> = landmarks.map(str::parse).transpose()?;
    Ok(Details::default().landmarks(landmarks).encodings(encodings))
}

fn as_tuples(faces: Vec<Face>) -> Vec<FaceTuple> {
    faces.into_iter().map(FaceTuple::from).collect()
}
