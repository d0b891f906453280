//! Shares the threads among images, from any number of callers.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;

use rayon::{ThreadPool, ThreadPoolBuilder};

pub struct Threads {
    count: usize,
    /// Started on first use. Without one, as where the system allows no more threads, the caller does the work.
    pool: OnceLock<Option<ThreadPool>>,
    /// Images under way, from all callers.
    busy: AtomicUsize,
}

/// Counts images as under way until it is dropped, also by a panic.
struct Busy<'a>(&'a AtomicUsize, usize);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Relaxed);
    }
}

impl Threads {
    pub fn new(count: usize) -> Self {
        Self {
            count: count.max(1),
            pool: OnceLock::new(),
            busy: AtomicUsize::new(0),
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Calls `work` with each number below `images`, up to `most_at_once` at a time, and with the threads that the
    /// image may take. Where those are several, `work` runs on the pool.
    pub fn each<T: Send>(
        &self,
        images: usize,
        most_at_once: usize,
        work: impl Fn(usize, usize) -> T + Sync,
    ) -> Vec<T> {
        let lanes = most_at_once.min(images).clamp(1, self.count);
        self.busy.fetch_add(lanes, Relaxed);
        let _busy = Busy(&self.busy, lanes);

        let next = AtomicUsize::new(0);
        let results = Mutex::new(Vec::with_capacity(images));
        let lane = || {
            while let Some(index) = Some(next.fetch_add(1, Relaxed)).filter(|&index| index < images)
            {
                // Cutting an image up repeats work along the cuts, so it gets only the threads that would be idle.
                let others = self.busy.load(Relaxed).saturating_sub(lanes);
                let threads = self.count.div_ceil(others + lanes.min(images - index));
                let result = self
                    .on_pool(threads, || work(index, threads))
                    .unwrap_or_else(|| work(index, 1));
                results
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push((index, result));
            }
        };
        let all_lanes = || rayon::scope(|scope| (0..lanes).for_each(|_| scope.spawn(|_| lane())));
        self.on_pool(lanes, all_lanes).unwrap_or_else(lane);

        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_unstable_by_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Runs `work` on the pool, or returns `None` if one thread is all that is `wanted` or all that can be had.
    fn on_pool<T: Send>(&self, wanted: usize, work: impl FnOnce() -> T + Send) -> Option<T> {
        if wanted <= 1 {
            return None;
        }
        let builder = || {
            ThreadPoolBuilder::new()
                .num_threads(self.count)
                .thread_name(|n| format!("faceloc-cpu-{n}"))
        };
        let pool = self.pool.get_or_init(|| builder().build().ok()).as_ref()?;
        if rayon::current_thread_index().is_none() || pool.current_thread_index().is_some() {
            return Some(pool.install(work));
        }
        // While a worker of the caller's own pool waited for ours, it would take up the caller's other tasks, and hang
        // on any lock that the caller holds. An ordinary thread just waits.
        thread::scope(|scope| {
            let waiter = thread::Builder::new()
                .spawn_scoped(scope, || pool.install(work))
                .ok()?;
            Some(waiter.join().unwrap_or_else(|panic| resume_unwind(panic)))
        })
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use rayon::prelude::*;

    use super::*;

    #[test]
    fn a_panic_reaches_the_caller_once_and_leaves_all_threads_free() {
        let threads = Threads::new(4);
        let calls = AtomicUsize::new(0);
        let fail = |_, _| assert!(calls.fetch_add(1, Relaxed) > 0, "a bug");
        assert!(catch_unwind(AssertUnwindSafe(|| threads.each(1, 1, fail))).is_err());
        assert_eq!(calls.load(Relaxed), 1);
        assert_eq!(threads.each(1, 1, |_, threads| threads), [4]);
    }

    #[test]
    fn a_caller_on_another_pool_takes_up_no_other_task_while_it_waits() {
        thread_local!(static INSIDE: Cell<bool> = const { Cell::new(false) });
        let threads = Threads::new(2);
        let callers = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let call = |_| {
            assert!(!INSIDE.replace(true));
            threads.each(1, 1, |_, _| {
                thread::sleep(std::time::Duration::from_millis(2))
            });
            INSIDE.set(false);
        };
        callers.install(|| (0..16).into_par_iter().with_max_len(1).for_each(call));
    }
}
