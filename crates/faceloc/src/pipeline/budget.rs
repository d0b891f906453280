//! Bounds the memory of the items in work.

use std::sync::{Condvar, Mutex, PoisonError};

/// What the search of a 12-megapixel photo holds on the CPU. Most decoders use one core, so cores idle unless every
/// worker can hold a photo.
const BYTES_PER_WORKER: usize = 170 << 20;

/// Lets a few workers hold larger images.
const LEAST_BYTES: usize = 900 << 20;

/// Bytes that workers take and give back.
pub struct Budget {
    bytes: usize,
    /// Held while waiting, so that small items cannot keep passing a large one.
    queue: Mutex<()>,
    taken: Mutex<usize>,
    freed: Condvar,
}

/// A part of a [`Budget`], until it is dropped.
#[must_use]
pub struct Held<'a> {
    budget: &'a Budget,
    bytes: usize,
}

impl Budget {
    pub fn for_workers(workers: usize) -> Self {
        let bytes = workers.saturating_mul(BYTES_PER_WORKER).max(LEAST_BYTES);
        Self {
            bytes,
            queue: Mutex::new(()),
            taken: Mutex::new(0),
            freed: Condvar::new(),
        }
    }

    /// Waits until `bytes` are free. An item that needs more than there is runs alone.
    pub fn take(&self, bytes: usize) -> Held<'_> {
        let bytes = bytes.min(self.bytes);
        let _first_in_queue = self.queue.lock();
        let taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        let is_full = |taken: &mut usize| bytes > self.bytes - *taken;
        *self
            .freed
            .wait_while(taken, is_full)
            .unwrap_or_else(PoisonError::into_inner) += bytes;
        Held {
            budget: self,
            bytes,
        }
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        *self
            .budget
            .taken
            .lock()
            .unwrap_or_else(PoisonError::into_inner) -= self.bytes;
        self.budget.freed.notify_all();
    }
}
