//! Ways for threads to wait for each other without sleeping, since waking one can take longer than
//! a whole layer.

use std::cell::Cell;
use std::ops::Deref;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A waiting thread looks this many times before it offers its core to other threads.
const LOOKS_BEFORE_YIELDING: usize = 64;

/// A helper stays awake for so long after a call, in case another follows.
const LINGERING: Duration = Duration::from_micros(300);

/// A value that shares its lines of the cache with no other.
#[derive(Default)]
#[repr(align(128))]
pub struct OwnLines<T>(pub T);

impl<T> Deref for OwnLines<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Locks a mutex, whether or not a thread has panicked with it.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn wait_until(mut has_happened: impl FnMut() -> bool) {
    loop {
        for _ in 0..LOOKS_BEFORE_YIELDING {
            if has_happened() {
                return;
            }
            std::hint::spin_loop();
        }
        std::thread::yield_now();
    }
}

/// Has a worker of a pool take up that pool's jobs, until none has come for a while.
pub fn linger() {
    thread_local!(static IS_LINGERING: Cell<bool> = const { Cell::new(false) });
    if IS_LINGERING.replace(true) {
        return;
    }
    let mut last_job = Instant::now();
    wait_until(|| {
        if rayon::yield_now() == Some(rayon::Yield::Executed) {
            last_job = Instant::now();
        }
        last_job.elapsed() > LINGERING
    });
    IS_LINGERING.set(false);
}
