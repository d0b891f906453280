//! The state that nvJPEG needs to decode one file at a time.

use std::ptr::null_mut;
use std::sync::Arc;

use faceloc_tensor::Size;

use super::api::{GPU_HYBRID, INTERLEAVED_RGB, Nvjpeg, Object, Owned, Planes};
use crate::driver::{Allocation, Context, Current, Stream};
use crate::memory::decoded::BYTES_PER_PIXEL;
use crate::problem::Result;

/// A decoder with its buffers and its stream, kept from one file to the next.
pub struct Worker {
    nvjpeg: &'static Nvjpeg,
    /// The state refers to the decoder and the buffers, so it comes first and is dropped first.
    state: Owned,
    decoder: Owned,
    _pinned_buffer: Owned,
    _device_buffer: Owned,
    parsed: Owned,
    parameters: Owned,
    stream: Stream,
    pixels: Arc<Allocation>,
}

impl Worker {
    /// # Safety
    /// `handle` is a library handle of nvJPEG's, and it outlives the worker.
    pub unsafe fn new(context: &Arc<Context>, handle: Object) -> Result<Self> {
        let nvjpeg = Nvjpeg::get()?;
        let default_allocator = null_mut();
        // SAFETY: each object is paired with its own destructor, and is made from living objects.
        unsafe {
            // This backend leaves a core a third of the CPU decoder's work, and the default one is
            // no faster than the CPU decoder. An H100's JPEG engines give the same pixels, but take
            // as long to start as they then save on thousands of files.
            let decoder = Owned::new(nvjpeg.nvjpegDecoderDestroy, |new| {
                nvjpeg.nvjpegDecoderCreate(handle, GPU_HYBRID, new)
            })?;
            let pinned_buffer = Owned::new(nvjpeg.nvjpegBufferPinnedDestroy, |new| {
                nvjpeg.nvjpegBufferPinnedCreate(handle, default_allocator, new)
            })?;
            let device_buffer = Owned::new(nvjpeg.nvjpegBufferDeviceDestroy, |new| {
                nvjpeg.nvjpegBufferDeviceCreate(handle, default_allocator, new)
            })?;
            let state = Owned::new(nvjpeg.nvjpegJpegStateDestroy, |new| {
                nvjpeg.nvjpegDecoderStateCreate(handle, decoder.raw(), new)
            })?;
            let parsed = Owned::new(nvjpeg.nvjpegJpegStreamDestroy, |new| {
                nvjpeg.nvjpegJpegStreamCreate(handle, new)
            })?;
            let parameters = Owned::new(nvjpeg.nvjpegDecodeParamsDestroy, |new| {
                nvjpeg.nvjpegDecodeParamsCreate(handle, new)
            })?;
            nvjpeg.nvjpegStateAttachPinnedBuffer(state.raw(), pinned_buffer.raw())?;
            nvjpeg.nvjpegStateAttachDeviceBuffer(state.raw(), device_buffer.raw())?;
            nvjpeg.nvjpegDecodeParamsSetOutputFormat(parameters.raw(), INTERLEAVED_RGB)?;
            let stream = Stream::new(context)?;
            let pixels = Arc::new(Allocation::new(context, 0)?);
            Ok(Self {
                nvjpeg,
                state,
                decoder,
                _pinned_buffer: pinned_buffer,
                _device_buffer: device_buffer,
                parsed,
                parameters,
                stream,
                pixels,
            })
        }
    }

    /// The memory that the last file was decoded into.
    pub fn pixels(&self) -> &Arc<Allocation> {
        &self.pixels
    }

    /// Replaces the memory for the pixels if it is too small, or if a search still reads it.
    pub fn make_room(&mut self, context: &Arc<Context>, size: Size) -> Result<()> {
        let bytes = BYTES_PER_PIXEL * size.area();
        let is_shared = Arc::get_mut(&mut self.pixels).is_none();
        if is_shared || self.pixels.len() < bytes {
            self.pixels = Arc::new(Allocation::new(context, bytes)?);
        }
        Ok(())
    }

    /// Decodes a file, and waits until its pixels are there.
    ///
    /// # Safety
    /// `handle` is the one that this worker was made with. nvJPEG itself has read `size` from the
    /// file, and [`Self::make_room`] has succeeded for that size.
    pub unsafe fn decode(
        &mut self,
        current: &Current<'_>,
        handle: Object,
        jpeg: &[u8],
        size: Size,
    ) -> Result<()> {
        // SAFETY: the caller keeps the other promises, and the stream is waited for even after a
        // failure.
        let queued = unsafe { self.queue_decoding(handle, jpeg, size) };
        self.stream.wait(current)?;
        queued
    }

    /// # Safety
    /// The promises of [`Self::decode`] hold, and `jpeg` lives until the stream is waited for.
    unsafe fn queue_decoding(&mut self, handle: Object, jpeg: &[u8], size: Size) -> Result<()> {
        let nvjpeg = self.nvjpeg;
        let decoder = self.decoder.raw();
        let state = self.state.raw();
        let parsed = self.parsed.raw();
        let stream = self.stream.raw();
        let mut planes = Planes::interleaved(self.pixels.address(), BYTES_PER_PIXEL * size.width);
        // SAFETY: no other thread has these objects, and the memory has room for the whole image.
        unsafe {
            nvjpeg.nvjpegJpegStreamParse(handle, jpeg.as_ptr(), jpeg.len(), 0, 0, parsed)?;
            nvjpeg.nvjpegDecodeJpegHost(handle, decoder, state, self.parameters.raw(), parsed)?;
            nvjpeg.nvjpegDecodeJpegTransferToDevice(handle, decoder, state, parsed, stream)?;
            nvjpeg.nvjpegDecodeJpegDevice(handle, decoder, state, &mut planes, stream)
        }
    }
}
