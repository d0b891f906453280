//! The functions of nvJPEG that we call. They are declared here because cudarc has no nvJPEG.

use std::ffi::{c_int, c_void};
use std::sync::LazyLock;

use cudarc::driver::sys::{CUdeviceptr, CUstream};
use libloading::Library;

use crate::driver::Handle;
use crate::driver::library::open;
use crate::problem::{Problem, Result};

/// The major versions that have these functions, with the newest first.
const VERSIONS: [u32; 3] = [13, 12, 11];

/// `NVJPEG_MAX_COMPONENT`: the length of the arrays that have an entry for each component.
pub const MOST_COMPONENTS: usize = 4;

/// `NVJPEG_OUTPUT_RGBI`: packed red, green and blue.
pub const INTERLEAVED_RGB: c_int = 5;

/// `NVJPEG_BACKEND_GPU_HYBRID`: the card helps with the Huffman codes of baseline files.
pub const GPU_HYBRID: c_int = 2;

/// Any of nvJPEG's opaque handles.
pub type Object = *mut c_void;

/// `nvjpegImage_t`: where on the card an image is to be written.
#[repr(C)]
pub struct Planes {
    addresses: [CUdeviceptr; MOST_COMPONENTS],
    row_bytes: [usize; MOST_COMPONENTS],
}

impl Planes {
    /// One plane that holds all the components.
    pub fn interleaved(address: CUdeviceptr, row_bytes: usize) -> Self {
        Self {
            addresses: [address, 0, 0, 0],
            row_bytes: [row_bytes, 0, 0, 0],
        }
    }
}

/// Declares [`Nvjpeg`], with a pointer to each function and a method that checks its status. A
/// destructor has no method, since it is only given to [`Owned`].
macro_rules! bindings {
    (
        functions: $($function:ident($($argument:ident: $type:ty),*);)*
        => destructors: $($destructor:ident),*
    ) => {
        /// The loaded library.
        #[expect(non_snake_case, reason = "the names are those of nvjpeg.h")]
        pub struct Nvjpeg {
            $($function: unsafe extern "C" fn($($type),*) -> c_int,)*
            $(pub $destructor: Destructor,)*
        }

        #[expect(non_snake_case, reason = "the names are those of nvjpeg.h")]
        #[allow(clippy::too_many_arguments, reason = "the arguments are those of nvjpeg.h")]
        impl Nvjpeg {
            /// # Safety
            /// The library is an nvJPEG of one of the [`VERSIONS`].
            unsafe fn bind(library: &'static Library) -> Result<Self> {
                // SAFETY: the signatures are those of nvjpeg.h in each of those versions.
                unsafe {
                    Ok(Self {
                        $($function: find(library, stringify!($function))?,)*
                        $($destructor: find(library, stringify!($destructor))?,)*
                    })
                }
            }

            $(
                /// # Safety
                /// The arguments are as nvjpeg.h requires.
                pub unsafe fn $function(&self, $($argument: $type),*) -> Result<()> {
                    // SAFETY: the caller answers for the arguments.
                    let status = unsafe { (self.$function)($($argument),*) };
                    check_status(stringify!($function), status)
                }
            )*
        }
    };
}

bindings! {
    functions:
    nvjpegCreateSimple(handle: *mut Object);
    nvjpegGetImageInfo(
        handle: Object, file: *const u8, len: usize, components: *mut c_int, sampling: *mut c_int,
        widths: *mut [c_int; MOST_COMPONENTS], heights: *mut [c_int; MOST_COMPONENTS]
    );
    nvjpegDecoderCreate(handle: Object, backend: c_int, decoder: *mut Object);
    nvjpegDecoderStateCreate(handle: Object, decoder: Object, state: *mut Object);
    nvjpegBufferPinnedCreate(handle: Object, allocator: Object, buffer: *mut Object);
    nvjpegBufferDeviceCreate(handle: Object, allocator: Object, buffer: *mut Object);
    nvjpegStateAttachPinnedBuffer(state: Object, buffer: Object);
    nvjpegStateAttachDeviceBuffer(state: Object, buffer: Object);
    nvjpegJpegStreamCreate(handle: Object, parsed: *mut Object);
    nvjpegDecodeParamsCreate(handle: Object, parameters: *mut Object);
    nvjpegDecodeParamsSetOutputFormat(parameters: Object, format: c_int);
    nvjpegJpegStreamParse(
        handle: Object, file: *const u8, len: usize, keep_metadata: c_int, copy_file: c_int,
        parsed: Object
    );
    nvjpegDecodeJpegHost(
        handle: Object, decoder: Object, state: Object, parameters: Object, parsed: Object
    );
    nvjpegDecodeJpegTransferToDevice(
        handle: Object, decoder: Object, state: Object, parsed: Object, stream: CUstream
    );
    nvjpegDecodeJpegDevice(
        handle: Object, decoder: Object, state: Object, planes: *mut Planes, stream: CUstream
    );

    => destructors:
    nvjpegDestroy,
    nvjpegDecoderDestroy,
    nvjpegJpegStateDestroy,
    nvjpegBufferPinnedDestroy,
    nvjpegBufferDeviceDestroy,
    nvjpegJpegStreamDestroy,
    nvjpegDecodeParamsDestroy
}

impl Nvjpeg {
    /// Loads the library, once.
    pub fn get() -> Result<&'static Self> {
        static LOADED: LazyLock<Result<Nvjpeg>> = LazyLock::new(Nvjpeg::load);
        LOADED.as_ref().map_err(Clone::clone)
    }

    fn load() -> Result<Self> {
        let mut names = Vec::new();
        for version in VERSIONS {
            names.push(format!("libnvjpeg.so.{version}"));
            names.push(format!("nvjpeg64_{version}.dll"));
        }
        let loaded = open(&names).ok_or_else(|| unusable("nvJPEG is not installed"))?;
        // SAFETY: the library was found by the name of one of the versions.
        unsafe { Self::bind(loaded.library) }
    }
}

/// # Safety
/// `F` is the type of the function with this name.
unsafe fn find<F: Copy>(library: &'static Library, name: &str) -> Result<F> {
    // SAFETY: the caller answers for the type, and the library stays loaded.
    match unsafe { library.get::<F>(name) } {
        Ok(function) => Ok(*function),
        Err(_) => Err(unusable(format!("nvJPEG has no {name}"))),
    }
}

fn unusable(reason: impl Into<String>) -> Problem {
    Problem::new(reason).fix("install nvJPEG and put its folder on the library search path")
}

fn check_status(function: &str, status: c_int) -> Result<()> {
    if status == 0 {
        return Ok(());
    }
    Err(Problem::new(format!(
        "nvJPEG status {status} in {function}"
    )))
}

type Destructor = unsafe extern "C" fn(Object) -> c_int;

/// An object of nvJPEG's that is destroyed when it is dropped.
pub struct Owned {
    handle: Handle<c_void>,
    destroy: Destructor,
}

impl Owned {
    /// Makes an object with `create`, which writes its handle to the place that it is given.
    ///
    /// # Safety
    /// `destroy` is the destructor for that kind of object.
    pub unsafe fn new(
        destroy: Destructor,
        create: impl FnOnce(*mut Object) -> Result<()>,
    ) -> Result<Self> {
        let mut object = std::ptr::null_mut();
        create(&mut object)?;
        Ok(Self {
            handle: Handle(object),
            destroy,
        })
    }

    pub fn raw(&self) -> Object {
        self.handle.0
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this value owns the object, `new` was promised that this is its destructor, and
        // the library is never unloaded.
        unsafe { (self.destroy)(self.raw()) };
    }
}
