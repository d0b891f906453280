//! Shares one number of threads among all the work of any number of callers.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::team::{Staff, Vacancies};

/// Starting a thread costs about as much as one short piece of work, so each gets at least this
/// many pieces.
const PIECES_FOR_A_THREAD: usize = 3;

/// Up to so many threads that have run out of images may join those of one image.
const MOST_JOINING: usize = 15;

pub struct Threads {
    count: usize,
    /// The pool is started on first use, and has one thread fewer, since the caller takes part.
    /// Where the system allows no more threads there is none, and the caller does the work.
    pool: OnceLock<Option<ThreadPool>>,
    /// The threads that have an image of their own, over all callers.
    busy: AtomicUsize,
    /// The further threads that help with those images, and those that work on short pieces.
    helping: AtomicUsize,
}

/// Adds to a count of threads until it is dropped, also by a panic.
struct Counted<'a> {
    counter: &'a AtomicUsize,
    threads: usize,
}

impl<'a> Counted<'a> {
    fn new(counter: &'a AtomicUsize, threads: usize) -> Self {
        counter.fetch_add(threads, Relaxed);
        Self { counter, threads }
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.counter.fetch_sub(self.threads, Relaxed);
    }
}

/// Hands out the numbers below `len` to several threads, and gathers their results in order.
struct WorkQueue<T> {
    len: usize,
    next: AtomicUsize,
    results: Mutex<Vec<(usize, T)>>,
}

impl<T> WorkQueue<T> {
    fn new(len: usize) -> Self {
        Self {
            len,
            next: AtomicUsize::new(0),
            results: Mutex::new(Vec::with_capacity(len)),
        }
    }

    /// Calls `work` with one number after another, until none is left.
    fn drain(&self, work: impl Fn(usize) -> T) {
        loop {
            let index = self.next.fetch_add(1, Relaxed);
            if index >= self.len {
                return;
            }
            let result = work(index);
            self.results
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push((index, result));
        }
    }

    fn into_results(self) -> Vec<T> {
        let mut results = self
            .results
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        results.sort_unstable_by_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}

impl Threads {
    pub fn new(count: usize) -> Self {
        Self {
            count: count.max(1),
            pool: OnceLock::new(),
            busy: AtomicUsize::new(0),
            helping: AtomicUsize::new(0),
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Calls `work` with each number below `images`, up to `most_at_once` at a time, and with the
    /// threads that the image may take.
    pub fn for_images<T: Send>(
        &self,
        images: usize,
        most_at_once: usize,
        work: impl Fn(usize, Staff<'_>) -> T + Sync,
    ) -> Vec<T> {
        let at_once = most_at_once.min(images).clamp(1, self.count);
        let _busy = Counted::new(&self.busy, at_once);
        let vacancies = Vacancies::default();
        let run_image = |index: usize| {
            let (staff, _helping) = self.staff_for_one_of(at_once);
            let is_among_last = at_once > 1 && images - index <= at_once;
            if !is_among_last {
                return work(index, staff);
            }
            let with_vacancies = Staff {
                seats: staff.threads + MOST_JOINING.min(at_once - 1),
                vacancies: Some(&vacancies),
                ..staff
            };
            work(index, with_vacancies)
        };

        let queue = WorkQueue::new(images);
        let drain = || {
            queue.drain(run_image);
            vacancies.fill();
        };
        match self.pool_for(at_once) {
            Some(pool) => together(pool, at_once, drain),
            None => drain(),
        }
        queue.into_results()
    }

    /// Works like [`Threads::for_images`], for a single one.
    pub fn for_one_image<T>(&self, work: impl FnOnce(Staff<'_>) -> T) -> T {
        let _busy = Counted::new(&self.busy, 1);
        let (staff, _helping) = self.staff_for_one_of(1);
        work(staff)
    }

    /// The threads for one of so many images of a caller that are run `at_once`. Cutting an image
    /// up repeats work along the cuts, so it gets only the threads that would be idle.
    fn staff_for_one_of(&self, at_once: usize) -> (Staff<'_>, Counted<'_>) {
        let wanted = self.count.div_ceil(self.busy.load(Relaxed).max(at_once));
        let pool = self.pool_for(wanted);
        let threads = pool.map_or(1, |_| wanted);
        let staff = Staff {
            threads,
            pool,
            seats: threads,
            vacancies: None,
        };
        (staff, Counted::new(&self.helping, threads - 1))
    }

    /// Calls `work` with each number below `pieces`, on this thread and on as many more as are
    /// idle.
    ///
    /// Those are plain threads that last for this call. The caller takes part, so it can answer an
    /// interruption, and no pool is left behind for a fork to spoil.
    pub fn for_pieces<T: Send>(&self, pieces: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
        let in_use = self.busy.load(Relaxed) + self.helping.load(Relaxed);
        let idle = self.count.saturating_sub(in_use);
        let threads = idle.min(pieces / PIECES_FOR_A_THREAD).max(1);
        // These threads end soon, so they do not count against an image that starts meanwhile.
        let _helping = Counted::new(&self.helping, threads);

        let queue = WorkQueue::new(pieces);
        let drain = || queue.drain(&work);
        thread::scope(|scope| {
            let start = |_| {
                thread::Builder::new()
                    .name("faceloc-faces".into())
                    .spawn_scoped(scope, drain)
                    .ok()
            };
            let helpers: Vec<_> = (1..threads).map_while(start).collect();
            drain();
            for helper in helpers {
                helper.join().unwrap_or_else(|panic| resume_unwind(panic));
            }
        });
        queue.into_results()
    }

    /// The pool, unless one thread is all that is `wanted` or all that can be had.
    fn pool_for(&self, wanted: usize) -> Option<&ThreadPool> {
        if wanted <= 1 {
            return None;
        }
        let builder = || {
            ThreadPoolBuilder::new()
                .num_threads(self.count - 1)
                .thread_name(|n| format!("faceloc-cpu-{n}"))
        };
        self.pool.get_or_init(|| builder().build().ok()).as_ref()
    }
}

/// Calls `work` on so many `threads`, all but one of which are the pool's.
fn together(pool: &ThreadPool, threads: usize, work: impl Fn() + Sync) {
    let with_the_pool = || {
        pool.in_place_scope(|scope| {
            for _ in 1..threads {
                scope.spawn(|_| work());
            }
            work();
        });
    };
    if rayon::current_thread_index().is_none() {
        return with_the_pool();
    }
    // While a worker of the caller's own pool waited for ours, it would take up the caller's other
    // tasks, and hang on any lock that the caller holds. An ordinary thread just waits.
    thread::scope(
        |scope| match thread::Builder::new().spawn_scoped(scope, with_the_pool) {
            Ok(stand_in) => stand_in.join().unwrap_or_else(|panic| resume_unwind(panic)),
            Err(_) => work(),
        },
    );
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use rayon::prelude::*;

    use super::*;
    use crate::reuse::ReusePool;
    use crate::team::Team;

    #[test]
    fn a_panic_reaches_the_caller_once_and_leaves_all_threads_free() {
        let threads = Threads::new(4);
        let calls = AtomicUsize::new(0);
        let fail = |_, _: Staff<'_>| assert!(calls.fetch_add(1, Relaxed) > 0, "a bug");
        assert!(catch_unwind(AssertUnwindSafe(|| threads.for_images(1, 1, fail))).is_err());
        assert_eq!(calls.load(Relaxed), 1);
        assert_eq!(threads.for_images(1, 1, |_, staff| staff.threads), [4]);
    }

    #[test]
    fn a_thread_that_has_run_out_of_images_joins_the_team_of_another() {
        let has_gathered = std::sync::Barrier::new(2);
        let work = |index: usize, staff: Staff<'_>| {
            let scratch = ReusePool::default();
            let team = Team::gather(staff, &scratch);
            let at_first = team.threads();
            has_gathered.wait();
            while index == 1 && team.threads() == 1 {
                thread::yield_now();
            }
            at_first
        };
        assert_eq!(Threads::new(2).for_images(2, 2, work), [1, 1]);
    }

    #[test]
    fn pieces_get_no_thread_that_an_image_is_using() {
        let threads = Threads::new(4);
        let piece = |_| {
            thread::sleep(std::time::Duration::from_millis(1));
            thread::current().id()
        };
        let during_an_image = threads.for_images(1, 1, |_, _| threads.for_pieces(40, piece));
        let ids = &during_an_image[0];
        assert!(ids.iter().all(|id| *id == ids[0]));
    }

    #[test]
    fn a_caller_on_another_pool_takes_up_no_other_task_while_it_waits() {
        thread_local!(static INSIDE: Cell<bool> = const { Cell::new(false) });
        let threads = Threads::new(2);
        let callers = ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let call = |_| {
            assert!(!INSIDE.replace(true));
            threads.for_images(2, 2, |_, _| {
                thread::sleep(std::time::Duration::from_millis(2))
            });
            INSIDE.set(false);
        };
        callers.install(|| (0..16).into_par_iter().with_max_len(1).for_each(call));
    }
}
