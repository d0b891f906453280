//! The driver functions that are used. cudarc panics on a missing library or symbol, so each function is named once
//! here, and that one list gives both the checked wrapper and the probe for its symbol.

use std::ffi::{c_char, c_int, c_uint, c_void};

use cudarc::driver::sys::{self, CUcontext, CUdevice, CUdeviceptr, CUevent, CUfunction, CUmodule, CUstream};

use crate::problem::{Result, driver_error};

macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        const SYMBOLS: &[&str] = &[$(stringify!($name)),*];
        $(
            /// # Safety
            /// The function's symbol is present, and the arguments are as the CUDA driver API requires.
            #[allow(non_snake_case, clippy::too_many_arguments)]
            pub unsafe fn $name($($argument: $type),*) -> Result<()> {
                // SAFETY: the caller's promise.
                match unsafe { sys::$name($($argument),*) } as u32 {
                    0 => Ok(()),
                    code => Err(driver_error(stringify!($name).trim_end_matches("_v2"), code)),
                }
            }
        )*
    };
}

functions! {
    cuDriverGetVersion(version: *mut c_int);
    cuInit(flags: c_uint);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
    cuDeviceGetName(name: *mut c_char, len: c_int, device: CUdevice);
    cuDeviceGetAttribute(value: *mut c_int, attribute: sys::CUdevice_attribute, device: CUdevice);
    cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice);
    cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    cuDevicePrimaryCtxRelease_v2(device: CUdevice);
    cuCtxPushCurrent_v2(context: CUcontext);
    cuCtxPopCurrent_v2(context: *mut CUcontext);
    cuMemGetInfo_v2(free: *mut usize, total: *mut usize);
    cuMemAlloc_v2(address: *mut CUdeviceptr, bytes: usize);
    cuMemFree_v2(address: CUdeviceptr);
    cuMemHostAlloc(address: *mut *mut c_void, bytes: usize, flags: c_uint);
    cuMemFreeHost(address: *mut c_void);
    cuMemcpyHtoDAsync_v2(to: CUdeviceptr, from: *const c_void, bytes: usize, stream: CUstream);
    cuMemcpyDtoHAsync_v2(to: *mut c_void, from: CUdeviceptr, bytes: usize, stream: CUstream);
    cuMemsetD8Async(to: CUdeviceptr, value: u8, bytes: usize, stream: CUstream);
    cuStreamCreate(stream: *mut CUstream, flags: c_uint);
    cuStreamSynchronize(stream: CUstream);
    cuStreamDestroy_v2(stream: CUstream);
    cuEventCreate(event: *mut CUevent, flags: c_uint);
    cuEventRecord(event: CUevent, stream: CUstream);
    cuEventElapsedTime(milliseconds: *mut f32, start: CUevent, end: CUevent);
    cuEventDestroy_v2(event: CUevent);
    cuModuleLoadData(module: *mut CUmodule, image: *const c_void);
    cuModuleUnload(module: CUmodule);
    cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    cuFuncSetAttribute(function: CUfunction, attribute: sys::CUfunction_attribute, value: c_int);
    cuLaunchKernel(
        function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
        block_z: c_uint, shared: c_uint, stream: CUstream, parameters: *mut *mut c_void, extra: *mut *mut c_void
    );
}

/// Whether there is a driver library at all.
pub fn is_present() -> bool {
    // SAFETY: loading the driver runs its initialisers, which is what it is installed for.
    unsafe { sys::is_culib_present() }
}

/// The first function that the library lacks, in the order above. The library must be present.
pub fn missing_symbol() -> Option<&'static str> {
    assert!(is_present());
    // SAFETY: the library loads, so `culib` does not panic; the symbols are looked up and not called.
    SYMBOLS.iter().copied().find(|&name| unsafe { sys::culib().get::<*const c_void>(name).is_err() })
}
