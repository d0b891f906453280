//! Bounds the memory of the images in work, however many threads there are.

use std::sync::{Condvar, Mutex, PoisonError};

/// Room for sixteen 12-megapixel photos on their way to a GPU, or five on the CPU, whose other cores then help with
/// those. An image that is larger than all of it runs alone.
const BYTES: usize = 900 << 20;

#[derive(Default)]
pub struct Budget {
    /// Held while waiting, so that small images cannot keep passing a large one.
    queue: Mutex<()>,
    taken: Mutex<usize>,
    freed: Condvar,
}

pub struct Held<'a>(&'a Budget, usize);

impl Budget {
    pub fn take(&self, bytes: usize) -> Held<'_> {
        let (_first, bytes) = (self.queue.lock(), bytes.min(BYTES));
        let taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        *self.freed.wait_while(taken, |taken| *taken + bytes > BYTES).unwrap_or_else(PoisonError::into_inner) += bytes;
        Held(self, bytes)
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        *self.0.taken.lock().unwrap_or_else(PoisonError::into_inner) -= self.1;
        self.0.freed.notify_all();
    }
}
