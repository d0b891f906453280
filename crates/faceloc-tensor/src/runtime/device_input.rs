//! The ways in which a device with a memory of its own takes images, and keeps them there.

use std::sync::Arc;

use super::options::RunOptions;
use crate::cells::Cells;
use crate::error::BackendError;
use crate::image::{Cut, DeviceImage, Image};
use crate::plan::Plan;
use crate::size::Size;

/// Fills three bytes for each stored pixel of a JPEG, and tells whether it could.
pub type DecodeInto<'a> = dyn Fn(&mut [u8]) -> bool + 'a;

/// Runs a graph with no work on pixels by the host. Each method gives `None` for what it passes
/// over, and the caller then brings the pixels to the host and calls [`run`](super::Program::run).
///
/// Small calls that come at the same time may share their launches, and so their failures.
pub trait DeviceInput: Send + Sync {
    /// Runs images where they are. It passes over a batch in which one is on another device.
    fn run_in_place(
        &self,
        jobs: &[DeviceJob<'_>],
        options: RunOptions<'_>,
    ) -> Result<Option<Vec<Searched>>, BackendError>;

    /// The ways to take a JPEG that has not been decoded, if the device gains from that.
    fn jpeg_input(&self) -> Option<&dyn JpegInput> {
        None
    }
}

/// Runs a graph on a file. As in [`DeviceInput`], each method gives `None` for what it passes over.
pub trait JpegInput: Send + Sync {
    /// Decodes the file on the device, to the very pixels of libjpeg-turbo, and runs it.
    fn run_coded(
        &self,
        jpeg: Jpeg<'_>,
        treatment: Treatment<'_>,
        options: RunOptions<'_>,
    ) -> Result<Option<Searched>, BackendError>;

    /// Decodes the file into memory that the device reads without another copy, and runs it.
    ///
    /// The decoder is the library that the device was opened with, or else `decode`.
    fn run_decoded_by(
        &self,
        jpeg: Jpeg<'_>,
        decode: &DecodeInto<'_>,
        treatment: Treatment<'_>,
        options: RunOptions<'_>,
    ) -> Result<Option<Searched>, BackendError>;
}

/// What a device does with an upright image.
#[derive(Clone, Copy, Debug)]
pub struct Treatment<'a> {
    /// The chip or the canvas that is run in place of the image, if any.
    pub cut: Option<&'a Cut>,
    /// The plan for what is run.
    pub plan: &'a Plan,
    /// Whether the image should stay on the device, if it is not there already.
    pub keeps_image: bool,
}

impl<'a> Treatment<'a> {
    /// The image itself is run, and is not kept.
    pub fn plain(plan: &'a Plan) -> Self {
        Self {
            cut: None,
            plan,
            keeps_image: false,
        }
    }
}

/// An image wherever it is, and what is done with it.
#[derive(Clone, Copy, Debug)]
pub struct DeviceJob<'a> {
    /// The image, which is not a window of another.
    pub image: Image<'a>,
    /// What is done with it.
    pub treatment: Treatment<'a>,
}

/// What a device gives for an image.
#[derive(Clone, Debug, Default)]
pub struct Searched {
    /// The cells that score above the threshold, in any order.
    pub cells: Cells,
    /// The image, if it was to be kept and the device had room for it. It is lost when the device
    /// is closed.
    pub kept: Option<Arc<dyn DeviceImage>>,
}

/// A JPEG file whose header has been read.
#[derive(Clone, Copy, Debug)]
pub struct Jpeg<'a> {
    /// The whole file.
    pub bytes: &'a [u8],
    /// The size of the image as it is stored, before it is turned upright.
    pub size: Size,
    /// The EXIF orientation, from 1 to 8.
    pub orientation: u8,
}
