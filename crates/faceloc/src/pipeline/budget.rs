//! Bounds the memory of the items that are being worked on.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// What the search of a 12-megapixel photo holds on the CPU. Most decoders use one core, so cores
/// would idle unless every worker could hold a photo.
const BYTES_PER_WORKER: usize = 170 << 20;

/// The smallest budget. It lets a machine with few cores work on several larger images at once.
const LEAST_BYTES: usize = 900 << 20;

/// A number of bytes, from which each worker takes what its item needs.
pub struct MemoryBudget {
    total_bytes: usize,
    /// Held while waiting, so that small items cannot keep passing a large one.
    queue: Mutex<()>,
    taken_bytes: Mutex<usize>,
    freed: Condvar,
}

/// Bytes that were taken from a [`MemoryBudget`]. Dropping this gives them back.
#[must_use]
pub struct Reservation<'a> {
    budget: &'a MemoryBudget,
    bytes: usize,
}

impl MemoryBudget {
    /// A budget that lets each of `workers` hold an ordinary photo.
    pub fn for_workers(workers: usize) -> Self {
        Self {
            total_bytes: workers.saturating_mul(BYTES_PER_WORKER).max(LEAST_BYTES),
            queue: Mutex::new(()),
            taken_bytes: Mutex::new(0),
            freed: Condvar::new(),
        }
    }

    /// Waits until `bytes` are free, and takes them. An item that needs more than the whole budget
    /// takes all of it, and so runs alone.
    pub fn take(&self, bytes: usize) -> Reservation<'_> {
        let bytes = bytes.min(self.total_bytes);
        let _first_in_queue = self.queue.lock();
        let is_too_full = |taken: &mut usize| bytes > self.total_bytes - *taken;
        let mut taken = self
            .freed
            .wait_while(self.taken_bytes(), is_too_full)
            .unwrap_or_else(PoisonError::into_inner);
        *taken += bytes;
        Reservation {
            budget: self,
            bytes,
        }
    }

    fn taken_bytes(&self) -> MutexGuard<'_, usize> {
        self.taken_bytes
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        *self.budget.taken_bytes() -= self.bytes;
        self.budget.freed.notify_all();
    }
}
