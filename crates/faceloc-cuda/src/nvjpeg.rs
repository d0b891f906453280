//! JPEG decoding straight into GPU memory, by nvJPEG.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

use faceloc_tensor::Size;

use crate::args::View;
use crate::canvas::Input;
use crate::device::{Context, Memory, Shared, Stream};
use crate::library::{bindings, open};
use crate::problem::{Problem, Result};

type Object = *mut c_void;

/// `nvjpegImage_t`.
#[repr(C)]
struct Planes {
    addresses: [u64; 4],
    pitches: [usize; 4],
}

bindings!(Nvjpeg {
    nvjpegCreateSimple(*mut Object);
    nvjpegDestroy(Object);
    nvjpegJpegStateCreate(Object, *mut Object);
    nvjpegJpegStateDestroy(Object);
    nvjpegGetImageInfo(Object, *const u8, usize, *mut c_int, *mut c_int, *mut [c_int; 4], *mut [c_int; 4]);
    nvjpegDecode(Object, Object, *const u8, usize, c_int, *mut Planes, Object);
});

const INTERLEAVED_RGB: c_int = 5;

fn check(function: &str, status: c_int) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(Problem::new(format!("nvJPEG status {status} in {function}"))) }
}

/// Decodes on any number of threads at once.
pub struct JpegDecoder {
    context: Arc<Context>,
    library: Nvjpeg,
    handle: Shared<Object>,
    idle: Mutex<Vec<Worker>>,
}

/// What one decoding needs, kept for the next.
struct Worker {
    state: Shared<Object>,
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
        let (_current, mut handle) = (context.enter()?, null_mut());
        // SAFETY: the pointer is to a local.
        check("nvjpegCreateSimple", unsafe { (library.nvjpegCreateSimple)(&mut handle) })?;
        Ok(Self { context: context.clone(), library, handle: Shared(handle), idle: Mutex::default() })
    }

    /// Decodes a gray or colour JPEG whose header says `size`, to be seen with EXIF `orientation`.
    pub fn decode(&self, jpeg: &[u8], size: Size, orientation: u8) -> Result<Decoded<'_>> {
        let (current, library, handle) = (self.context.enter()?, &self.library, self.handle.0);
        let (mut components, mut sampling, mut widths, mut heights) = (0, 0, [0; 4], [0; 4]);
        // SAFETY: the length is the slice's, and the other pointers are to locals of the sizes in nvjpeg.h.
        check("nvjpegGetImageInfo", unsafe {
            (library.nvjpegGetImageInfo)(
                handle,
                jpeg.as_ptr(),
                jpeg.len(),
                &mut components,
                &mut sampling,
                &mut widths,
                &mut heights,
            )
        })?;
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
        let (state, stream) = (worker.state.0, worker.stream.handle.0.cast());
        // SAFETY: this thread alone has the worker, whose memory holds the size that nvJPEG itself read. The stream is
        // waited for below, whatever the status, so `jpeg` is not used after this function returns.
        let status = unsafe {
            (library.nvjpegDecode)(handle, state, jpeg.as_ptr(), jpeg.len(), INTERLEAVED_RGB, &mut planes, stream)
        };
        worker.stream.wait(&current)?;
        check("nvjpegDecode", status).map(|()| decoded)
    }

    fn worker(&self) -> Result<Worker> {
        let (stream, pixels, mut state) = (Stream::new(&self.context)?, Memory::new(&self.context, 0)?, null_mut());
        // SAFETY: the handle is alive, and the pointer is to a local.
        check("nvjpegJpegStateCreate", unsafe { (self.library.nvjpegJpegStateCreate)(self.handle.0, &mut state) })?;
        Ok(Worker { state: Shared(state), stream, pixels })
    }
}

impl Drop for JpegDecoder {
    fn drop(&mut self) {
        let idle = std::mem::take(self.idle.get_mut().unwrap_or_else(PoisonError::into_inner));
        // SAFETY: every `Decoded` borrowed `self`, so all workers are back, and none is in use.
        self.context.release(|| unsafe {
            idle.iter().try_for_each(|worker| {
                check("nvjpegJpegStateDestroy", (self.library.nvjpegJpegStateDestroy)(worker.state.0))
            })?;
            check("nvjpegDestroy", (self.library.nvjpegDestroy)(self.handle.0))
        });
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
