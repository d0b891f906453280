//! The frames of a video file.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use numpy::PyArray3;
use pyo3::prelude::*;

use crate::calls::detached_job;
use crate::images::into_array;
use crate::process::ProcessLocal;

/// The pixels, the number, the time, and whether the frame starts a new shot.
#[derive(IntoPyObject)]
struct FrameTuple<'py>(Bound<'py, PyArray3<u8>>, u64, f64, bool);

#[pyclass(frozen, module = "faceloc._native")]
pub struct Video(ProcessLocal<Mutex<faceloc_jobs::Video>>);

#[pymethods]
impl Video {
    #[new]
    fn new(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let video = detached_job(py, || faceloc_jobs::Video::open(path))?;
        Ok(Self(ProcessLocal::new(video.into())))
    }

    fn next_frame<'py>(&self, py: Python<'py>) -> PyResult<Option<FrameTuple<'py>>> {
        let video = self.0.get()?;
        let frame = detached_job(py, || {
            let mut video = video.lock().unwrap_or_else(PoisonError::into_inner);
            video.next().transpose()
        })?;
        let Some(frame) = frame else {
            return Ok(None);
        };
        let image = into_array(py, frame.image)?;
        Ok(Some(FrameTuple(
            image,
            frame.number,
            frame.time,
            frame.is_cut,
        )))
    }
}
