//! Finds what to hide, and hides it.

use std::ffi::OsString;
use std::path::PathBuf;

use faceloc::hide::{Hider, Margin};
use faceloc::{AsImage, Rect};
use faceloc_jobs::{CopyOptions, Error, Marks, VideoFrame};
use numpy::PyArray3;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::library::{FailedTuple, as_failures};
use super::people::People;
use crate::calls::{detached, detached_job};
use crate::detector::parse_settings;
use crate::frames::{Pixels, frames_of};
use crate::images::into_array;
use crate::installation::Installation;
use crate::process::ProcessLocal;

/// A box's top, right, bottom and left edges.
type Edges = [f32; 4];

/// The name of a style, that of a shape, and the margin as a share of the box.
#[derive(FromPyObject)]
pub struct Look(String, String, f64);

impl Look {
    fn hider(&self) -> PyResult<Hider> {
        let Self(style, shape, margin) = self;
        let unknown = |kind: &str, name: &str, known: &str| {
            PyValueError::new_err(format!("{kind} is {name:?}, and has to be {known}"))
        };
        let styles = r#""blur", "mosaic" or "solid""#;
        let style = style.parse().map_err(|_| unknown("style", style, styles))?;
        let shapes = r#""box" or "ellipse""#;
        let shape = shape.parse().map_err(|_| unknown("shape", shape, shapes))?;
        Ok(Hider::new()
            .style(style)
            .shape(shape)
            .margin(Margin::Fraction(*margin)))
    }
}

/// The output, whether to overwrite, and the file for the list of faces.
#[derive(FromPyObject)]
pub struct Destination(PathBuf, bool, Option<PathBuf>);

impl From<Destination> for CopyOptions {
    fn from(Destination(output, overwrite, save_faces): Destination) -> Self {
        let mut options = Self::new(output);
        options.overwrite = overwrite;
        options.save_faces = save_faces;
        options
    }
}

#[pyclass(frozen, module = "faceloc._native")]
pub struct Blur(ProcessLocal<faceloc_jobs::Blur>);

impl Blur {
    fn with_look(&self, look: &Look, upsample: u32) -> PyResult<faceloc_jobs::Blur> {
        Ok(self
            .0
            .get()?
            .clone()
            .hider(look.hider()?)
            .upsample(upsample))
    }
}

#[pymethods]
impl Blur {
    #[new]
    fn new(
        py: Python<'_>,
        settings: Vec<(String, OsString)>,
        installation: Installation,
    ) -> PyResult<Self> {
        let blur = detached_job(py, || {
            let mut settings = parse_settings(&settings, installation)?;
            settings.cpu_after_fork = true;
            faceloc_jobs::Blur::with_settings(&settings)
        })?;
        Ok(Self(ProcessLocal::new(blur)))
    }

    /// Hides everybody but the `people`, or with `hides_them` only the people.
    #[staticmethod]
    fn selecting(py: Python<'_>, people: &People, hides_them: bool) -> PyResult<Self> {
        let select = if hides_them {
            faceloc_jobs::Blur::only
        } else {
            faceloc_jobs::Blur::except
        };
        Ok(Self(ProcessLocal::new(people.with(py, select)?)))
    }

    fn boxes(
        &self,
        py: Python<'_>,
        image: Pixels<'_>,
        look: Look,
        upsample: u32,
    ) -> PyResult<Vec<Edges>> {
        let blur = self.with_look(&look, upsample)?;
        let frame = image.frame();
        let marks = detached_job(py, || blur.marks_in(&frame.as_image()?.to_rgb()?))?;
        Ok(edges_of(&marks))
    }

    /// `moments` has each frame's time, and whether it starts a new shot.
    fn boxes_in_frames(
        &self,
        py: Python<'_>,
        images: Vec<Pixels<'_>>,
        moments: Vec<(f64, bool)>,
        look: Look,
        upsample: u32,
    ) -> PyResult<Vec<Vec<Edges>>> {
        let blur = self.with_look(&look, upsample)?;
        let images = frames_of(&images);
        let frame_at = |number: usize| {
            let (time, is_cut) = moments[number];
            let image = images[number].as_image()?.to_rgb()?;
            let mut frame = VideoFrame::new(image, number as u64, time);
            frame.is_cut = is_cut;
            Ok::<_, Error>(frame)
        };
        let numbers = 0..images.len().min(moments.len());
        let marks = detached_job(py, || blur.marks_in_frames(numbers.map(frame_at)))?;
        Ok(marks.iter().map(edges_of).collect())
    }

    fn files(
        &self,
        py: Python<'_>,
        paths: Vec<PathBuf>,
        destination: Destination,
        look: Look,
        upsample: u32,
    ) -> PyResult<Vec<FailedTuple>> {
        let blur = self.with_look(&look, upsample)?;
        detached_job(py, || blur.files(paths, &destination.into())).map(as_failures)
    }
}

fn edges_of(marks: &Marks) -> Vec<Edges> {
    let edges = |rect: Rect<f32>| [rect.top, rect.right, rect.bottom, rect.left];
    marks.boxes().into_iter().map(edges).collect()
}

/// Saves copies that hide the faces in a list.
#[pyfunction]
pub fn blur_listed(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    faces: PathBuf,
    destination: Destination,
    look: Look,
) -> PyResult<Vec<FailedTuple>> {
    let hider = look.hider()?;
    let options = destination.into();
    detached_job(py, || {
        faceloc_jobs::Blur::listed_files(paths, faces, hider, &options)
    })
    .map(as_failures)
}

/// A copy of an image in RGB, with some boxes hidden.
#[pyfunction]
pub fn hide<'py>(
    py: Python<'py>,
    image: Pixels<'_>,
    boxes: Vec<Edges>,
    look: Look,
) -> PyResult<Bound<'py, PyArray3<u8>>> {
    let hider = look.hider()?;
    let as_rect = |[top, right, bottom, left]: Edges| Rect {
        left,
        top,
        right,
        bottom,
    };
    let boxes: Vec<Rect<f32>> = boxes.into_iter().map(as_rect).collect();
    let frame = image.frame();
    let copy = detached(py, || {
        let mut copy = frame.as_image()?.to_rgb()?;
        hider.hide(&mut copy, &boxes);
        Ok(copy)
    })?;
    into_array(py, copy)
}
