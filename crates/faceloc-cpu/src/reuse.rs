//! Keeps things that are slow to make between their uses.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Idle things, which any thread may take. A new one is made when there is none.
#[derive(Default)]
pub struct ReusePool<T>(Mutex<Vec<T>>);

impl<T: Default> ReusePool<T> {
    /// The things that nobody is using. A panic cannot leave this list half changed.
    pub fn idle(&self) -> MutexGuard<'_, Vec<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take(&self) -> T {
        self.idle().pop().unwrap_or_default()
    }

    /// Runs `work` with one of the things, which is then put back.
    pub fn lend<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let mut thing = self.take();
        let result = work(&mut thing);
        self.idle().push(thing);
        result
    }
}
