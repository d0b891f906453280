//! `faceloc._native`. The package in `python/` checks arguments and gives this its public shape.

mod detector;
mod messages;

use std::ffi::OsString;
use std::path::PathBuf;

use faceloc::ndarray::Array3;
use faceloc::{Loader, runtime, weights};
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
        faceloc::files::log_warning(&file);
        file.decode()
    })?;
    let shape = (image.height() as usize, image.width() as usize, 3);
    let array =
        Array3::from_shape_vec(shape, image.into_raw()).map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    Ok(array.into_pyarray(py))
}

/// The report of `faceloc doctor --json`.
#[pyfunction]
fn doctor(py: Python<'_>, settings: Vec<(String, OsString)>) -> PyResult<String> {
    let settings = messages::detached(py, || detector::parse(&settings))?;
    let report = py.detach(|| serde_json::to_string(&runtime::doctor::examine(&settings)));
    // Each problem has its place in the report.
    messages::take();
    report.map_err(|error| PyRuntimeError::new_err(error.to_string()))
}

/// Names a folder that may hold published weights.
#[pyfunction]
fn also_search(folder: PathBuf) {
    weights::also_search(folder);
}

/// Whether `weights` is the name of a published set, and not a path.
#[pyfunction]
fn is_published(weights: PathBuf) -> bool {
    weights::named(&weights).is_some()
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
    use super::{also_search, command, doctor, is_published, load_image};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
