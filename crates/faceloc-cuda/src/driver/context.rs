//! Owned handles to the driver's objects.

use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

use crate::driver::{self, *};
use crate::probe::Card;
use crate::problem::{Result, incomplete};

/// A handle that the driver lets any thread use.
#[derive(Clone, Copy)]
pub struct Shared<T>(pub T);

// SAFETY: the driver, cuDNN and nvJPEG tie none of their handles to a thread. Those that two threads must not use at
// once are kept behind `&mut`.
unsafe impl<T> Send for Shared<*mut T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Shared<*mut T> {}

/// A card's primary context. That one exists proves that all of the driver's functions are present.
pub struct Context {
    handle: Shared<sys::CUcontext>,
    device: sys::CUdevice,
    pub multiprocessors: usize,
    /// The most bytes of shared memory that a block can have.
    pub shared_memory: usize,
}

/// The context is current on this thread until this is dropped. The caller's own context then comes back.
pub struct Current(PhantomData<*const ()>);

impl Context {
    pub fn new(card: &Card) -> Result<Arc<Self>> {
        if let Some(symbol) = if driver::is_present() { driver::missing_symbol() } else { Some("cuInit") } {
            return Err(incomplete(None, symbol));
        }
        let (mut device, mut handle, mut multiprocessors, mut shared) = (0, null_mut(), 0, 0);
        // SAFETY: all symbols are present, and the pointers are to locals.
        unsafe {
            cuDeviceGet(&mut device, card.ordinal as i32)?;
            cuDeviceGetAttribute(&mut multiprocessors, Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device)?;
            cuDeviceGetAttribute(
                &mut shared,
                Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                device,
            )?;
            cuDevicePrimaryCtxRetain(&mut handle, device)?;
        }
        let (multiprocessors, shared_memory) = (multiprocessors.max(1) as usize, shared.max(48 << 10) as usize);
        Ok(Arc::new(Self { handle: Shared(handle), device, multiprocessors, shared_memory }))
    }

    pub fn enter(&self) -> Result<Current> {
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe { cuCtxPushCurrent_v2(self.handle.0) }.map(|()| Current(PhantomData))
    }

    /// Frees something. A failure means that the device is lost, and the thing with it.
    pub fn release(&self, free: impl FnOnce() -> Result<()>) {
        if let Err(problem) = self.enter().and_then(|_current| free()) {
            log::debug!("while freeing: {problem}");
        }
    }

    pub fn free_memory(&self, _: &Current) -> Result<usize> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the pointers are to locals.
        unsafe { cuMemGetInfo_v2(&mut free, &mut total) }.map(|()| free)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: `new` retained it, and everything made in it holds an `Arc` of `self`.
        let _ = unsafe { cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: `enter` pushed a context on this thread.
        let _ = unsafe { cuCtxPopCurrent_v2(&mut null_mut()) };
    }
}

/// Declares an owner of one handle, freed by `$free`.
macro_rules! owned {
    ($(#[$doc:meta])* $name:ident { handle: $handle:ty $(, $field:ident: $type:ty)* }, |$it:ident| $free:expr) => {
        $(#[$doc])*
        pub struct $name {
            context: Arc<Context>,
            pub handle: $handle,
            $(pub $field: $type,)*
        }

        impl Drop for $name {
            fn drop(&mut self) {
                let $it = self.handle;
                // SAFETY: the handle is this value's own, and the driver waits for work that still uses it.
                self.context.release(|| unsafe { $free });
            }
        }
    };
}

owned!(
    /// Memory on the card.
    Memory { handle: u64, len: usize },
    |address| cuMemFree_v2(address)
);
owned!(
    /// Host memory that the card can copy while the host goes on.
    Pinned { handle: Shared<*mut c_void>, len: usize },
    |address| cuMemFreeHost(address.0)
);
owned!(Stream { handle: Shared<sys::CUstream> }, |stream| cuStreamDestroy_v2(stream.0));
owned!(Event { handle: Shared<sys::CUevent> }, |event| cuEventDestroy_v2(event.0));
owned!(Module { handle: Shared<sys::CUmodule> }, |module| cuModuleUnload(module.0));

impl Memory {
    pub fn new(context: &Arc<Context>, len: usize) -> Result<Self> {
        let (_current, mut handle) = (context.enter()?, 0);
        // SAFETY: the pointer is to a local.
        unsafe { cuMemAlloc_v2(&mut handle, len.max(1)) }?;
        Ok(Self { context: context.clone(), handle, len })
    }

    /// A copy of `values` on the card.
    pub fn with<T: bytemuck::Pod>(context: &Arc<Context>, values: &[T]) -> Result<Self> {
        let (memory, stream) = (Self::new(context, size_of_val(values))?, Stream::new(context)?);
        let current = context.enter()?;
        // SAFETY: the lengths are equal, and the copy ends before `values` is given back.
        unsafe { cuMemcpyHtoDAsync_v2(memory.handle, values.as_ptr().cast(), memory.len, stream.handle.0) }?;
        stream.wait(&current).map(|()| memory)
    }
}

impl Pinned {
    pub fn new(context: &Arc<Context>, len: usize) -> Result<Self> {
        let (_current, mut address) = (context.enter()?, null_mut());
        // SAFETY: the pointer is to a local.
        unsafe { cuMemHostAlloc(&mut address, len.max(1), 0) }?;
        Ok(Self { context: context.clone(), handle: Shared(address), len })
    }

    /// # Safety
    /// No copy to or from this memory is under way.
    pub unsafe fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the driver mapped `len` bytes, on a page boundary, for this value alone.
        unsafe { std::slice::from_raw_parts_mut(self.handle.0.cast(), self.len) }
    }
}

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let (_current, mut stream) = (context.enter()?, null_mut());
        // SAFETY: the pointer is to a local.
        unsafe { cuStreamCreate(&mut stream, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32) }?;
        Ok(Self { context: context.clone(), handle: Shared(stream) })
    }

    pub fn wait(&self, _: &Current) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { cuStreamSynchronize(self.handle.0) }
    }

    /// An event that happens when the stream has done all that it holds now.
    pub fn mark(&self, _: &Current) -> Result<Event> {
        let mut event = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { cuEventCreate(&mut event, 0) }?;
        let event = Event { context: self.context.clone(), handle: Shared(event) };
        // SAFETY: both are alive, and of one context.
        unsafe { cuEventRecord(event.handle.0, self.handle.0) }.map(|()| event)
    }
}

impl Event {
    /// The time from `earlier` to this. Fails unless both have happened.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: both are alive, and the pointer is to a local.
        unsafe { cuEventElapsedTime(&mut milliseconds, earlier.handle.0, self.handle.0) }?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}

/// A kernel with its block's size. It is valid while its module lives.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub handle: Shared<sys::CUfunction>,
    pub threads: usize,
    pub shared_memory: usize,
}

impl Module {
    /// The driver compiles the PTX for the card that is there, and keeps the result by card and driver.
    pub fn new(context: &Arc<Context>, ptx: &CStr) -> Result<Self> {
        let (_current, mut module) = (context.enter()?, null_mut());
        // SAFETY: the text ends in a zero byte.
        unsafe { cuModuleLoadData(&mut module, ptx.as_ptr().cast()) }?;
        Ok(Self { context: context.clone(), handle: Shared(module) })
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub fn kernel(&self, name: &str, threads: usize, shared_memory: usize) -> Result<Kernel> {
        let (_current, mut function) = (self.context.enter()?, null_mut());
        let name = CString::new(name).unwrap_or_default();
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the module is alive, and the name ends in a zero byte.
        unsafe {
            cuModuleGetFunction(&mut function, self.handle.0, name.as_ptr())?;
            if shared_memory > 48 << 10 {
                cuFuncSetAttribute(function, limit, shared_memory as i32)?;
            }
        }
        Ok(Kernel { handle: Shared(function), threads, shared_memory })
    }
}
