//! Arrays in an NVIDIA card's memory.

use std::ffi::c_void;

use faceloc::{CudaStream, Error, ImageView};
use pyo3::prelude::*;

use super::layout::{Format, Grid, Layout};

/// Python's `CardArray`, whose object keeps the memory alive. The library asks the driver about
/// every address, so a wrong one is an error.
#[derive(FromPyObject)]
pub struct CardArray {
    address: u64,
    shape: Vec<usize>,
    strides: Vec<isize>,
    /// The handle of the stream on which the array is written, if there is work to wait for.
    stream: Option<usize>,
}

/// The library's view of the planes of one image.
pub fn view_of(arrays: &[CardArray], format: Format) -> Result<ImageView<'static>, Error> {
    let as_grid = |array: &CardArray| Grid::new(array.address, &array.shape, &array.strides);
    let grids: Vec<_> = arrays.iter().map(as_grid).collect::<Result<_, _>>()?;
    let Some(Layout { format, planes }) = Layout::of(&grids, format) else {
        return Err(unreadable(arrays));
    };
    let planes: Vec<_> = planes
        .iter()
        .map(|rows| (rows.address, rows.stride))
        .collect();
    let [width, height] = format.sides()?;
    let view = ImageView::from_cuda(&planes, width, height, format.order, stream_of(arrays)?)?;
    Ok(format.apply_to(view))
}

fn stream_of(arrays: &[CardArray]) -> Result<CudaStream, Error> {
    let mut handles = arrays.iter().filter_map(|array| array.stream);
    let Some(handle) = handles.next() else {
        return Ok(CudaStream::NONE);
    };
    if handles.any(|other| other != handle) {
        return Err(Error::InvalidInput(
            "the planes of a frame are written on different CUDA streams; write them on one".into(),
        ));
    }
    // SAFETY: an array's producer has to keep the stream that it names alive for as long as the
    // array, and Python holds the array until the call returns.
    Ok(unsafe { CudaStream::from_raw(handle as *mut c_void) })
}

fn unreadable(arrays: &[CardArray]) -> Error {
    let describe = |array: &CardArray| {
        format!(
            "the shape {:?} with the strides {:?}",
            array.shape, array.strides
        )
    };
    let layouts: Vec<_> = arrays.iter().map(describe).collect();
    Error::InvalidInput(format!(
        "an image in GPU memory is read where it is, so the pixels of a row have to follow each \
         other and rows must not overlap; got {}; copy it first, as with tensor.contiguous() or \
         cupy.ascontiguousarray(array)",
        layouts.join(" and ")
    ))
}
