//! The driver's library, and the functions of it that are used. None is newer than CUDA 10.1.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::sync::OnceLock;

use libloading::Library;

use super::library::{self, Object, bindings};
use super::status::{STUB, Status};
use crate::problem::{Problem, Result};

/// A driver installs `libcuda.so.1`. The bare name may be the CUDA toolkit's stub, so it comes last.
const NAMES: &[&str] = if cfg!(windows) {
    &["nvcuda.dll"]
} else {
    &["libcuda.so.1", "libcuda.so"]
};

// Attributes of a card.
pub const MULTIPROCESSOR_COUNT: c_int = 16;
pub const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
pub const COMPUTE_CAPABILITY_MINOR: c_int = 76;
pub const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: c_int = 97;

/// An attribute of a function.
pub const MAX_DYNAMIC_SHARED_SIZE_BYTES: c_int = 8;

/// A flag of a stream.
pub const NON_BLOCKING: c_uint = 1;

bindings! {
    /// What even a driver too old to use has. With it the cards can be named, and the advice can be exact.
    Inquiry, Status::new => Status {
        cuDriverGetVersion(version: *mut c_int);
        cuInit(flags: c_uint);
        cuDeviceGetCount(count: *mut c_int);
        cuDeviceGet(device: *mut c_int, ordinal: c_int);
        cuDeviceGetName(name: *mut c_char, len: c_int, device: c_int);
        cuDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: c_int);
        cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int);
    }
}

bindings! {
    /// What it takes to use a card.
    Api, Status::new => Status {
        cuDevicePrimaryCtxRetain(context: *mut Object, device: c_int);
        cuDevicePrimaryCtxRelease_v2 or cuDevicePrimaryCtxRelease(device: c_int);
        cuCtxPushCurrent_v2(context: Object);
        cuCtxPopCurrent_v2(context: *mut Object);
        cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
        cuMemAlloc_v2(address: *mut u64, bytes: usize);
        cuMemFree_v2(address: u64);
        cuMemHostAlloc(address: *mut *mut c_void, bytes: usize, flags: c_uint);
        cuMemFreeHost(address: *mut c_void);
        cuMemcpyHtoDAsync_v2(to: u64, from: *const c_void, bytes: usize, stream: Object);
        cuMemcpyDtoHAsync_v2(to: *mut c_void, from: u64, bytes: usize, stream: Object);
        cuMemsetD8Async(to: u64, value: u8, bytes: usize, stream: Object);
        cuStreamCreate(stream: *mut Object, flags: c_uint);
        cuStreamSynchronize(stream: Object);
        cuStreamDestroy_v2(stream: Object);
        cuEventCreate(event: *mut Object, flags: c_uint);
        cuEventRecord(event: Object, stream: Object);
        cuEventElapsedTime(milliseconds: *mut f32, start: Object, end: Object);
        cuEventDestroy_v2(event: Object);
        cuModuleLoadData(module: *mut Object, image: *const c_void);
        cuModuleUnload(module: Object);
        cuModuleGetFunction(function: *mut Object, module: Object, name: *const c_char);
        cuFuncSetAttribute(function: Object, attribute: c_int, value: c_int);
        cuLaunchKernel(
            function: Object, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
            block_z: c_uint, shared: c_uint, stream: Object, parameters: *mut *mut c_void, extra: *mut *mut c_void
        );
    }
}

fn driver() -> Option<&'static Library> {
    static DRIVER: OnceLock<Option<&'static Library>> = OnceLock::new();
    *DRIVER.get_or_init(|| library::open(NAMES))
}

/// Whether there is a driver library at all.
pub fn is_present() -> bool {
    driver().is_some()
}

/// The file that was loaded, where the system tells.
pub fn file() -> Option<String> {
    library::loaded_file("libcuda.so").map(|file| file.to_string_lossy().into_owned())
}

fn installed() -> Result<&'static Library> {
    driver().ok_or_else(|| Problem::new("no NVIDIA driver is installed"))
}

fn incomplete(symbol: &str) -> Problem {
    let library = file().unwrap_or("the CUDA driver library".into());
    Problem::new(format!(
        "{library} has no {symbol}, so it is a stub or damaged"
    ))
    .fix(STUB)
}

impl Inquiry {
    pub fn load() -> Result<Self> {
        // SAFETY: the signatures are those of cuda.h.
        unsafe { Self::bind(installed()?) }.map_err(incomplete)
    }

    pub fn device(&self, ordinal: usize) -> Result<c_int> {
        let mut device = 0;
        // SAFETY: the pointer is to a local.
        unsafe { self.cuDeviceGet(&mut device, ordinal as c_int) }?;
        Ok(device)
    }

    pub fn attribute(&self, device: c_int, attribute: c_int) -> Result<u32> {
        let mut value = 0;
        // SAFETY: the pointer is to a local.
        unsafe { self.cuDeviceGetAttribute(&mut value, attribute, device) }?;
        Ok(value.max(0) as u32)
    }
}

impl Api {
    pub fn load() -> Result<Self> {
        // SAFETY: the signatures are those of cuda.h.
        unsafe { Self::bind(installed()?) }.map_err(incomplete)
    }
}
