//! Streams, which queue work for the card while the host goes on.

use std::ffi::c_uint;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use cudarc::driver::sys::{
    CUDA_MEMCPY2D, CUevent_flags, CUmemorytype, CUstream, CUstream_flags, CUstream_st,
};

use super::allocation::Allocation;
use super::context::{Context, Current};
use super::event::Event;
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

/// Rows of bytes in a card's memory.
#[derive(Clone, Copy)]
pub struct CardRows {
    pub address: u64,
    /// The bytes from one row to the next.
    pub stride: usize,
    pub row_bytes: usize,
    pub count: usize,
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

    /// Does what [`Stream::wait`] does, but leaves the core to others meanwhile, and so wakes
    /// later.
    pub fn sleep_until_done(&self, current: &Current<'_>) -> Result<()> {
        self.event(current, CUevent_flags::CU_EVENT_BLOCKING_SYNC)?
            .wait()
    }

    /// Holds back what is queued from now on, until an event has happened.
    pub fn follow(&self, _: &Current<'_>, event: &Event) -> Result<()> {
        let no_flags = 0;
        // SAFETY: the stream and the event are alive.
        unsafe { call!(cuStreamWaitEvent(self.raw(), event.handle.0, no_flags)) }?;
        Ok(())
    }

    /// Holds back what is queued from now on, until another stream has done what it has now.
    pub fn follow_stream(&self, current: &Current<'_>, other: &Self) -> Result<()> {
        let event = other.event(current, CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        self.follow(current, &event)
    }

    /// Queues a copy to the card, to the bytes at `offset` in `to`.
    ///
    /// # Safety
    /// `from` can be read. If it is pinned, it stays alive and unchanged until the stream has been
    /// waited for. The driver reads any other memory before this returns.
    pub unsafe fn upload(
        &self,
        _: &Current<'_>,
        from: *const [u8],
        to: &Allocation,
        offset: u64,
    ) -> Result<()> {
        let len = from.len();
        let source = from.cast();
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

    /// Queues a copy of some rows from the card. They lie end to end in `to`, which they fill.
    ///
    /// # Safety
    /// The rows can be read on this card, and `to` is treated as for [`Stream::download`].
    pub unsafe fn download_rows(
        &self,
        _: &Current<'_>,
        from: CardRows,
        to: &mut [u8],
    ) -> Result<()> {
        assert_eq!(from.row_bytes * from.count, to.len());
        let copy = CUDA_MEMCPY2D {
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
            srcDevice: from.address,
            srcPitch: from.stride,
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_HOST,
            dstHost: to.as_mut_ptr().cast(),
            dstPitch: from.row_bytes,
            WidthInBytes: from.row_bytes,
            Height: from.count,
            srcXInBytes: 0,
            srcY: 0,
            srcHost: null(),
            srcArray: null_mut(),
            dstXInBytes: 0,
            dstY: 0,
            dstDevice: 0,
            dstArray: null_mut(),
        };
        // SAFETY: the target holds all the rows, and the caller answers for the rest.
        unsafe { call!(cuMemcpy2DAsync_v2(&copy, self.raw())) }?;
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
        let handle = function.handle()?;
        // SAFETY: the driver only copies the parameter, which has the length that the PTX declares.
        // The caller answers for what the kernel does.
        unsafe {
            call!(cuLaunchKernel(
                handle,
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
    pub fn mark(&self, current: &Current<'_>) -> Result<Event> {
        self.event(current, CUevent_flags::CU_EVENT_DEFAULT)
    }

    fn event(&self, current: &Current<'_>, kind: CUevent_flags) -> Result<Event> {
        let event = Event::new(&self.context, current, kind)?;
        // SAFETY: the stream is alive, and its context is current.
        unsafe { event.record(self.raw()) }?;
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
