//! A decoder that many threads can share, and the images that it gives.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use faceloc_tensor::Size;

use super::api::{MOST_COMPONENTS, Nvjpeg};
use super::worker::Worker;
use crate::driver::{Context, Handle};
use crate::memory::decoded::{BYTES_PER_PIXEL, DecodedImage, Storage};
use crate::problem::{Problem, Result};

/// The bytes of a larger image would overflow a C `int`.
const MOST_PIXELS: usize = i32::MAX as usize / BYTES_PER_PIXEL;

/// Decodes JPEGs with nvJPEG, on any number of threads at once.
pub struct JpegDecoder {
    context: Arc<Context>,
    nvjpeg: &'static Nvjpeg,
    handle: Handle<c_void>,
    idle_workers: Mutex<Vec<Worker>>,
}

impl JpegDecoder {
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        let nvjpeg = Nvjpeg::get()?;
        let _current = context.enter()?;
        let mut handle = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { nvjpeg.nvjpegCreateSimple(&mut handle) }?;
        Ok(Self {
            context: context.clone(),
            nvjpeg,
            handle: Handle(handle),
            idle_workers: Mutex::default(),
        })
    }

    /// Decodes a baseline gray or colour JPEG whose header says `size`.
    pub fn decode(&self, jpeg: &[u8], size: Size) -> Result<CardImage<'_>> {
        let current = self.context.enter()?;
        self.check_header(jpeg, size)?;
        // The image takes the worker at once, and so gives it back even if the decoding fails.
        let mut image = CardImage {
            decoder: self,
            worker: None,
            size,
        };
        let worker = image.worker.insert(self.take_worker()?);
        worker.make_room(&self.context, size)?;
        // SAFETY: the worker was made with this handle, and has room for the size that nvJPEG read.
        unsafe { worker.decode(&current, self.handle.0, jpeg, size) }?;
        Ok(image)
    }

    /// Fails unless nvJPEG too reads this size, and can decode the file to RGB.
    fn check_header(&self, jpeg: &[u8], size: Size) -> Result<()> {
        let mut components = 0;
        let mut sampling = 0;
        let mut widths = [0; MOST_COMPONENTS];
        let mut heights = [0; MOST_COMPONENTS];
        // SAFETY: the length is the slice's, and the other pointers are to large enough locals.
        unsafe {
            self.nvjpeg.nvjpegGetImageInfo(
                self.handle.0,
                jpeg.as_ptr(),
                jpeg.len(),
                &mut components,
                &mut sampling,
                &mut widths,
                &mut heights,
            )
        }?;
        let is_cmyk = components > 3;
        let read_size = Size::new(widths[0] as usize, heights[0] as usize);
        if is_cmyk || read_size != size || size.area() > MOST_PIXELS {
            return Err(Problem::new("nvJPEG does not take this kind of file"));
        }
        Ok(())
    }

    fn take_worker(&self) -> Result<Worker> {
        if let Some(worker) = self.idle_workers().pop() {
            return Ok(worker);
        }
        // SAFETY: every worker comes back to this decoder, which drops them before the handle.
        unsafe { Worker::new(&self.context, self.handle.0) }
    }

    fn idle_workers(&self) -> MutexGuard<'_, Vec<Worker>> {
        self.idle_workers
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for JpegDecoder {
    fn drop(&mut self) {
        let _current = self.context.enter();
        self.idle_workers().clear();
        // SAFETY: this value owns the handle, and no worker is left that uses it.
        unsafe { (self.nvjpeg.nvjpegDestroy)(self.handle.0) };
    }
}

/// A decoded image in the card's memory. Dropping it frees its worker for another file.
pub struct CardImage<'a> {
    decoder: &'a JpegDecoder,
    /// This is `None` only while the image is made or dropped.
    worker: Option<Worker>,
    size: Size,
}

impl CardImage<'_> {
    /// Lends the pixels to a search, which turns them by the EXIF `orientation`.
    pub fn decoded(&self, orientation: u8) -> DecodedImage<'_> {
        let worker = self.worker.as_ref().expect("only `drop` takes the worker");
        DecodedImage::new(
            Storage::Card(worker.pixels().clone()),
            self.size,
            orientation,
        )
    }
}

impl Drop for CardImage<'_> {
    fn drop(&mut self) {
        self.decoder.idle_workers().extend(self.worker.take());
    }
}
