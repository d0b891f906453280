//! Shares some work among a few threads that last only as long as it does.
//!
//! A pool of rayon's would not do. A caller that is itself a worker of rayon takes on other jobs
//! while it waits for a pool, and such a job could wait for the very slot that the caller holds.

use std::sync::{Mutex, PoisonError};
use std::thread;

/// Calls `work` for each item, on this thread and on as many others as make up `threads`. The
/// results are in the order of the items.
pub fn map<T: Send, R: Send>(
    threads: usize,
    items: Vec<T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    let helpers = threads.min(items.len()).saturating_sub(1);
    let waiting = Mutex::new(items.into_iter().zip(&mut results));
    let next = || {
        waiting
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .next()
    };
    let work_on = || {
        while let Some((item, result)) = next() {
            *result = Some(work(item));
        }
    };
    thread::scope(|scope| {
        for _ in 0..helpers {
            // The others do the share of a thread that cannot be had.
            let _ = thread::Builder::new().spawn_scoped(scope, work_on);
        }
        work_on();
    });
    drop(waiting);
    results.into_iter().flatten().collect()
}
