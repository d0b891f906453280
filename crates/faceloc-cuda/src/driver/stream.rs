//! Streams, which queue work for the card while the host goes on, and events, which time it.

use std::ffi::c_uint;
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::{CUevent_flags, CUevent_st, CUstream, CUstream_flags, CUstream_st};

use super::allocation::Allocation;
use super::context::{Context, Current};
use super::functions::call;
use super::handle::Handle;
use super::module::Function;
use crate::problem::Result;

/// A queue of copies and launches, which the card carries out in order.
///
/// The methods take a [`Current`] as proof that the caller has entered the context.
pub struct Stream {
    context: Arc<Context>,
    handle: Handle<CUstream_st>,
}

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let _current = context.enter()?;
        let mut stream = null_mut();
        // Such a stream does not wait for the default stream, which the host program may be using.
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as c_uint;
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuStreamCreate(&mut stream, flags)) }?;
        Ok(Self {
            context: context.clone(),
            handle: Handle(stream),
        })
    }

    /// The driver's handle, to give to cuDNN or nvJPEG.
    pub fn raw(&self) -> CUstream {
        self.handle.0
    }

    /// Blocks until the card has done all that was queued.
    pub fn wait(&self, _: &Current<'_>) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { call!(cuStreamSynchronize(self.raw())) }?;
        Ok(())
    }

    /// Queues a copy to the card, to the bytes at `offset` in `to`.
    ///
    /// # Safety
    /// If `from` is pinned, it stays alive and unchanged until the stream has been waited for. The
    /// driver reads any other memory before this returns.
    pub unsafe fn upload(
        &self,
        _: &Current<'_>,
        from: &[u8],
        to: &Allocation,
        offset: u64,
    ) -> Result<()> {
        let len = from.len();
        let source = from.as_ptr().cast();
        let target = to.address_of(offset, len);
        // SAFETY: both sides have `len` bytes, and the caller keeps the source alive.
        unsafe { call!(cuMemcpyHtoDAsync_v2(target, source, len, self.raw())) }?;
        Ok(())
    }

    /// Queues a copy from the card, from the bytes at `offset` in `from`.
    ///
    /// # Safety
    /// If `to` is pinned, it stays alive and unused until the stream has been waited for. The
    /// driver fills any other memory before this returns.
    pub unsafe fn download(
        &self,
        _: &Current<'_>,
        from: &Allocation,
        offset: u64,
        to: &mut [u8],
    ) -> Result<()> {
        let len = to.len();
        let source = from.address_of(offset, len);
        let target = to.as_mut_ptr().cast();
        // SAFETY: both sides have `len` bytes, and the caller keeps the target alive.
        unsafe { call!(cuMemcpyDtoHAsync_v2(target, source, len, self.raw())) }?;
        Ok(())
    }

    /// Queues the clearing of the `len` bytes at `offset` in `memory`.
    pub fn zero(
        &self,
        _: &Current<'_>,
        memory: &Allocation,
        offset: u64,
        len: usize,
    ) -> Result<()> {
        let target = memory.address_of(offset, len);
        // SAFETY: the bytes are inside the allocation, and freeing that waits for this work.
        unsafe { call!(cuMemsetD8Async(target, 0, len, self.raw())) }?;
        Ok(())
    }

    /// Queues a kernel. `grid` counts its blocks along x and y, and `parameter` is the one
    /// structure that it takes.
    ///
    /// # Safety
    /// With this parameter and grid, the kernel touches only memory that is set aside for it. That
    /// memory and the function stay alive until the stream has been waited for.
    pub unsafe fn launch(
        &self,
        _: &Current<'_>,
        function: &Function,
        grid: [usize; 2],
        parameter: &[u8],
    ) -> Result<()> {
        assert_eq!(parameter.len(), function.parameter_bytes);
        let [grid_x, grid_y, grid_z] = [grid[0] as c_uint, grid[1] as c_uint, 1];
        let [block_x, block_y, block_z] = [function.threads as c_uint, 1, 1];
        let mut parameters = [parameter.as_ptr().cast_mut().cast()];
        let no_extras = null_mut();
        // SAFETY: the driver only copies the parameter, which has the length that the PTX declares.
        // The caller answers for what the kernel does.
        unsafe {
            call!(cuLaunchKernel(
                function.handle.0,
                grid_x,
                grid_y,
                grid_z,
                block_x,
                block_y,
                block_z,
                function.shared_memory as c_uint,
                self.raw(),
                parameters.as_mut_ptr(),
                no_extras,
            ))
        }?;
        Ok(())
    }

    /// Queues an event, which happens when the card has done all that was queued before it.
    pub fn mark(&self, _: &Current<'_>) -> Result<Event> {
        let mut handle = null_mut();
        let flags = CUevent_flags::CU_EVENT_DEFAULT as c_uint;
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuEventCreate(&mut handle, flags)) }?;
        let event = Event {
            context: self.context.clone(),
            handle: Handle(handle),
        };
        // SAFETY: the event and the stream are alive, and belong to one context.
        unsafe { call!(cuEventRecord(handle, self.raw())) }?;
        Ok(event)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let stream = self.raw();
        // SAFETY: this value owns the stream, and the driver lets its work end first.
        self.context
            .free(|| unsafe { call!(cuStreamDestroy_v2(stream)) });
    }
}

/// A point in a stream, at which the card notes the time.
pub struct Event {
    context: Arc<Context>,
    handle: Handle<CUevent_st>,
}

impl Event {
    /// The time from `earlier` to this event. Fails unless both have happened.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        let start = earlier.handle.0;
        let end = self.handle.0;
        let mut milliseconds = 0.0;
        // SAFETY: both events are alive, and the pointer is to a local.
        unsafe { call!(cuEventElapsedTime(&mut milliseconds, start, end)) }?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        let event = self.handle.0;
        // SAFETY: this value owns the event.
        self.context
            .free(|| unsafe { call!(cuEventDestroy_v2(event)) });
    }
}
