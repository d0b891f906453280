//! Landmarks, encodings and embeddings.

use std::ffi::OsString;

use faceloc::{Alignment, Encoding};
use numpy::{PyArray1, PyArray3};
use pyo3::prelude::*;

use crate::calls::detached;
use crate::detector::{Detector, parse_settings};
use crate::embeddings::{EmbeddingTuple, as_tuples};
use crate::faces::BoxTuple;
use crate::frames::{Pixels, frames_of};
use crate::images::into_array;
use crate::installation::Installation;
use crate::process::ProcessLocal;

/// The landmarks of one face, as (x, y).
type Points = Vec<(i32, i32)>;

type EncodingArray<'py> = Bound<'py, PyArray1<f64>>;

#[pyclass(frozen, module = "faceloc._native")]
pub struct Recognizer(Source);

enum Source {
    Own(Box<ProcessLocal<faceloc::Recognizer>>),
    SharedWith(Py<Detector>),
}

impl Recognizer {
    fn inner(&self) -> PyResult<&faceloc::Recognizer> {
        match &self.0 {
            Source::Own(recognizer) => recognizer.get(),
            Source::SharedWith(detector) => Ok(detector.get().inner()?.recognizer()),
        }
    }
}

#[pymethods]
impl Recognizer {
    /// Gives the recognizer of a detector, or without one a recognizer with these settings.
    #[new]
    #[pyo3(signature = (detector, installation = Installation::default(), settings = Vec::new()))]
    fn new(
        py: Python<'_>,
        detector: Option<Py<Detector>>,
        installation: Installation,
        settings: Vec<(String, OsString)>,
    ) -> PyResult<Self> {
        if let Some(detector) = detector {
            return Ok(Self(Source::SharedWith(detector)));
        }
        let own = detached(py, || {
            let mut settings = parse_settings(&settings, installation)?;
            settings.cpu_after_fork = true;
            faceloc::Recognizer::new(&settings)
        })?;
        Ok(Self(Source::Own(Box::new(ProcessLocal::new(own)))))
    }

    fn landmarks(
        &self,
        py: Python<'_>,
        image: Pixels<'_>,
        faces: Vec<BoxTuple>,
        model: &str,
    ) -> PyResult<Vec<Points>> {
        let recognizer = self.inner()?;
        let frame = image.frame();
        let found = detached(py, || {
            recognizer.face_landmarks(&frame, &faces, model.parse()?)
        })?;
        let as_points = |points: Vec<[i32; 2]>| points.into_iter().map(Into::into).collect();
        Ok(found.into_iter().map(as_points).collect())
    }

    fn encodings<'py>(
        &self,
        py: Python<'py>,
        images: Vec<Pixels<'_>>,
        faces: Vec<Vec<BoxTuple>>,
        model: &str,
        jitters: u32,
    ) -> PyResult<Vec<Vec<EncodingArray<'py>>>> {
        let recognizer = self.inner()?;
        let frames = frames_of(&images);
        let found = detached(py, || {
            let alignment = Alignment::default().landmarks(model.parse()?);
            recognizer.batch_face_encodings(&frames, &faces, alignment.jitters(jitters))
        })?;
        Ok(found.iter().map(|list| as_arrays(py, list)).collect())
    }

    /// Loads the encoder, and tells which device it runs on.
    fn device(&self, py: Python<'_>) -> PyResult<String> {
        let recognizer = self.inner()?;
        let backend = detached(py, || recognizer.backend())?;
        Ok(backend.device.to_string())
    }

    /// Loads the encoder, and tells how many numbers its embeddings have.
    fn embedding_len(&self, py: Python<'_>) -> PyResult<usize> {
        let recognizer = self.inner()?;
        detached(py, || recognizer.embedding_len())
    }

    fn embeddings(
        &self,
        py: Python<'_>,
        images: Vec<Pixels<'_>>,
        faces: Vec<Vec<BoxTuple>>,
    ) -> PyResult<Vec<Vec<EmbeddingTuple>>> {
        let recognizer = self.inner()?;
        let frames = frames_of(&images);
        let found = detached(py, || recognizer.batch_face_embeddings(&frames, &faces))?;
        Ok(found.into_iter().map(as_tuples).collect())
    }

    fn keypoint_embeddings(
        &self,
        py: Python<'_>,
        image: Pixels<'_>,
        keypoints: Vec<[[f32; 2]; 5]>,
    ) -> PyResult<Vec<EmbeddingTuple>> {
        let recognizer = self.inner()?;
        let frame = image.frame();
        detached(py, || recognizer.keypoint_embeddings(&frame, &keypoints)).map(as_tuples)
    }

    fn chip_embeddings(
        &self,
        py: Python<'_>,
        chips: Vec<Pixels<'_>>,
    ) -> PyResult<Vec<EmbeddingTuple>> {
        let recognizer = self.inner()?;
        let frames = frames_of(&chips);
        detached(py, || recognizer.chip_embeddings(&frames)).map(as_tuples)
    }

    fn keypoint_chips<'py>(
        &self,
        py: Python<'py>,
        image: Pixels<'_>,
        keypoints: Vec<[[f32; 2]; 5]>,
    ) -> PyResult<Vec<Bound<'py, PyArray3<u8>>>> {
        let recognizer = self.inner()?;
        let frame = image.frame();
        let chips = detached(py, || recognizer.keypoint_chips(&frame, &keypoints))?;
        chips.into_iter().map(|chip| into_array(py, chip)).collect()
    }
}

/// face_recognition gives encodings as arrays of `float64`.
fn as_arrays<'py>(py: Python<'py>, encodings: &[Encoding]) -> Vec<EncodingArray<'py>> {
    encodings
        .iter()
        .map(|encoding| PyArray1::from_slice(py, &encoding.values().map(f64::from)))
        .collect()
}
