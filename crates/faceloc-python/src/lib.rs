//! `faceloc._native`. The package in `python/` checks arguments and gives this its public shape.

mod detector;
mod messages;

use std::ffi::OsString;
use std::path::PathBuf;

use faceloc::ndarray::Array3;
use faceloc::{Loader, internal};
use numpy::{IntoPyArray, PyArray3};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// Decodes `contents`, or without them the file `name`.
#[pyfunction]
fn load_image<'py>(
    py: Python<'py>,
    name: PathBuf,
    contents: Option<&[u8]>,
    orient: bool,
) -> PyResult<Bound<'py, PyArray3<u8>>> {
    let image = messages::detached(py, || {
        let loader = Loader::new().ignore_orientation(!orient);
        let file = contents.map_or_else(|| loader.open(&name), |bytes| loader.open_bytes(bytes.to_vec(), &name))?;
        internal::log_warning(&file);
        file.decode()
    })?;
    let shape = (image.height() as usize, image.width() as usize, 3);
    let array =
        Array3::from_shape_vec(shape, image.into_raw()).map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    Ok(array.into_pyarray(py))
}

/// The report of `faceloc doctor --json`.
#[pyfunction]
fn doctor(py: Python<'_>, weights: PathBuf) -> PyResult<String> {
    let report = py.detach(|| faceloc_cli::doctor_json(&weights));
    // Each problem has its place in the report.
    messages::take();
    report.map_err(|error| PyRuntimeError::new_err(error.to_string()))
}

/// Names a folder that may hold published weights.
#[pyfunction]
fn also_search(folder: PathBuf) {
    internal::also_search(folder);
}

/// Runs the command, and returns its exit code.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>, this: Vec<OsString>) -> u8 {
    py.detach(|| faceloc_cli::run(arguments, this))
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::detector::Detector;
    #[pymodule_export]
    use super::{also_search, command, doctor, load_image};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
