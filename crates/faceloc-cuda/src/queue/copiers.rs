//! The threads that copy pixels into pinned memory.

use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// More threads than this only compete for the memory bus.
const MOST_THREADS: usize = 16;

/// With fewer threads than this, one caller keeps them busy, and a second would only take a core
/// from them.
const THREADS_FOR_TWO_CALLERS: usize = 4;

/// Calls from different threads within this time mean that the cores have other work, such as
/// decoding.
const CROWDED_WITHIN: Duration = Duration::from_millis(20);

pub struct Copiers {
    threads: usize,
    /// The pool starts on first use, and this holds `None` if it could not.
    pool: OnceLock<Option<ThreadPool>>,
    last_call: Mutex<Option<(ThreadId, Instant)>>,
}

impl Copiers {
    pub fn new(threads: usize) -> Self {
        Self {
            threads: threads.min(MOST_THREADS),
            pool: OnceLock::new(),
            last_call: Mutex::default(),
        }
    }

    /// Whether there are enough threads for two callers to use at once.
    pub fn serve_two_callers(&self) -> bool {
        self.threads >= THREADS_FOR_TWO_CALLERS
    }

    /// The pool for this thread's batch of `images`, or `None` if the thread should copy them
    /// itself.
    pub fn pool(&self, images: usize) -> Option<&ThreadPool> {
        // A worker of any rayon pool would take up other jobs while it waits for this one. Such a
        // job could ask for the slot that the worker holds, and then wait forever.
        if self.threads < 2
            || rayon::current_thread_index().is_some()
            || (images == 1 && self.is_crowded())
        {
            return None;
        }
        let builder = || {
            ThreadPoolBuilder::new()
                .num_threads(self.threads)
                .thread_name(|n| format!("faceloc-copy-{n}"))
        };
        self.pool.get_or_init(|| builder().build().ok()).as_ref()
    }

    /// Notes a call, and tells whether another thread has just made one.
    fn is_crowded(&self) -> bool {
        let caller = thread::current().id();
        let now = Instant::now();
        let last = self
            .last_call
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .replace((caller, now));
        last.is_some_and(|(last, then)| last != caller && now - then < CROWDED_WITHIN)
    }
}
