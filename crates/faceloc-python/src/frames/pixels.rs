//! Takes an image's description from Python, and makes of it an image for the library.

use std::str::FromStr;

use faceloc::ndarray::{ArrayView3, Ix3};
use faceloc::{AsImage, ChannelOrder, ColorSpace, Error, ImageView};
use numpy::PyArrayDyn;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::card::{self, CardArray};
use super::host::{HostArray, HostFrame, HostPlane};
use super::layout::Format;

/// Python's `Pixels`.
#[derive(FromPyObject)]
pub struct Pixels<'py> {
    #[pyo3(from_py_with = read_planes)]
    planes: Planes<'py>,
    #[pyo3(from_py_with = read_name)]
    order: ChannelOrder,
    width: usize,
    height: usize,
    #[pyo3(from_py_with = read_name)]
    color_space: ColorSpace,
    is_bottom_up: bool,
    may_have_alpha_first: bool,
}

enum Planes<'py> {
    Host(Vec<HostArray<'py>>),
    Card(Vec<CardArray>),
}

fn read_planes<'py>(planes: &Bound<'py, PyAny>) -> PyResult<Planes<'py>> {
    let mut on_host = Vec::new();
    let mut on_card = Vec::new();
    for plane in planes.try_iter()? {
        let plane = plane?;
        match plane.cast::<PyArrayDyn<u8>>() {
            Ok(array) => on_host.push(HostArray::new(array)?),
            Err(_) => on_card.push(plane.extract()?),
        }
    }
    match (on_host.is_empty(), on_card.is_empty()) {
        (false, true) => Ok(Planes::Host(on_host)),
        (true, false) => Ok(Planes::Card(on_card)),
        _ => Err(PyValueError::new_err(
            "the planes are not in one kind of memory",
        )),
    }
}

fn read_name<T: FromStr<Err = Error>>(name: &Bound<'_, PyAny>) -> PyResult<T> {
    let name: &str = name.extract()?;
    name.parse()
        .map_err(|error: Error| PyValueError::new_err(error.to_string()))
}

/// Refuses the name of a pixel format or of a colour space that the library does not know.
#[pyfunction]
pub fn check_format(order: &Bound<'_, PyAny>, color_space: &Bound<'_, PyAny>) -> PyResult<()> {
    read_name::<ChannelOrder>(order)?;
    read_name::<ColorSpace>(color_space)?;
    Ok(())
}

impl Pixels<'_> {
    /// The image in a form that needs no GIL.
    pub fn frame(&self) -> Frame<'_> {
        let format = Format {
            width: self.width,
            height: self.height,
            order: self.order,
            color_space: self.color_space,
            is_bottom_up: self.is_bottom_up,
        };
        let source = match &self.planes {
            Planes::Card(arrays) => Source::Card(arrays),
            Planes::Host(arrays) => self.host_source(arrays.iter().map(HostArray::lend).collect()),
        };
        Frame { source, format }
    }

    fn host_source<'a>(&self, planes: Vec<HostPlane<'a>>) -> Source<'a> {
        if self.may_have_alpha_first
            && let Ok(array) = planes[0].items.clone().into_dimensionality::<Ix3>()
        {
            return Source::Unnamed(array);
        }
        Source::Host(HostFrame::new(planes))
    }
}

/// The [`Pixels::frame`] of each image.
pub fn frames_of<'a>(images: &'a [Pixels<'_>]) -> Vec<Frame<'a>> {
    images.iter().map(Pixels::frame).collect()
}

/// An image that the library takes.
pub struct Frame<'a> {
    source: Source<'a>,
    format: Format,
}

enum Source<'a> {
    Host(HostFrame<'a>),
    Card(&'a [CardArray]),
    /// Four channels whose order the user has not named. The library tells which of them is alpha.
    Unnamed(ArrayView3<'a, u8>),
}

impl AsImage for Frame<'_> {
    fn as_image(&self) -> Result<ImageView<'_>, Error> {
        match &self.source {
            Source::Host(frame) => frame.view(self.format),
            Source::Card(arrays) => card::view_of(arrays, self.format),
            Source::Unnamed(array) => array.as_image(),
        }
    }

    fn size_hint(&self) -> Option<(usize, usize)> {
        Some((self.format.width, self.format.height))
    }
}
