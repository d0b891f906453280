//! A card's context, in which all memory, streams and modules are made.

use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use cudarc::driver::sys::CUctx_st;

use super::device::Device;
use super::functions::{self, ReleaseContext, call};
use super::handle::Handle;
use super::status::DriverError;
use crate::problem::Result;

/// The bytes of shared memory that a block can have on any card, without asking for more.
pub(super) const DEFAULT_SHARED_MEMORY: usize = 48 << 10;

/// A card's primary context, which is shared with any other user of CUDA in this process.
///
/// A context is only made once the driver is known to have every function that we call.
pub struct Context {
    pub(super) handle: Handle<CUctx_st>,
    /// The `N` of `cuda:N`.
    pub ordinal: usize,
    device: Device,
    release: ReleaseContext,
    /// The bytes of the card's memory that we hold through this value.
    pub(super) allocated: AtomicUsize,
    pub multiprocessors: usize,
    /// The most bytes of shared memory that a block can have.
    pub shared_memory: usize,
}

/// Keeps a context current on this thread. Dropping it restores the thread's earlier context.
pub struct Current<'a> {
    _context: PhantomData<&'a Context>,
    _not_send: PhantomData<*const ()>,
}

impl Context {
    pub fn new(ordinal: usize) -> Result<Arc<Self>> {
        let release = functions::require_for_cards()?;
        let device = Device::new(ordinal)?;
        let multiprocessors = device.multiprocessors()?;
        let on_request = device.shared_memory_on_request()?;
        let mut handle = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuDevicePrimaryCtxRetain(&mut handle, device.raw())) }?;
        Ok(Arc::new(Self {
            handle: Handle(handle),
            ordinal,
            device,
            release,
            allocated: AtomicUsize::new(0),
            multiprocessors,
            shared_memory: on_request.max(DEFAULT_SHARED_MEMORY),
        }))
    }

    /// Makes this the current context of the calling thread, as most of the driver's calls need.
    pub fn enter(&self) -> Result<Current<'_>> {
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe { call!(cuCtxPushCurrent_v2(self.handle.0)) }?;
        Ok(Current {
            _context: PhantomData,
            _not_send: PhantomData,
        })
    }

    /// Runs a call that frees an object of this context. A failure is only logged, since it means
    /// that the device is lost, and the object with it.
    pub(super) fn free(&self, free: impl FnOnce() -> std::result::Result<(), DriverError>) {
        if let Err(problem) = self.enter().and_then(|_current| Ok(free()?)) {
            log::debug!("while freeing: {problem}");
        }
    }

    /// The bytes that we could use on the card: those that are free, and those that we hold.
    pub fn available_memory(&self) -> Result<usize> {
        let _current = self.enter()?;
        let mut free = 0;
        let mut total = 0;
        // SAFETY: the pointers are to locals.
        unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) }?;
        Ok(free.saturating_add(self.allocated.load(Ordering::Relaxed)))
    }

    /// Whether both are on one card, so that each can use the other's memory.
    pub fn is_on_card_of(&self, other: &Self) -> bool {
        self.device == other.device
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: `new` retained the context, and everything made in it holds an `Arc` of `self`.
        unsafe { (self.release)(self.device.raw()) };
    }
}

impl Drop for Current<'_> {
    fn drop(&mut self) {
        let mut popped = null_mut();
        // SAFETY: `enter` pushed a context on this thread, and the pointer is to a local.
        let _ = unsafe { call!(cuCtxPopCurrent_v2(&mut popped)) };
    }
}
