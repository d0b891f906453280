//! JPEG decoding straight into GPU memory, by nvJPEG.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

use faceloc_tensor::Size;

use crate::args::View;
use crate::canvas::Input;
use crate::device::{Context, Memory, Stream};
use crate::library::{Object, Owned, bindings, open};
use crate::problem::{Problem, Result};

/// `nvjpegImage_t`.
#[repr(C)]
struct Planes {
    addresses: [u64; 4],
    pitches: [usize; 4],
}

bindings!(Nvjpeg {
    nvjpegCreateSimple(*mut Object);
    nvjpegDestroy(Object);
    nvjpegGetImageInfo(Object, *const u8, usize, *mut c_int, *mut c_int, *mut [c_int; 4], *mut [c_int; 4]);
    nvjpegDecoderCreate(Object, c_int, *mut Object);
    nvjpegDecoderDestroy(Object);
    nvjpegDecoderStateCreate(Object, Object, *mut Object);
    nvjpegJpegStateDestroy(Object);
    nvjpegBufferPinnedCreate(Object, Object, *mut Object);
    nvjpegBufferPinnedDestroy(Object);
    nvjpegBufferDeviceCreate(Object, Object, *mut Object);
    nvjpegBufferDeviceDestroy(Object);
    nvjpegStateAttachPinnedBuffer(Object, Object);
    nvjpegStateAttachDeviceBuffer(Object, Object);
    nvjpegJpegStreamCreate(Object, *mut Object);
    nvjpegJpegStreamDestroy(Object);
    nvjpegDecodeParamsCreate(Object, *mut Object);
    nvjpegDecodeParamsDestroy(Object);
    nvjpegDecodeParamsSetOutputFormat(Object, c_int);
    nvjpegJpegStreamParse(Object, *const u8, usize, c_int, c_int, Object);
    nvjpegDecodeJpegHost(Object, Object, Object, Object, Object);
    nvjpegDecodeJpegTransferToDevice(Object, Object, Object, Object, Object);
    nvjpegDecodeJpegDevice(Object, Object, Object, *mut Planes, Object);
});

const INTERLEAVED_RGB: c_int = 5;
/// Huffman decoding on the GPU too. Any card has it, and it takes baseline files. The default, on the CPU, is no faster
/// than our own decoder, and the H100's JPEG engines reach 60% of its rate.
const GPU_HYBRID: c_int = 2;

/// Calls a function of nvJPEG, and turns its status into a `Result`.
macro_rules! call {
    ($library:expr, $function:ident($($argument:expr),*)) => {
        match ($library.$function)($($argument),*) {
            0 => Ok(()),
            status => Err(Problem::new(format!("nvJPEG status {status} in {}", stringify!($function)))),
        }
    };
}

/// Decodes on any number of threads at once.
pub struct JpegDecoder {
    context: Arc<Context>,
    idle: Mutex<Vec<Worker>>,
    /// Empty only while this is dropped.
    handle: Option<Owned>,
    library: Nvjpeg,
}

/// What one decoding needs, kept for the next. The state is destroyed before what it refers to.
struct Worker {
    state: Owned,
    decoder: Owned,
    _buffers: [Owned; 2],
    parsed: Owned,
    parameters: Owned,
    stream: Stream,
    pixels: Memory,
}

/// An image in GPU memory.
pub struct Decoded<'a> {
    decoder: &'a JpegDecoder,
    worker: Option<Worker>,
    view: View,
}

impl JpegDecoder {
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        let missing =
            |reason: String| Problem::new(reason).fix("install nvJPEG and put its folder on the library search path");
        let names = ["libnvjpeg.so.13", "libnvjpeg.so.12", "libnvjpeg.so.11", "nvjpeg64_13.dll", "nvjpeg64_12.dll"];
        let library = open(&names).ok_or_else(|| missing("nvJPEG is not installed".into()))?;
        let library = Nvjpeg::bind(library).map_err(|symbol| missing(format!("nvJPEG has no {symbol}")))?;
        let _current = context.enter()?;
        // SAFETY: the object is made by the function that matches its destructor, and the library outlives it.
        let handle = unsafe { Owned::new(|new| call!(library, nvjpegCreateSimple(new)), library.nvjpegDestroy) }?;
        Ok(Self { context: context.clone(), library, handle: Some(handle), idle: Mutex::default() })
    }

    fn handle(&self) -> Object {
        self.handle.as_ref().map_or(null_mut(), Owned::get)
    }

    /// Decodes a baseline gray or colour JPEG whose header says `size`, to be seen with EXIF `orientation`.
    pub fn decode(&self, jpeg: &[u8], size: Size, orientation: u8) -> Result<Decoded<'_>> {
        let (current, library, handle) = (self.context.enter()?, &self.library, self.handle());
        let (bytes, len) = (jpeg.as_ptr(), jpeg.len());
        let (mut components, mut sampling, mut widths, mut heights) = (0, 0, [0; 4], [0; 4]);
        // SAFETY: the length is the slice's, and the other pointers are to locals of the sizes in nvjpeg.h.
        unsafe {
            call!(
                library,
                nvjpegGetImageInfo(handle, bytes, len, &mut components, &mut sampling, &mut widths, &mut heights)
            )
        }?;
        if components > 3
            || Size::new(widths[0] as usize, heights[0] as usize) != size
            || size.area() > i32::MAX as usize / 3
        {
            return Err(Problem::new("nvJPEG does not take this kind of file"));
        }
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let mut decoded = Decoded { decoder: self, worker: None, view: upright(size, orientation) };
        let worker = decoded.worker.insert(idle.map_or_else(|| self.worker(), Ok)?);
        if worker.pixels.len < 3 * size.area() {
            worker.pixels = Memory::new(&self.context, 3 * size.area())?;
        }
        let mut planes = Planes { addresses: [worker.pixels.handle, 0, 0, 0], pitches: [3 * size.width, 0, 0, 0] };
        let [state, decoder, parsed, parameters] =
            [&worker.state, &worker.decoder, &worker.parsed, &worker.parameters].map(Owned::get);
        let stream = worker.stream.handle.0.cast();
        // SAFETY: this thread alone has the worker, whose memory holds the size that nvJPEG itself read. The stream is
        // waited for below, whatever the status, so `jpeg` is not used after this function returns.
        let sent = unsafe {
            call!(library, nvjpegJpegStreamParse(handle, bytes, len, 0, 0, parsed))
                .and_then(|()| call!(library, nvjpegDecodeJpegHost(handle, decoder, state, parameters, parsed)))
                .and_then(|()| call!(library, nvjpegDecodeJpegTransferToDevice(handle, decoder, state, parsed, stream)))
                .and_then(|()| call!(library, nvjpegDecodeJpegDevice(handle, decoder, state, &mut planes, stream)))
        };
        worker.stream.wait(&current).and(sent).map(|()| decoded)
    }

    fn worker(&self) -> Result<Worker> {
        let (library, handle) = (&self.library, self.handle());
        macro_rules! owned {
            ($create:ident($($argument:expr),*), $destroy:ident) => {
                Owned::new(|new| call!(library, $create(handle, $($argument,)* new)), library.$destroy)?
            };
        }
        // SAFETY: each object is made by the function that matches its destructor, from others that are alive. Workers
        // are dropped before the handle and the library.
        unsafe {
            let decoder = owned!(nvjpegDecoderCreate(GPU_HYBRID), nvjpegDecoderDestroy);
            let pinned = owned!(nvjpegBufferPinnedCreate(null_mut()), nvjpegBufferPinnedDestroy);
            let device = owned!(nvjpegBufferDeviceCreate(null_mut()), nvjpegBufferDeviceDestroy);
            let state = owned!(nvjpegDecoderStateCreate(decoder.get()), nvjpegJpegStateDestroy);
            let parsed = owned!(nvjpegJpegStreamCreate(), nvjpegJpegStreamDestroy);
            let parameters = owned!(nvjpegDecodeParamsCreate(), nvjpegDecodeParamsDestroy);
            call!(library, nvjpegStateAttachPinnedBuffer(state.get(), pinned.get()))?;
            call!(library, nvjpegStateAttachDeviceBuffer(state.get(), device.get()))?;
            call!(library, nvjpegDecodeParamsSetOutputFormat(parameters.get(), INTERLEAVED_RGB))?;
            let (stream, pixels) = (Stream::new(&self.context)?, Memory::new(&self.context, 0)?);
            Ok(Worker { state, decoder, _buffers: [pinned, device], parsed, parameters, stream, pixels })
        }
    }
}

impl Drop for JpegDecoder {
    fn drop(&mut self) {
        let _current = self.context.enter();
        self.idle.get_mut().unwrap_or_else(PoisonError::into_inner).clear();
        self.handle = None;
    }
}

impl Decoded<'_> {
    /// The upright size.
    pub fn size(&self) -> Size {
        Size::new(self.view.width as usize, self.view.height as usize)
    }

    pub(crate) fn input(&self) -> Input<'_> {
        Input::Device(self.worker.as_ref().map_or(0, |worker| worker.pixels.handle), self.view)
    }
}

impl Drop for Decoded<'_> {
    fn drop(&mut self) {
        self.decoder.idle.lock().unwrap_or_else(PoisonError::into_inner).extend(self.worker.take());
    }
}

/// The stored pixels, walked so that they come out upright.
fn upright(size: Size, orientation: u8) -> View {
    let (mut across, mut down) = ((size.width as i32, 3), (size.height as i32, 3 * size.width as i32));
    let mut offset = 0;
    for (axis, reversed) in [(&mut across, [2, 3, 7, 8]), (&mut down, [3, 4, 6, 7])] {
        if reversed.contains(&orientation) {
            offset += (axis.0 - 1) as u64 * axis.1 as u64;
            axis.1 = -axis.1;
        }
    }
    let ((width, pixel_step), (height, row_step)) =
        if (5..=8).contains(&orientation) { (down, across) } else { (across, down) };
    View { offset, width, height, channels: 3, pixel_step, row_step, channel_step: 1 }
}
