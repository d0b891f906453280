//! `faceloc._native`. The package in `python/` checks arguments and gives this its public shape.

mod calls;
mod cancel;
mod detector;
mod embeddings;
mod faces;
mod frames;
mod images;
mod installation;
mod jobs;
mod process;
mod recognizer;
mod tracker;

use std::ffi::OsString;
use std::path::PathBuf;

use faceloc::Error;
use faceloc::internal::doctor::examine;
use faceloc::internal::weights;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::installation::Installation;

/// The report of `faceloc doctor --json`.
#[pyfunction]
fn doctor(
    py: Python<'_>,
    settings: Vec<(String, OsString)>,
    installation: Installation,
) -> PyResult<String> {
    let settings = calls::detached(py, || detector::parse_settings(&settings, installation))?;
    let report = py.detach(|| serde_json::to_string(&examine(&settings)));
    // The warnings are dropped, since each problem has its place in the report.
    calls::take_warnings();
    report.map_err(|error| PyRuntimeError::new_err(error.to_string()))
}

/// Whether `weights` is the name of a published set, and not a path.
#[pyfunction]
fn is_published(weights: PathBuf) -> bool {
    weights::named(&weights).is_some()
}

/// The file of a published set, which is downloaded if this machine lacks it.
#[pyfunction]
fn fetch_weights(
    py: Python<'_>,
    name: PathBuf,
    settings: Vec<(String, OsString)>,
    installation: Installation,
) -> PyResult<PathBuf> {
    calls::detached(py, || {
        let store = detector::parse_settings(&settings, installation)?.model_store;
        let set = weights::named(&name);
        let paths = weights::fetch(&store, set.as_slice(), weights::Origin::Any)?;
        let unknown = || Error::InvalidInput(format!("no weights are called {}", name.display()));
        paths.into_iter().next().ok_or_else(unknown)
    })
}

/// The name of each model.
#[pyfunction]
fn model_names() -> Vec<&'static str> {
    faceloc::internal::MODEL_NAMES.to_vec()
}

/// Runs the command, and returns its exit code. `this` is a command line that starts it again.
#[pyfunction]
fn command(
    py: Python<'_>,
    arguments: Vec<OsString>,
    this: Vec<OsString>,
    installation: Installation,
) -> u8 {
    py.detach(|| faceloc_cli::run(arguments, this, &installation.store()))
}

#[pymodule(name = "_native")]
mod native {
    #[pymodule_export]
    use super::cancel::CancelToken;
    #[pymodule_export]
    use super::detector::Detector;
    #[pymodule_export]
    use super::embeddings::{cluster_rows, encoder_id, naming_tolerance};
    #[pymodule_export]
    use super::frames::{DlpackTensor, check_format};
    #[pymodule_export]
    use super::images::{load_image, max_bytes};
    #[pymodule_export]
    use super::jobs::{Blur, Library, People, Video, blur_listed, hide};
    #[pymodule_export]
    use super::recognizer::Recognizer;
    #[pymodule_export]
    use super::tracker::Tracker;
    #[pymodule_export]
    use super::{command, doctor, fetch_weights, is_published, model_names};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Python sizes its own signal stacks for AMX.
    #[pymodule_init]
    fn start(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        faceloc::internal::allow_amx();
        Ok(())
    }
}
