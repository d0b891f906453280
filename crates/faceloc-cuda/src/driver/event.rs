//! Events, which mark a point in a stream, and the streams of the program that faceloc runs in.

use std::ffi::{c_uint, c_void};
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::{CUevent_flags, CUevent_st, CUstream};

use super::context::{Context, Current};
use super::functions::call;
use super::handle::Handle;
use crate::problem::Result;

/// The CUDA stream on which a frame in GPU memory is written. faceloc waits for the work that is
/// queued there when it is called, and the host does not have to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CudaStream(Option<usize>);

impl CudaStream {
    /// The frame has been written already, so there is nothing to wait for.
    pub const NONE: Self = Self(None);

    /// CUDA's legacy default stream.
    pub const DEFAULT: Self = Self(Some(0));

    /// A `CUstream` or `cudaStream_t`.
    ///
    /// # Safety
    /// `stream` is null, one of CUDA's two special handles, or a stream of the primary context that
    /// lives for as long as frames with it are searched.
    pub unsafe fn from_raw(stream: *mut c_void) -> Self {
        Self(Some(stream as usize))
    }

    /// An event that happens once the work that is queued now has been done, if there is a stream.
    pub(crate) fn mark(self, context: &Arc<Context>) -> Result<Option<Event>> {
        let Some(stream) = self.0 else {
            return Ok(None);
        };
        let current = context.enter()?;
        let event = Event::new(context, &current, CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        // SAFETY: whoever made this value has promised that the stream is alive.
        unsafe { event.record(stream as CUstream) }?;
        Ok(Some(event))
    }
}

/// A point in a stream.
pub struct Event {
    context: Arc<Context>,
    pub(super) handle: Handle<CUevent_st>,
}

impl Event {
    pub(super) fn new(
        context: &Arc<Context>,
        _: &Current<'_>,
        kind: CUevent_flags,
    ) -> Result<Self> {
        let mut handle = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { call!(cuEventCreate(&mut handle, kind as c_uint)) }?;
        Ok(Self {
            context: context.clone(),
            handle: Handle(handle),
        })
    }

    /// # Safety
    /// The stream is alive, and the event's context is current.
    pub(super) unsafe fn record(&self, stream: CUstream) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { call!(cuEventRecord(self.handle.0, stream)) }?;
        Ok(())
    }

    /// Blocks until the event has happened.
    pub(super) fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        unsafe { call!(cuEventSynchronize(self.handle.0)) }?;
        Ok(())
    }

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
