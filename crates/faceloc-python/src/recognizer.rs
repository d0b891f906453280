//! Landmarks and encodings.

use faceloc::Settings;
use faceloc::{Alignment, Encoding, FaceBox};
use numpy::{PyArray1, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::detector::Detector;
use crate::messages::detached;
use crate::process::OfProcess;

/// Edges, keypoints and quarter turns.
type Place = ([i64; 4], Option<[[f32; 2]; 5]>, u8);

#[pyclass(frozen, module = "faceloc._native")]
pub struct Recognizer(Owner);

enum Owner {
    Itself(Box<OfProcess<faceloc::Recognizer>>),
    Detector(Py<Detector>),
}

fn boxes(places: Vec<Place>) -> Vec<FaceBox> {
    let as_box = |place: Place| {
        let mut face = FaceBox::default();
        (face.edges, face.keypoints, face.quarter_turns) = place;
        face
    };
    places.into_iter().map(as_box).collect()
}

impl Recognizer {
    fn here(&self) -> PyResult<&faceloc::Recognizer> {
        match &self.0 {
            Owner::Itself(recognizer) => recognizer.get(),
            Owner::Detector(detector) => Ok(detector.get().here()?.recognizer()),
        }
    }
}

#[pymethods]
impl Recognizer {
    /// That of a detector, or one with the default settings.
    #[new]
    fn new(py: Python<'_>, detector: Option<Py<Detector>>) -> PyResult<Self> {
        if let Some(detector) = detector {
            return Ok(Self(Owner::Detector(detector)));
        }
        let mut settings = Settings::default();
        settings.cpu_after_fork = true;
        let own = detached(py, || faceloc::Recognizer::new(&settings))?;
        Ok(Self(Owner::Itself(OfProcess::new(own).into())))
    }

    fn landmarks(
        &self,
        py: Python<'_>,
        image: PyReadonlyArray3<'_, u8>,
        faces: Vec<Place>,
        model: &str,
    ) -> PyResult<Vec<Vec<(i32, i32)>>> {
        let inner = self.here()?;
        let view = image.as_array();
        let found = detached(py, || {
            inner.face_landmarks(&view, &boxes(faces), model.parse()?)
        })?;
        Ok(found
            .into_iter()
            .map(|points| points.into_iter().map(Into::into).collect())
            .collect())
    }

    fn encodings<'py>(
        &self,
        py: Python<'py>,
        images: Vec<PyReadonlyArray3<'_, u8>>,
        faces: Vec<Vec<Place>>,
        model: &str,
        jitters: u32,
    ) -> PyResult<Vec<Vec<Bound<'py, PyArray1<f64>>>>> {
        let inner = self.here()?;
        let views = images
            .iter()
            .map(|image| image.as_array())
            .collect::<Vec<_>>();
        let faces: Vec<Vec<FaceBox>> = faces.into_iter().map(boxes).collect();
        let encode = || {
            inner.batch_face_encodings(
                &views,
                &faces,
                Alignment::default()
                    .landmarks(model.parse()?)
                    .jitters(jitters),
            )
        };
        let as_array =
            |encoding: &Encoding| PyArray1::from_slice(py, &encoding.values().map(f64::from));
        Ok(detached(py, encode)?
            .iter()
            .map(|encodings| encodings.iter().map(as_array).collect())
            .collect())
    }
}
