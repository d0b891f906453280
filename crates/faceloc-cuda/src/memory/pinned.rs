//! A pool of pinned buffers for images and files. Pinning is slow, so the buffers are used again.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use faceloc_tensor::Size;

use super::decoded::{BYTES_PER_PIXEL, DecodedImage, Storage};
use crate::driver::{Context, PinnedAllocation};
use crate::problem::{Problem, Result};

/// The most that may be asked of the pool at once, since pinned memory cannot be paged out. A
/// larger image is uploaded piece by piece instead.
const LARGEST_REQUEST: usize = 160 << 20;

/// The most bytes that the pool keeps while nobody uses them.
const MOST_IDLE_BYTES: usize = 1 << 30;

/// Most files fit in a buffer of this size, so a buffer seldom has to be replaced by a larger one.
const SMALLEST_BUFFER: usize = 1 << 20;

/// The pinned buffers that are not in use.
#[derive(Default)]
pub struct PinnedPool {
    idle: Mutex<Vec<Arc<PinnedAllocation>>>,
}

impl PinnedPool {
    /// Takes a buffer of at least this many bytes.
    pub fn take(&self, context: &Arc<Context>, bytes: usize) -> Result<PinnedBuffer<'_>> {
        if bytes > LARGEST_REQUEST {
            return Err(Problem::new("the image is too large to pin"));
        }
        let memory = match self.take_idle(bytes) {
            Some(memory) => memory,
            None => {
                let with_headroom = (bytes + bytes / 4).max(SMALLEST_BUFFER);
                Arc::new(PinnedAllocation::new(context, with_headroom)?)
            }
        };
        Ok(PinnedBuffer {
            pool: self,
            memory: Some(memory),
        })
    }

    /// Takes a buffer for an RGB image of this size.
    pub fn take_image(&self, context: &Arc<Context>, size: Size) -> Result<PinnedImage<'_>> {
        let pinned = self.take(context, size.area().saturating_mul(BYTES_PER_PIXEL))?;
        Ok(PinnedImage { pinned, size })
    }

    /// Takes the buffer that came back last. If that is too small, it is freed.
    fn take_idle(&self, bytes: usize) -> Option<Arc<PinnedAllocation>> {
        let memory = self.idle().pop()?;
        (memory.len() >= bytes).then_some(memory)
    }

    fn give_back(&self, memory: Arc<PinnedAllocation>) {
        let mut idle = self.idle();
        let idle_bytes: usize = idle.iter().map(|buffer| buffer.len()).sum();
        if idle_bytes + memory.len() <= MOST_IDLE_BYTES {
            idle.push(memory);
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Arc<PinnedAllocation>>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A pinned buffer that goes back to its pool when it is dropped, unless it is still shared.
pub struct PinnedBuffer<'a> {
    pool: &'a PinnedPool,
    /// This is `None` only during `drop`.
    memory: Option<Arc<PinnedAllocation>>,
}

impl PinnedBuffer<'_> {
    /// The whole buffer. Panics if an `Arc` from [`Self::share`] is still alive.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.memory
            .as_mut()
            .and_then(Arc::get_mut)
            .expect("no run outlives its image")
            .bytes_mut()
    }

    /// Another owner of the memory, to keep it alive while the card reads it.
    pub fn share(&self) -> Arc<PinnedAllocation> {
        self.memory.clone().expect("only `drop` takes the memory")
    }
}

impl Drop for PinnedBuffer<'_> {
    fn drop(&mut self) {
        if let Some(memory) = self.memory.take()
            && Arc::strong_count(&memory) == 1
        {
            self.pool.give_back(memory);
        }
    }
}

/// Room for one image in pinned memory.
pub struct PinnedImage<'a> {
    pinned: PinnedBuffer<'a>,
    size: Size,
}

impl PinnedImage<'_> {
    /// Makes the image black, and returns its bytes for a decoder to fill.
    pub fn cleared(&mut self) -> &mut [u8] {
        let bytes = &mut self.pinned.bytes_mut()[..BYTES_PER_PIXEL * self.size.area()];
        bytes.fill(0);
        bytes
    }

    /// Lends the pixels to a search, which turns them by the EXIF `orientation`.
    pub fn decoded(&self, orientation: u8) -> DecodedImage<'_> {
        DecodedImage::new(Storage::Pinned(self.pinned.share()), self.size, orientation)
    }
}
