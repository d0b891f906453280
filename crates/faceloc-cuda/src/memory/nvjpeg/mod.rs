//! JPEG decoding straight into GPU memory, by nvJPEG.

mod api;

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

use api::{INTERLEAVED_RGB, Nvjpeg, Planes};
use faceloc_tensor::Size;

use super::decoded::{Decoded, Storage};
use crate::driver::library::{Object, Owned};
use crate::driver::{Allocation, Context, Stream};
use crate::problem::{Problem, Result};

/// The GPU helps with the Huffman codes of baseline files, which leaves a core a third of the CPU decoder's work. The
/// default backend is no faster than that.
/// An H100's JPEG engines give the same pixels, but take as long to start as they then save on thousands of files.
const GPU_HYBRID: c_int = 2;

/// Decodes on any number of threads at once.
pub struct JpegDecoder {
    context: Arc<Context>,
    idle: Mutex<Vec<Worker>>,
    /// Empty only while this is dropped.
    handle: Option<Owned>,
    library: &'static Nvjpeg,
}

/// What one decoding needs, kept for the next. The state is destroyed before what it refers to.
struct Worker {
    state: Owned,
    decoder: Owned,
    _buffers: [Owned; 2],
    parsed: Owned,
    parameters: Owned,
    stream: Stream,
    pixels: Arc<Allocation>,
}

/// An image in GPU memory.
pub struct CardImage<'a> {
    decoder: &'a JpegDecoder,
    /// Empty only while this is made or dropped.
    worker: Option<Worker>,
    size: Size,
}

impl JpegDecoder {
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        let library = api::library()?;
        let _current = context.enter()?;
        // SAFETY: the object is made by the function that matches its destructor.
        let handle =
            unsafe { Owned::new(|new| library.nvjpegCreateSimple(new), library.nvjpegDestroy) }?;
        Ok(Self {
            context: context.clone(),
            library,
            handle: Some(handle),
            idle: Mutex::default(),
        })
    }

    fn handle(&self) -> Object {
        self.handle.as_ref().map_or(null_mut(), Owned::get)
    }

    /// Decodes a baseline gray or colour JPEG whose header says `size`.
    pub fn decode(&self, jpeg: &[u8], size: Size) -> Result<CardImage<'_>> {
        let current = self.context.enter()?;
        let library = self.library;
        let handle = self.handle();
        let bytes = jpeg.as_ptr();
        let len = jpeg.len();
        let mut components = 0;
        let mut sampling = 0;
        let mut widths = [0; 4];
        let mut heights = [0; 4];
        // SAFETY: the length is the slice's, and the other pointers are to locals of the sizes in nvjpeg.h.
        unsafe {
            library.nvjpegGetImageInfo(
                handle,
                bytes,
                len,
                &mut components,
                &mut sampling,
                &mut widths,
                &mut heights,
            )
        }?;
        if components > 3
            || Size::new(widths[0] as usize, heights[0] as usize) != size
            || size.area() > i32::MAX as usize / 3
        {
            return Err(Problem::new("nvJPEG does not take this kind of file"));
        }
        let idle = self
            .idle
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop();
        let mut decoded = CardImage {
            decoder: self,
            worker: None,
            size,
        };
        let worker = decoded
            .worker
            .insert(idle.map_or_else(|| self.worker(), Ok)?);
        if worker.pixels.len() < 3 * size.area() || Arc::get_mut(&mut worker.pixels).is_none() {
            worker.pixels = Arc::new(Allocation::new(&self.context, 3 * size.area())?);
        }
        let mut planes = Planes::packed(worker.pixels.address(), size.width);
        let [state, decoder, parsed, parameters] = [
            &worker.state,
            &worker.decoder,
            &worker.parsed,
            &worker.parameters,
        ]
        .map(Owned::get);
        let stream = worker.stream.raw();
        // SAFETY: this thread alone has the worker, whose memory holds the size that nvJPEG itself read. The stream is
        // waited for below, whatever the status, so `jpeg` is not used after this function returns.
        let sent = unsafe {
            library
                .nvjpegJpegStreamParse(handle, bytes, len, 0, 0, parsed)
                .and_then(|()| {
                    library.nvjpegDecodeJpegHost(handle, decoder, state, parameters, parsed)
                })
                .and_then(|()| {
                    library.nvjpegDecodeJpegTransferToDevice(handle, decoder, state, parsed, stream)
                })
                .and_then(|()| {
                    library.nvjpegDecodeJpegDevice(handle, decoder, state, &mut planes, stream)
                })
        };
        worker.stream.wait(&current).and(sent).map(|()| decoded)
    }

    fn worker(&self) -> Result<Worker> {
        let library = self.library;
        let handle = self.handle();
        macro_rules! owned {
            ($create:ident($($argument:expr),*), $destroy:ident) => {
                Owned::new(|new| library.$create(handle, $($argument,)* new), library.$destroy)?
            };
        }
        // SAFETY: each object is made by the function that matches its destructor, from others that are alive. Workers
        // are dropped before the handle.
        unsafe {
            let decoder = owned!(nvjpegDecoderCreate(GPU_HYBRID), nvjpegDecoderDestroy);
            let pinned = owned!(
                nvjpegBufferPinnedCreate(null_mut()),
                nvjpegBufferPinnedDestroy
            );
            let device = owned!(
                nvjpegBufferDeviceCreate(null_mut()),
                nvjpegBufferDeviceDestroy
            );
            let state = owned!(
                nvjpegDecoderStateCreate(decoder.get()),
                nvjpegJpegStateDestroy
            );
            let parsed = owned!(nvjpegJpegStreamCreate(), nvjpegJpegStreamDestroy);
            let parameters = owned!(nvjpegDecodeParamsCreate(), nvjpegDecodeParamsDestroy);
            library.nvjpegStateAttachPinnedBuffer(state.get(), pinned.get())?;
            library.nvjpegStateAttachDeviceBuffer(state.get(), device.get())?;
            library.nvjpegDecodeParamsSetOutputFormat(parameters.get(), INTERLEAVED_RGB)?;
            let stream = Stream::new(&self.context)?;
            let pixels = Arc::new(Allocation::new(&self.context, 0)?);
            Ok(Worker {
                state,
                decoder,
                _buffers: [pinned, device],
                parsed,
                parameters,
                stream,
                pixels,
            })
        }
    }
}

impl Drop for JpegDecoder {
    fn drop(&mut self) {
        let _current = self.context.enter();
        self.idle
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
            .clear();
        self.handle = None;
    }
}

impl CardImage<'_> {
    /// The pixels, to be seen with EXIF `orientation`.
    pub fn decoded(&self, orientation: u8) -> Decoded<'_> {
        let worker = self
            .worker
            .as_ref()
            .expect("it is there until this is dropped");
        Decoded::new(Storage::Card(worker.pixels.clone()), self.size, orientation)
    }
}

impl Drop for CardImage<'_> {
    fn drop(&mut self) {
        self.decoder
            .idle
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(self.worker.take());
    }
}
