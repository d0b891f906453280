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

    /// So many of the things. Those that were put back last come again in the same order, so that
    /// each may still be in the cache of the thread that gets it.
    pub fn take_many(&self, count: usize) -> Vec<T> {
        let mut idle = self.idle();
        let kept = idle.len().saturating_sub(count);
        let mut things = idle.split_off(kept);
        things.resize_with(count, T::default);
        things
    }

    /// So many loans, of which the first `sure` ones get their things at once.
    pub fn lend_many(&self, sure: usize, count: usize) -> Vec<Loan<'_, T>> {
        let mut things = self.take_many(sure).into_iter();
        let loan = |_| Loan {
            pool: self,
            thing: things.next(),
        };
        (0..count).map(loan).collect()
    }
}

/// A thing that is taken from its pool by the time it is used, and goes back when this is dropped.
pub struct Loan<'a, T: Default> {
    pool: &'a ReusePool<T>,
    thing: Option<T>,
}

impl<T: Default> Loan<'_, T> {
    pub fn get(&mut self) -> &mut T {
        self.thing.get_or_insert_with(|| self.pool.take())
    }
}

impl<T: Default> Drop for Loan<'_, T> {
    fn drop(&mut self) {
        if let Some(thing) = self.thing.take() {
            self.pool.idle().push(thing);
        }
    }
}
