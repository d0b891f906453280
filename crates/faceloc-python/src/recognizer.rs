//! Landmarks and encodings.

use faceloc::{Alignment, Encoding, Settings};
use numpy::{PyArray1, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::calls::detached;
use crate::detector::Detector;
use crate::faces::BoxTuple;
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
    /// Gives the recognizer of a detector, or without one a recognizer with the default settings.
    #[new]
    #[pyo3(signature = (detector, installation = Installation::default()))]
    fn new(
        py: Python<'_>,
        detector: Option<Py<Detector>>,
        installation: Installation,
    ) -> PyResult<Self> {
        if let Some(detector) = detector {
            return Ok(Self(Source::SharedWith(detector)));
        }
        let mut settings = Settings::default();
        settings.model_store = installation.store_with_progress();
        settings.cpu_after_fork = true;
        let own = detached(py, || faceloc::Recognizer::new(&settings))?;
        Ok(Self(Source::Own(Box::new(ProcessLocal::new(own)))))
    }

    fn landmarks(
        &self,
        py: Python<'_>,
        image: PyReadonlyArray3<'_, u8>,
        faces: Vec<BoxTuple>,
        model: &str,
    ) -> PyResult<Vec<Points>> {
        let recognizer = self.inner()?;
        let view = image.as_array();
        let found = detached(py, || {
            recognizer.face_landmarks(&view, &faces, model.parse()?)
        })?;
        let as_tuples = |points: Vec<[i32; 2]>| points.into_iter().map(Into::into).collect();
        Ok(found.into_iter().map(as_tuples).collect())
    }

    fn encodings<'py>(
        &self,
        py: Python<'py>,
        images: Vec<PyReadonlyArray3<'_, u8>>,
        faces: Vec<Vec<BoxTuple>>,
        model: &str,
        jitters: u32,
    ) -> PyResult<Vec<Vec<EncodingArray<'py>>>> {
        let recognizer = self.inner()?;
        let views: Vec<_> = images.iter().map(|image| image.as_array()).collect();
        let found = detached(py, || {
            let alignment = Alignment::default().landmarks(model.parse()?);
            recognizer.batch_face_encodings(&views, &faces, alignment.jitters(jitters))
        })?;
        Ok(found.iter().map(|list| as_arrays(py, list)).collect())
    }
}

/// face_recognition gives encodings as arrays of `float64`.
fn as_arrays<'py>(py: Python<'py>, encodings: &[Encoding]) -> Vec<EncodingArray<'py>> {
    encodings
        .iter()
        .map(|encoding| PyArray1::from_slice(py, &encoding.values().map(f64::from)))
        .collect()
}
