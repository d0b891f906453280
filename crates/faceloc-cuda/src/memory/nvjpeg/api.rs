//! The functions of nvJPEG that are used.

use std::ffi::c_int;

use crate::library::{Object, bindings, open};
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
        Self { addresses: [address, 0, 0, 0], pitches: [3 * width, 0, 0, 0] }
    }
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

pub const INTERLEAVED_RGB: c_int = 5;

/// Calls a function of nvJPEG, and turns its status into a `Result`.
macro_rules! call {
    ($library:expr, $function:ident($($argument:expr),*)) => {
        match ($library.$function)($($argument),*) {
            0 => Ok(()),
            status => Err(crate::problem::Problem::new(format!("nvJPEG status {status} in {}", stringify!($function)))),
        }
    };
}
pub(super) use call;

pub fn load() -> Result<Nvjpeg> {
    let missing =
        |reason: String| Problem::new(reason).fix("install nvJPEG and put its folder on the library search path");
    let names = ["libnvjpeg.so.13", "libnvjpeg.so.12", "libnvjpeg.so.11", "nvjpeg64_13.dll", "nvjpeg64_12.dll"];
    let library = open(&names).ok_or_else(|| missing("nvJPEG is not installed".into()))?;
    Nvjpeg::bind(library).map_err(|symbol| missing(format!("nvJPEG has no {symbol}")))
}
