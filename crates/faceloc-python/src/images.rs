//! Image files, as arrays.

use std::path::{Path, PathBuf};

use faceloc::ndarray::Array3;
use faceloc::{Error, ImageFile, Loader, internal};
use numpy::{IntoPyArray, PyArray3};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::messages;

/// Decodes `contents`, or without them the file `name`.
#[pyfunction]
pub fn load_image<'py>(
    py: Python<'py>,
    name: PathBuf,
    contents: Option<&[u8]>,
    orient: bool,
    max_pixels: Option<u64>,
) -> PyResult<Bound<'py, PyArray3<u8>>> {
    let image = messages::detached(py, || {
        let file = open(
            loader(max_pixels).ignore_orientation(!orient),
            &name,
            contents,
        )?;
        let image = file.decode()?;
        internal::log_warning(&file);
        Ok(image)
    })?;
    let shape = (image.height() as usize, image.width() as usize, 3);
    let array = Array3::from_shape_vec(shape, image.into_raw())
        .map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    Ok(array.into_pyarray(py))
}

/// The most bytes that a file may have.
#[pyfunction]
pub fn max_bytes(max_pixels: Option<u64>) -> u64 {
    internal::max_bytes(loader(max_pixels))
}

fn loader(max_pixels: Option<u64>) -> Loader {
    max_pixels.map_or(Loader::new(), |most| Loader::new().max_pixels(most))
}

/// Opens `contents`, or without them the file `name`.
pub fn open(loader: Loader, name: &Path, contents: Option<&[u8]>) -> Result<ImageFile, Error> {
    match contents {
        Some(bytes) => loader.open_slice(bytes, name),
        None => loader.open(name),
    }
}
