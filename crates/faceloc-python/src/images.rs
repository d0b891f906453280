//! Image files, as arrays.

use std::path::PathBuf;

use faceloc::ndarray::Array3;
use faceloc::{Loader, files};
use numpy::{IntoPyArray, PyArray3};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError};
use pyo3::prelude::*;

use crate::messages;

/// Decodes `contents`, or without them the file `name`.
#[pyfunction]
pub fn load_image<'py>(
    py: Python<'py>,
    name: PathBuf,
    contents: Option<&[u8]>,
    orient: bool,
) -> PyResult<Bound<'py, PyArray3<u8>>> {
    let contents = contents.map(copied).transpose()?;
    let image = messages::detached(py, || {
        let loader = Loader::new().ignore_orientation(!orient);
        let file = match contents {
            Some(bytes) => loader.open_bytes(bytes, &name)?,
            None => loader.open(&name)?,
        };
        let image = file.decode()?;
        files::log_warning(&file);
        Ok(image)
    })?;
    let shape = (image.height() as usize, image.width() as usize, 3);
    let array =
        Array3::from_shape_vec(shape, image.into_raw()).map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    Ok(array.into_pyarray(py))
}

/// An ordinary copy would end the interpreter if memory ran out.
fn copied(bytes: &[u8]) -> PyResult<Vec<u8>> {
    let mut copy = Vec::new();
    copy.try_reserve_exact(bytes.len()).map_err(|_| PyMemoryError::new_err("there is no memory to copy the file"))?;
    copy.extend_from_slice(bytes);
    Ok(copy)
}
