//! The two kinds of memory that the driver allocates. The driver refuses a size of zero, so an
//! empty allocation takes one byte.

use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use cudarc::driver::sys::CUdeviceptr;

use super::context::Context;
use super::functions::call;
use super::handle::Handle;
use crate::problem::Result;

/// Memory on the card.
pub struct Allocation {
    context: Arc<Context>,
    address: CUdeviceptr,
    len: usize,
}

impl Allocation {
    pub fn new(context: &Arc<Context>, len: usize) -> Result<Self> {
        let _current = context.enter()?;
        let mut address = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuMemAlloc_v2(&mut address, len.max(1))) }?;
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

    /// The address of the `len` bytes at `offset`. Panics unless they are inside the allocation.
    pub(super) fn address_of(&self, offset: u64, len: usize) -> CUdeviceptr {
        assert!(
            len <= self.len && offset <= (self.len - len) as u64,
            "the bytes are outside their allocation"
        );
        self.address + offset
    }

    pub fn len(&self) -> usize {
        self.len
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let context = &self.context;
        // SAFETY: this value owns the memory, and the driver waits for work that still uses it.
        context.free(|| unsafe { call!(cuMemFree_v2(self.address)) });
        context.allocated.fetch_sub(self.len, Ordering::Relaxed);
    }
}

/// Host memory that cannot be paged out, so that the card can copy it while the host goes on.
pub struct PinnedAllocation {
    context: Arc<Context>,
    start: Handle<u8>,
    len: usize,
}

impl PinnedAllocation {
    pub fn new(context: &Arc<Context>, len: usize) -> Result<Self> {
        let _current = context.enter()?;
        let mut start = null_mut();
        let no_flags = 0;
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuMemHostAlloc(&mut start, len.max(1), no_flags)) }?;
        Ok(Self {
            context: context.clone(),
            start: Handle(start.cast()),
            len,
        })
    }

    /// The bytes, which start on a page boundary.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the driver mapped `len` bytes for this value alone. Whoever starts a copy to them
        // promises not to read them until it has ended.
        unsafe { std::slice::from_raw_parts(self.start.0, self.len) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the driver mapped `len` bytes for this value alone. Whoever starts a copy to or
        // from them promises to leave them alone until it has ended.
        unsafe { std::slice::from_raw_parts_mut(self.start.0, self.len) }
    }

    pub fn len(&self) -> usize {
        self.len
    }
}

impl Drop for PinnedAllocation {
    fn drop(&mut self) {
        let start = self.start.0.cast();
        // SAFETY: this value owns the memory.
        self.context.free(|| unsafe { call!(cuMemFreeHost(start)) });
    }
}
