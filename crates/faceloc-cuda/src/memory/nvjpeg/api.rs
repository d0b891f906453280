//! The functions of nvJPEG that are used.

use std::ffi::c_int;
use std::sync::OnceLock;

use crate::driver::library::{Object, bindings, open};
use crate::problem::{Problem, Result};

/// `nvjpegImage_t`.
#[repr(C)]
pub struct Planes {
    addresses: [u64; 4],
    pitches: [usize; 4],
}

impl Planes {
    /// Packed rows of red, green and blue at an address on the card.
    pub fn packed(address: u64, width: usize) -> Self {
        Self {
            addresses: [address, 0, 0, 0],
            pitches: [3 * width, 0, 0, 0],
        }
    }
}

bindings! {
    Nvjpeg, failure => Problem {
        nvjpegCreateSimple(handle: *mut Object);
        nvjpegDestroy(handle: Object);
        nvjpegGetImageInfo(
            handle: Object, file: *const u8, len: usize, components: *mut c_int, sampling: *mut c_int,
            widths: *mut [c_int; 4], heights: *mut [c_int; 4]
        );
        nvjpegDecoderCreate(handle: Object, backend: c_int, decoder: *mut Object);
        nvjpegDecoderDestroy(decoder: Object);
        nvjpegDecoderStateCreate(handle: Object, decoder: Object, state: *mut Object);
        nvjpegJpegStateDestroy(state: Object);
        nvjpegBufferPinnedCreate(handle: Object, allocator: Object, buffer: *mut Object);
        nvjpegBufferPinnedDestroy(buffer: Object);
        nvjpegBufferDeviceCreate(handle: Object, allocator: Object, buffer: *mut Object);
        nvjpegBufferDeviceDestroy(buffer: Object);
        nvjpegStateAttachPinnedBuffer(state: Object, buffer: Object);
        nvjpegStateAttachDeviceBuffer(state: Object, buffer: Object);
        nvjpegJpegStreamCreate(handle: Object, parsed: *mut Object);
        nvjpegJpegStreamDestroy(parsed: Object);
        nvjpegDecodeParamsCreate(handle: Object, parameters: *mut Object);
        nvjpegDecodeParamsDestroy(parameters: Object);
        nvjpegDecodeParamsSetOutputFormat(parameters: Object, format: c_int);
        nvjpegJpegStreamParse(
            handle: Object, file: *const u8, len: usize, metadata: c_int, copy: c_int, parsed: Object
        );
        nvjpegDecodeJpegHost(handle: Object, decoder: Object, state: Object, parameters: Object, parsed: Object);
        nvjpegDecodeJpegTransferToDevice(
            handle: Object, decoder: Object, state: Object, parsed: Object, stream: Object
        );
        nvjpegDecodeJpegDevice(handle: Object, decoder: Object, state: Object, planes: *mut Planes, stream: Object);
    }
}

pub const INTERLEAVED_RGB: c_int = 5;

/// The newest first.
const VERSIONS: [u32; 3] = [13, 12, 11];

fn failure(function: &str, status: c_int) -> Problem {
    Problem::new(format!("nvJPEG status {status} in {function}"))
}

pub fn library() -> Result<&'static Nvjpeg> {
    static BOUND: OnceLock<Result<Nvjpeg>> = OnceLock::new();
    BOUND.get_or_init(load).as_ref().map_err(Clone::clone)
}

fn load() -> Result<Nvjpeg> {
    let missing = |reason: String| {
        Problem::new(reason).fix("install nvJPEG and put its folder on the library search path")
    };
    let names = VERSIONS.map(|version| {
        [
            format!("libnvjpeg.so.{version}"),
            format!("nvjpeg64_{version}.dll"),
        ]
    });
    let library =
        open(names.as_flattened()).ok_or_else(|| missing("nvJPEG is not installed".into()))?;
    // SAFETY: the signatures are those of nvjpeg.h in each of those versions.
    unsafe { Nvjpeg::bind(library) }.map_err(|symbol| missing(format!("nvJPEG has no {symbol}")))
}
