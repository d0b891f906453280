//! Loads image files into arrays.

use std::path::{Path, PathBuf};

use faceloc::image::RgbImage;
use faceloc::internal::{self, log_warning};
use faceloc::ndarray::Array3;
use faceloc::{Error, ImageFile, Loader};
use numpy::{IntoPyArray, PyArray3};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::calls::detached;

/// Decodes `contents`, or without them the file `name`.
#[pyfunction]
pub fn load_image<'py>(
    py: Python<'py>,
    name: PathBuf,
    contents: Option<&[u8]>,
    orient: bool,
    max_pixels: Option<u64>,
) -> PyResult<Bound<'py, PyArray3<u8>>> {
    let loader = loader(max_pixels).ignore_orientation(!orient);
    let image = detached(py, || {
        let file = open(loader, &name, contents)?;
        let image = file.decode()?;
        // This comes last, since some damage shows only in decoding.
        log_warning(&file);
        Ok(image)
    })?;
    into_array(py, image)
}

/// An image as an array of shape (height, width, 3).
pub fn into_array(py: Python<'_>, image: RgbImage) -> PyResult<Bound<'_, PyArray3<u8>>> {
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
    match max_pixels {
        Some(pixels) => Loader::new().max_pixels(pixels),
        None => Loader::new(),
    }
}

/// Opens `contents`, or without them the file `name`.
pub fn open(loader: Loader, name: &Path, contents: Option<&[u8]>) -> Result<ImageFile, Error> {
    match contents {
        Some(bytes) => loader.open_slice(bytes, name),
        None => loader.open(name),
    }
}
