//! A card's context, and the two kinds of memory that it allocates.

use std::ffi::c_int;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::api::{self, Api, Inquiry};
use super::library::Handle;
use super::probe::Card;
use super::status::Status;
use crate::problem::Result;

/// The shared memory that a block can have on any card, without asking.
pub(super) const PLAIN_SHARED_MEMORY: usize = 48 << 10;

/// A card's primary context.
pub struct Context {
    pub(super) api: Api,
    handle: Handle,
    device: c_int,
    /// The bytes of all its [`Allocation`]s.
    allocated: AtomicUsize,
    pub multiprocessors: usize,
    /// The most bytes of shared memory that a block can have.
    pub shared_memory: usize,
}

/// The context is current on this thread until this is dropped. The caller's own context then comes back.
pub struct Current<'a> {
    api: &'a Api,
    _this_thread: std::marker::PhantomData<*const ()>,
}

impl Context {
    pub fn new(card: &Card) -> Result<Arc<Self>> {
        let inquiry = Inquiry::load()?;
        let api = Api::load()?;
        let device = inquiry.device(card.ordinal)?;
        let multiprocessors = inquiry.attribute(device, api::MULTIPROCESSOR_COUNT)?.max(1) as usize;
        let on_request =
            inquiry.attribute(device, api::MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize;
        let mut handle = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { api.cuDevicePrimaryCtxRetain(&mut handle, device) }?;
        Ok(Arc::new(Self {
            api,
            handle: Handle(handle),
            device,
            allocated: AtomicUsize::new(0),
            multiprocessors,
            shared_memory: on_request.max(PLAIN_SHARED_MEMORY),
        }))
    }

    pub fn enter(&self) -> Result<Current<'_>> {
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe { self.api.cuCtxPushCurrent_v2(self.handle.0) }?;
        Ok(Current {
            api: &self.api,
            _this_thread: std::marker::PhantomData,
        })
    }

    /// Frees something. A failure means that the device is lost, and the thing with it.
    pub(super) fn release(&self, free: impl FnOnce(&Api) -> std::result::Result<(), Status>) {
        if let Err(problem) = self.enter().and_then(|_current| Ok(free(&self.api)?)) {
            log::debug!("while freeing: {problem}");
        }
    }

    /// The bytes that are free, and those that would be if this context's allocations were freed.
    pub fn available_memory(&self) -> Result<usize> {
        let _current = self.enter()?;
        let mut free = 0;
        let mut total = 0;
        // SAFETY: the pointers are to locals.
        unsafe { self.api.cuMemGetInfo_v2(&mut free, &mut total) }?;
        Ok(free.saturating_add(self.allocated.load(Ordering::Relaxed)))
    }

    /// Whether memory of the one can be used in the other.
    pub fn is_on_card_of(&self, other: &Self) -> bool {
        self.device == other.device
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: `new` retained it, and everything made in it holds an `Arc` of `self`.
        let _ = unsafe { self.api.cuDevicePrimaryCtxRelease_v2(self.device) };
    }
}

impl Drop for Current<'_> {
    fn drop(&mut self) {
        // SAFETY: `enter` pushed a context on this thread.
        let _ = unsafe { self.api.cuCtxPopCurrent_v2(&mut null_mut()) };
    }
}

/// Memory on the card.
pub struct Allocation {
    context: Arc<Context>,
    address: u64,
    len: usize,
}

impl Allocation {
    pub fn new(context: &Arc<Context>, len: usize) -> Result<Self> {
        let _current = context.enter()?;
        let mut address = 0;
        // SAFETY: the pointer is to a local.
        unsafe { context.api.cuMemAlloc_v2(&mut address, len.max(1)) }?;
        context.allocated.fetch_add(len, Ordering::Relaxed);
        Ok(Self {
            context: context.clone(),
            address,
            len,
        })
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn len(&self) -> usize {
        self.len
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: the memory is this value's own, and the driver waits for work that still uses it.
        self.context
            .release(|api| unsafe { api.cuMemFree_v2(self.address) });
        self.context
            .allocated
            .fetch_sub(self.len, Ordering::Relaxed);
    }
}

/// Host memory that the card can copy while the host goes on.
pub struct PinnedAllocation {
    context: Arc<Context>,
    start: Handle,
    len: usize,
}

impl PinnedAllocation {
    pub fn new(context: &Arc<Context>, len: usize) -> Result<Self> {
        let _current = context.enter()?;
        let mut start = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { context.api.cuMemHostAlloc(&mut start, len.max(1), 0) }?;
        Ok(Self {
            context: context.clone(),
            start: Handle(start),
            len,
        })
    }

    /// It starts on a page boundary.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the driver mapped `len` bytes for this value alone, and whoever starts a copy to them promises to
        // leave them alone until it has ended.
        unsafe { std::slice::from_raw_parts(self.start.0.cast(), self.len) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `bytes`, for copies either way.
        unsafe { std::slice::from_raw_parts_mut(self.start.0.cast(), self.len) }
    }

    pub fn len(&self) -> usize {
        self.len
    }
}

impl Drop for PinnedAllocation {
    fn drop(&mut self) {
        // SAFETY: the memory is this value's own.
        self.context
            .release(|api| unsafe { api.cuMemFreeHost(self.start.0) });
    }
}
