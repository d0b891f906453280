//! Images that stay on the card after their search, until their chips have been cut.
//!
//! The pool owns their memory, and an image holds it only weakly. So a card that has failed can be
//! closed at once, and the images that were on it are then lost.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use faceloc_tensor::{DeviceImage, Size, VisitWindow, Window};

use super::decoded::BYTES_PER_PIXEL;
use super::frame::CardFrame;
use super::reader::Readers;
use crate::driver::{Allocation, Context};
use crate::problem::{Problem, Result};

/// The driver rounds a large allocation up to a multiple of this anyway.
const GRANULE_BYTES: usize = 2 << 20;

/// An image has this many spare bytes on each side, since kernels read whole words around its rows
/// and write a little past its end.
const MARGIN_BYTES: usize = 1024;

/// Memory for kept images. Allocating is slow, so it is used again.
pub struct KeptPool {
    context: Arc<Context>,
    buffers: Mutex<Buffers>,
    readers: Readers,
}

#[derive(Default)]
struct Buffers {
    idle: Vec<Allocation>,
    lent: Vec<Allocation>,
    /// The bytes of all of them, and of those that are being allocated.
    bytes: usize,
}

/// Room for an upright image of packed red, green and blue.
pub struct KeptImage {
    pool: Weak<KeptPool>,
    frame: CardFrame,
    ordinal: usize,
}

impl KeptPool {
    pub fn new(context: &Arc<Context>) -> Arc<Self> {
        Arc::new(Self {
            context: context.clone(),
            buffers: Mutex::default(),
            readers: Readers::default(),
        })
    }

    /// What the pool takes for an image.
    pub fn bytes_for(size: Size) -> usize {
        (BYTES_PER_PIXEL * size.area() + 2 * MARGIN_BYTES).next_multiple_of(GRANULE_BYTES)
    }

    fn buffers(&self) -> MutexGuard<'_, Buffers> {
        self.buffers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives room for an image, unless the pool would then have more than `limit` bytes or the card
    /// refuses them. It never waits for room.
    pub fn take(self: &Arc<Self>, size: Size, limit: usize) -> Option<KeptImage> {
        let bytes = Self::bytes_for(size);
        let idle = self.buffers().take_smallest_that_holds(bytes);
        let memory = idle.or_else(|| self.allocate(bytes, limit))?;
        let frame = CardFrame::packed(memory.address() + MARGIN_BYTES as u64, size);
        self.buffers().lent.push(memory);
        Some(KeptImage {
            pool: Arc::downgrade(self),
            frame,
            ordinal: self.context.ordinal,
        })
    }

    fn allocate(&self, bytes: usize, limit: usize) -> Option<Allocation> {
        let mut buffers = self.buffers();
        // The idle buffers are all too small, so they make way.
        while buffers.bytes + bytes > limit {
            buffers.bytes -= buffers.idle.pop()?.len();
        }
        buffers.bytes += bytes;
        drop(buffers);
        let memory = Allocation::new(&self.context, bytes);
        memory.inspect_err(|_| self.buffers().bytes -= bytes).ok()
    }

    /// Frees the buffers that are not in use, and tells whether those were all.
    pub fn free_idle(&self) -> bool {
        let mut buffers = self.buffers();
        while let Some(memory) = buffers.idle.pop() {
            buffers.bytes -= memory.len();
        }
        buffers.bytes == 0
    }
}

impl Buffers {
    fn take_smallest_that_holds(&mut self, bytes: usize) -> Option<Allocation> {
        let large_enough = (0..self.idle.len()).filter(|&index| self.idle[index].len() >= bytes);
        let smallest = large_enough.min_by_key(|&index| self.idle[index].len())?;
        Some(self.idle.swap_remove(smallest))
    }
}

impl KeptImage {
    /// Where the image is, if it belongs to this pool. That holds for as long as both live.
    pub fn frame_in(&self, pool: &Arc<KeptPool>) -> Option<CardFrame> {
        (self.pool.as_ptr() == Arc::as_ptr(pool)).then_some(self.frame)
    }

    pub fn address(&self) -> u64 {
        self.frame.planes[0].address
    }
}

impl Drop for KeptImage {
    fn drop(&mut self) {
        let Some(pool) = self.pool.upgrade() else {
            return;
        };
        let mut buffers = pool.buffers();
        let is_own = |memory: &Allocation| memory.address() + MARGIN_BYTES as u64 == self.address();
        if let Some(index) = buffers.lent.iter().position(is_own) {
            let memory = buffers.lent.swap_remove(index);
            buffers.idle.push(memory);
        }
    }
}

impl fmt::Debug for KeptImage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.frame.fmt(f)
    }
}

impl DeviceImage for KeptImage {
    fn size(&self) -> Size {
        self.frame.size
    }

    fn device(&self) -> String {
        format!("cuda:{}", self.ordinal)
    }

    fn read(&self, windows: &[Window], visit: &mut VisitWindow<'_>) -> Result<()> {
        let lost = || Problem::new("the image was lost with the GPU that had it");
        let pool = self.pool.upgrade().ok_or_else(lost)?;
        // SAFETY: the pool keeps this image's buffer for as long as the image lives.
        pool.readers.with_one(&pool.context, |reader| unsafe {
            reader.read(&self.frame, windows, visit)
        })
    }
}
