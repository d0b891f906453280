//! Images and files in pinned memory, which is kept from one to the next because pinning is slow.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use faceloc_tensor::Size;

use super::decoded::{Decoded, Storage};
use crate::driver::{Context, PinnedAllocation};
use crate::problem::{Problem, Result};

/// Pinned memory cannot be paged out, so larger images are staged in rounds, and no more than this is kept idle.
const MOST_BYTES: usize = 160 << 20;
const MOST_IDLE_BYTES: usize = 1 << 30;

/// Most files fit in this, so the memory seldom has to grow.
const LEAST_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct PinnedPool(Mutex<Vec<Arc<PinnedAllocation>>>);

/// Memory that goes back to its pool, unless it is still shared.
pub struct Pinned<'a> {
    pool: &'a PinnedPool,
    /// Empty only while this is dropped.
    memory: Option<Arc<PinnedAllocation>>,
}

/// Room for one image in pinned memory.
pub struct PinnedImage<'a> {
    pinned: Pinned<'a>,
    size: Size,
}

impl PinnedPool {
    fn idle(&self) -> MutexGuard<'_, Vec<Arc<PinnedAllocation>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// At least this many bytes.
    pub fn take(&self, context: &Arc<Context>, bytes: usize) -> Result<Pinned<'_>> {
        if bytes > MOST_BYTES {
            return Err(Problem::new("the image is too large to pin"));
        }
        let idle = self.idle().pop();
        let memory = match idle.filter(|idle| idle.len() >= bytes) {
            Some(memory) => memory,
            None => Arc::new(PinnedAllocation::new(
                context,
                (bytes + bytes / 4).max(LEAST_BYTES),
            )?),
        };
        Ok(Pinned {
            pool: self,
            memory: Some(memory),
        })
    }

    pub fn take_image(&self, context: &Arc<Context>, size: Size) -> Result<PinnedImage<'_>> {
        Ok(PinnedImage {
            pinned: self.take(context, size.area().saturating_mul(3))?,
            size,
        })
    }
}

impl Pinned<'_> {
    /// Panics while a share of it is left.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        self.memory
            .as_mut()
            .and_then(Arc::get_mut)
            .expect("no run outlives its image")
            .bytes_mut()
    }

    pub fn share(&self) -> Arc<PinnedAllocation> {
        self.memory
            .clone()
            .expect("it is there until this is dropped")
    }
}

impl PinnedImage<'_> {
    /// Black pixels, to decode into.
    pub fn cleared(&mut self) -> &mut [u8] {
        let bytes = &mut self.pinned.bytes_mut()[..3 * self.size.area()];
        bytes.fill(0);
        bytes
    }

    /// The pixels, to be seen with EXIF `orientation`.
    pub fn decoded(&self, orientation: u8) -> Decoded<'_> {
        Decoded::new(Storage::Pinned(self.pinned.share()), self.size, orientation)
    }
}

impl Drop for Pinned<'_> {
    fn drop(&mut self) {
        let Some(memory) = self
            .memory
            .take()
            .filter(|memory| Arc::strong_count(memory) == 1)
        else {
            return;
        };
        let mut idle = self.pool.idle();
        if memory.len() + idle.iter().map(|memory| memory.len()).sum::<usize>() <= MOST_IDLE_BYTES {
            idle.push(memory);
        }
    }
}
