//! Work that the card does in order, while the host goes on.

use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

use super::api::NON_BLOCKING;
use super::context::{Allocation, Context, Current};
use super::library::{Handle, Object};
use super::module::Function;
use crate::problem::Result;

pub struct Stream {
    context: Arc<Context>,
    handle: Handle,
}

pub struct Event {
    context: Arc<Context>,
    handle: Handle,
}

/// The address of `len` bytes at `place`. Panics unless they are inside `memory`.
fn address(memory: &Allocation, place: u64, len: usize) -> u64 {
    assert!(
        len <= memory.len() && place <= (memory.len() - len) as u64,
        "the bytes are outside their allocation"
    );
    memory.address() + place
}

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let _current = context.enter()?;
        let mut stream = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { context.api.cuStreamCreate(&mut stream, NON_BLOCKING) }?;
        Ok(Self {
            context: context.clone(),
            handle: Handle(stream),
        })
    }

    /// For NVIDIA's other libraries.
    pub fn raw(&self) -> Object {
        self.handle.0
    }

    pub fn wait(&self, _: &Current<'_>) -> Result<()> {
        // SAFETY: the stream is alive.
        Ok(unsafe { self.context.api.cuStreamSynchronize(self.handle.0) }?)
    }

    /// # Safety
    /// If `from` is pinned, it stays alive and unchanged until the stream has been waited for. The driver reads other
    /// memory before this returns.
    pub unsafe fn upload(
        &self,
        _: &Current<'_>,
        from: &[u8],
        to: &Allocation,
        place: u64,
    ) -> Result<()> {
        let to = address(to, place, from.len());
        // SAFETY: both sides have the length, and the caller's promise.
        Ok(unsafe {
            self.context.api.cuMemcpyHtoDAsync_v2(
                to,
                from.as_ptr().cast(),
                from.len(),
                self.handle.0,
            )
        }?)
    }

    /// # Safety
    /// If `to` is pinned, it stays alive and unused until the stream has been waited for. The driver fills other memory
    /// before this returns.
    pub unsafe fn download(
        &self,
        _: &Current<'_>,
        from: &Allocation,
        place: u64,
        to: &mut [u8],
    ) -> Result<()> {
        let from = address(from, place, to.len());
        // SAFETY: both sides have the length, and the caller's promise.
        Ok(unsafe {
            self.context.api.cuMemcpyDtoHAsync_v2(
                to.as_mut_ptr().cast(),
                from,
                to.len(),
                self.handle.0,
            )
        }?)
    }

    pub fn zero(&self, _: &Current<'_>, memory: &Allocation, place: u64, len: usize) -> Result<()> {
        // SAFETY: the bytes are inside the allocation, and freeing it waits for this.
        Ok(unsafe {
            self.context
                .api
                .cuMemsetD8Async(address(memory, place, len), 0, len, self.handle.0)
        }?)
    }

    /// # Safety
    /// With this parameter and grid, the function touches only memory that is set aside for it. That memory and the
    /// function stay alive until the stream has been waited for.
    pub unsafe fn launch(
        &self,
        _: &Current<'_>,
        function: &Function,
        grid: [usize; 2],
        parameter: &[u8],
    ) -> Result<()> {
        assert_eq!(parameter.len(), function.parameter_bytes);
        let [x, y, threads, shared] =
            [grid[0], grid[1], function.threads, function.shared_memory].map(|n| n as u32);
        let api = &self.context.api;
        let function = function.handle.0;
        let stream = self.handle.0;
        let parameters = &mut parameter.as_ptr().cast_mut().cast();
        // SAFETY: the driver only copies the one parameter, which has the length that the PTX declares. The rest is the
        // caller's promise.
        Ok(unsafe {
            api.cuLaunchKernel(
                function,
                x,
                y,
                1,
                threads,
                1,
                1,
                shared,
                stream,
                parameters,
                null_mut(),
            )
        }?)
    }

    /// An event that happens when the stream has done all that it holds now.
    pub fn mark(&self, _: &Current<'_>) -> Result<Event> {
        let mut event = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { self.context.api.cuEventCreate(&mut event, 0) }?;
        let event = Event {
            context: self.context.clone(),
            handle: Handle(event),
        };
        // SAFETY: both are alive, and of one context.
        unsafe {
            self.context
                .api
                .cuEventRecord(event.handle.0, self.handle.0)
        }?;
        Ok(event)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is this value's own, and the driver lets its work end first.
        self.context
            .release(|api| unsafe { api.cuStreamDestroy_v2(self.handle.0) });
    }
}

impl Event {
    /// The time from `earlier` to this. Fails unless both have happened.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: both are alive, and the pointer is to a local.
        unsafe {
            self.context
                .api
                .cuEventElapsedTime(&mut milliseconds, earlier.handle.0, self.handle.0)
        }?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is this value's own.
        self.context
            .release(|api| unsafe { api.cuEventDestroy_v2(self.handle.0) });
    }
}
