//! A detector.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use faceloc::Settings;
use faceloc::internal::Photo;
use faceloc::internal::log_warning;
use faceloc::{DescribedFace, Details};
use faceloc::{Error, ImageFile};
use numpy::PyReadonlyArray3;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::messages::detached;
use crate::process::OfProcess;

/// Top, right, bottom, left, score, label, keypoints and quarter turns.
type Face = (
    u32,
    u32,
    u32,
    u32,
    f64,
    Option<String>,
    Option<Keypoints>,
    u8,
);
pub type Keypoints = (Point, Point, Point, Point, Point);
type Point = (f64, f64);

/// Device, name, kernels, precision, and what was skipped, why, and its fix.
type Backend = (
    String,
    String,
    String,
    String,
    Vec<(String, String, Option<String>)>,
);

#[pyclass(frozen, module = "faceloc._native")]
pub struct Detector(OfProcess<faceloc::Detector>);

/// The digits that the command prints, not the noise that widening adds to them.
fn widen(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(value.into())
}

pub fn widened(points: [[f32; 2]; 5]) -> Keypoints {
    points.map(|[x, y]| (widen(x), widen(y))).into()
}

fn faces(found: Vec<faceloc::Face>) -> Vec<Face> {
    let face = |face: faceloc::Face| {
        let keypoints = face.keypoints.map(widened);
        (
            face.top,
            face.right,
            face.bottom,
            face.left,
            widen(face.score),
            face.label,
            keypoints,
            face.quarter_turns,
        )
    };
    found.into_iter().map(face).collect()
}

pub fn parse(settings: &[(String, OsString)]) -> Result<Settings, Error> {
    let mut parsed = Settings::default();
    for (name, value) in settings {
        parsed.set(name, value)?;
    }
    Ok(parsed)
}

fn wanted(landmarks: Option<&str>, encodings: bool) -> Result<Details, Error> {
    let landmarks: Option<faceloc::Landmarks> = landmarks.map(str::parse).transpose()?;
    Ok(Details::default().landmarks(landmarks).encodings(encodings))
}

fn describe(
    detector: &faceloc::Detector,
    (name, contents): (&Path, Option<&[u8]>),
    upsample: u32,
    wanted: Details,
) -> Result<(ImageFile, Vec<DescribedFace>), Error> {
    let file = crate::images::open(detector.settings().loader(), name, contents)?;
    let found =
        Photo::new(&file).describe(detector, detector.settings().search(upsample), wanted)?;
    // Some damage shows only in decoding.
    log_warning(&file);
    Ok((file, found))
}

impl Detector {
    pub fn here(&self) -> PyResult<&faceloc::Detector> {
        self.0.get()
    }
}

#[pymethods]
impl Detector {
    #[new]
    fn new(py: Python<'_>, settings: Vec<(String, OsString)>) -> PyResult<Self> {
        let inner = detached(py, || {
            let mut settings = parse(&settings)?;
            settings.cpu_after_fork = true;
            faceloc::Detector::new(&settings)
        })?;
        Ok(Self(OfProcess::new(inner)))
    }

    fn detect(
        &self,
        py: Python<'_>,
        images: Vec<PyReadonlyArray3<'_, u8>>,
        upsample: u32,
    ) -> PyResult<Vec<Vec<Face>>> {
        let inner = self.here()?;
        let views = images
            .iter()
            .map(|image| image.as_array())
            .collect::<Vec<_>>();
        let found = detached(py, || {
            inner.batch_face_locations(&views, inner.settings().search(upsample))
        })?;
        Ok(found.into_iter().map(faces).collect())
    }

    /// Searches `contents`, or without them the file `name`.
    fn detect_file(
        &self,
        py: Python<'_>,
        name: PathBuf,
        contents: Option<&[u8]>,
        upsample: u32,
    ) -> PyResult<Vec<Face>> {
        let inner = self.here()?;
        let found = detached(py, || {
            describe(inner, (&name, contents), upsample, Details::default())
        })?
        .1;
        Ok(faces(found.into_iter().map(|found| found.face).collect()))
    }

    /// The width, the height, the faces as the command's JSON, and the file's warning.
    fn describe_file(
        &self,
        py: Python<'_>,
        path: PathBuf,
        upsample: u32,
        landmarks: Option<&str>,
        encodings: bool,
    ) -> PyResult<(u32, u32, String, Option<String>)> {
        let inner = self.here()?;
        let (file, found) = detached(py, || {
            describe(
                inner,
                (&path, None),
                upsample,
                wanted(landmarks, encodings)?,
            )
        })?;
        let json = serde_json::to_string(&found)
            .map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
        Ok((
            file.width(),
            file.height(),
            json,
            file.warning().map(Into::into),
        ))
    }

    /// Loads the models that `describe_file` would need.
    fn prepare(&self, py: Python<'_>, landmarks: Option<&str>, encodings: bool) -> PyResult<()> {
        let inner = self.here()?;
        detached(py, || {
            inner.recognizer().prepare(wanted(landmarks, encodings)?)
        })
    }

    /// The settings that change rows, as they are in force, in a form that stays the same in later releases.
    fn row_settings(&self) -> PyResult<String> {
        let inner = self.here()?;
        let Settings {
            threshold,
            pyramid,
            single_scale,
            screen,
            min_face,
            rotations,
            precision,
            ..
        } = *inner.settings();
        let threshold = threshold.map(|value| value.to_string());
        let precision = precision.to_string();
        let values = (
            inner.weights_sha256(),
            threshold,
            pyramid,
            single_scale,
            screen,
            min_face,
            rotations,
            precision,
        );
        Ok(serde_json::json!(values).to_string())
    }

    fn model(&self) -> PyResult<String> {
        Ok(self
            .here()?
            .settings()
            .model
            .unwrap_or_default()
            .to_string())
    }

    fn backend(&self) -> PyResult<Backend> {
        let backend = self.here()?.backend();
        let skipped = backend
            .skipped
            .into_iter()
            .map(|skipped| (skipped.what, skipped.reason, skipped.fix))
            .collect();
        let kernels = backend.kernels.to_string();
        let precision = backend.precision.to_string();
        Ok((
            backend.device.to_string(),
            backend.device_name,
            kernels,
            precision,
            skipped,
        ))
    }
}
