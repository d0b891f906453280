//! `faceloc._native`. The package in `python/` checks arguments and gives this its public shape.

mod calls;
mod cancel;
mod detector;
mod faces;
mod images;
mod process;
mod recognizer;
mod tracker;

use std::ffi::OsString;
use std::path::PathBuf;

use faceloc::internal::doctor::examine;
use faceloc::internal::weights;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// The report of `faceloc doctor --json`.
#[pyfunction]
fn doctor(py: Python<'_>, settings: Vec<(String, OsString)>) -> PyResult<String> {
    let settings = calls::detached(py, || detector::parse_settings(&settings))?;
    let report = py.detach(|| serde_json::to_string(&examine(&settings)));
    // The warnings are dropped, since each problem has its place in the report.
    calls::take_warnings();
    report.map_err(|error| PyRuntimeError::new_err(error.to_string()))
}

/// Names a folder that may hold published weights.
#[pyfunction]
fn also_search(folder: PathBuf) {
    weights::also_search(folder);
}

/// Names the Python whose pip is tried first for weights.
#[pyfunction]
fn prefer_python(program: PathBuf) {
    weights::pip::prefer_python(program);
}

/// Whether `weights` is the name of a published set, and not a path.
#[pyfunction]
fn is_published(weights: PathBuf) -> bool {
    weights::named(&weights).is_some()
}

/// The name of each model.
#[pyfunction]
fn model_names() -> Vec<&'static str> {
    faceloc::internal::MODEL_NAMES.to_vec()
}

/// Runs the command, and returns its exit code. `this` is a command line that starts it again.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<OsString>, this: Vec<OsString>) -> u8 {
    py.detach(|| faceloc_cli::run(arguments, this))
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::cancel::CancelToken;
    #[pymodule_export]
    use super::detector::Detector;
    #[pymodule_export]
    use super::images::{load_image, max_bytes};
    #[pymodule_export]
    use super::recognizer::Recognizer;
    #[pymodule_export]
    use super::tracker::Tracker;
    #[pymodule_export]
    use super::{also_search, command, doctor, is_published, model_names, prefer_python};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
