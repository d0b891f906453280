//! The threads that compute the layers of a batch, or the passes over an image, together.
//!
//! A layer of one chip takes a few hundred microseconds, and waking a thread takes a good part of
//! that. So the helpers of a team stay awake from its first layer to its last. The leader never
//! waits for one that has not begun a piece, since it can do all the pieces itself.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock, TryLockError};

use crate::buffer::Buffer;
use crate::reuse::ReusePool;

/// A waiting thread looks this many times before it offers its core to other threads.
const LOOKS_BEFORE_YIELDING: usize = 64;

/// Does the piece with a number, in some scratch memory.
type Work<'a> = dyn Fn(usize, &mut Buffer) + Sync + 'a;

/// The leader's hold on its team.
pub struct Team<'a> {
    board: &'a Board,
}

/// What all members see.
struct Board {
    members: Vec<Member>,
    /// The work under way, and the number of its pieces. A helper holds a lock while it takes part.
    task: RwLock<Option<(&'static Work<'static>, usize)>>,
    /// How many tasks have been put up.
    tasks: AtomicUsize,
    is_over: AtomicBool,
}

/// Each member is on cache lines of its own.
#[repr(align(128))]
struct Member {
    /// How many pieces of this member's share have been taken.
    taken: AtomicUsize,
    scratch: Mutex<Buffer>,
}

/// Calls a function when it is dropped, also by a panic.
struct Finally<F: Fn()>(F);

impl<F: Fn()> Drop for Finally<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

impl Team<'_> {
    /// Runs `lead` with a team of so many `threads`. If those are several, the others are taken
    /// from the pool that this thread belongs to.
    pub fn gather<R>(
        threads: usize,
        scratch: &ReusePool<Buffer>,
        lead: impl FnOnce(&mut Team<'_>) -> R,
    ) -> R {
        let member = |_| Member {
            taken: AtomicUsize::new(0),
            scratch: Mutex::new(scratch.take()),
        };
        let board = Board {
            members: (0..threads).map(member).collect(),
            task: RwLock::new(None),
            tasks: AtomicUsize::new(0),
            is_over: AtomicBool::new(false),
        };
        let result = board.with_helpers(|| lead(&mut Team { board: &board }));
        for member in board.members.iter().rev() {
            let buffer = std::mem::take(&mut *locked(&member.scratch));
            scratch.idle().push(buffer);
        }
        result
    }

    pub fn threads(&self) -> usize {
        self.board.members.len()
    }

    /// Calls `work` once with each number below `pieces`, and with the scratch memory of the thread
    /// that takes it. Each thread starts on its own share of the numbers, and then helps with
    /// others.
    pub fn share(&mut self, pieces: usize, work: impl Fn(usize, &mut Buffer) + Sync) {
        let board = self.board;
        for member in &board.members {
            member.taken.store(0, Relaxed);
        }
        // SAFETY: the task is taken down before this function returns or unwinds, and that waits
        // for every helper that is using it.
        let lasting = unsafe { std::mem::transmute::<&Work<'_>, &'static Work<'static>>(&work) };
        let _take_down = Finally(|| board.put_up(None));
        board.put_up(Some((lasting, pieces)));
        board.tasks.fetch_add(1, Release);
        board.take_pieces(0, &work, pieces);
    }

    /// Gives each of the `parts` to `work`, as [`Team::share`] does with numbers. The results are
    /// in the order of the parts.
    pub fn map<T: Send, R: Send>(
        &mut self,
        parts: impl IntoIterator<Item = T>,
        work: impl Fn(T) -> R + Sync,
    ) -> Vec<R> {
        let waiting: Vec<_> = parts
            .into_iter()
            .map(|part| Mutex::new(Some(part)))
            .collect();
        let results: Vec<_> = waiting.iter().map(|_| Mutex::new(None)).collect();
        self.share(waiting.len(), |piece, _| {
            let part = locked(&waiting[piece]).take();
            *locked(&results[piece]) = part.map(&work);
        });
        let taken = results.iter().map(|result| locked(result).take());
        taken
            .map(|result| result.expect("each piece is done"))
            .collect()
    }
}

impl Board {
    fn with_helpers<R>(&self, lead: impl FnOnce() -> R) -> R {
        if self.members.len() == 1 {
            return lead();
        }
        rayon::in_place_scope(|scope| {
            let _dismiss = Finally(|| self.is_over.store(true, Release));
            for number in 1..self.members.len() {
                scope.spawn(move |_| self.help(number));
            }
            lead()
        })
    }

    /// Replaces the task, once no helper is at work on the one before.
    fn put_up(&self, task: Option<(&'static Work<'static>, usize)>) {
        let mut slot = wait_for(|| match self.task.try_write() {
            Ok(slot) => Some(slot),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        });
        *slot = task;
    }

    fn help(&self, number: usize) {
        let mut seen = 0;
        loop {
            let has_news = || self.tasks.load(Acquire) != seen || self.is_over.load(Acquire);
            wait_for(|| has_news().then_some(()));
            if self.is_over.load(Acquire) {
                return;
            }
            seen = self.tasks.load(Acquire);
            // If the lock is taken, the leader is already taking the task down.
            if let Ok(task) = self.task.try_read()
                && let Some((work, pieces)) = *task
            {
                self.take_pieces(number, work, pieces);
            }
        }
    }

    /// Has the member with this number do pieces until none is left.
    fn take_pieces(&self, number: usize, work: &Work<'_>, pieces: usize) {
        let count = self.members.len();
        let mut scratch = locked(&self.members[number].scratch);
        for owner in (number..count).chain(0..number) {
            let share = owner * pieces / count..(owner + 1) * pieces / count;
            let take = || share.start + self.members[owner].taken.fetch_add(1, Relaxed);
            for piece in std::iter::repeat_with(take).take_while(|piece| share.contains(piece)) {
                work(piece, &mut scratch);
            }
        }
    }
}

/// Locks a mutex, whether or not a thread has panicked with it.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls `look` until it finds something, and does not sleep meanwhile.
fn wait_for<T>(mut look: impl FnMut() -> Option<T>) -> T {
    loop {
        for _ in 0..LOOKS_BEFORE_YIELDING {
            if let Some(found) = look() {
                return found;
            }
            std::hint::spin_loop();
        }
        std::thread::yield_now();
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use rayon::ThreadPoolBuilder;

    use super::*;

    fn with_team(threads: usize, workers: usize, lead: impl FnOnce(&mut Team<'_>) + Send) {
        let pool = ThreadPoolBuilder::new()
            .num_threads(workers)
            .build()
            .unwrap();
        pool.install(|| Team::gather(threads, &ReusePool::default(), lead));
    }

    #[test]
    fn each_piece_is_done_once_before_the_next_task_even_if_no_helper_comes() {
        for (threads, workers) in [(1, 1), (3, 3), (4, 1)] {
            with_team(threads, workers, |team| {
                for pieces in (0..40).cycle().take(2000) {
                    let counts: Vec<AtomicUsize> = (0..pieces).map(|_| 0.into()).collect();
                    team.share(pieces, |piece, _| {
                        counts[piece].fetch_add(1, Relaxed);
                    });
                    assert!(counts.into_iter().all(|count| count.into_inner() == 1));
                }
            });
        }
    }

    #[test]
    fn a_panic_in_any_piece_reaches_the_caller() {
        for failing in 0..8 {
            let lead = |team: &mut Team<'_>| team.share(8, |piece, _| assert_ne!(piece, failing));
            assert!(catch_unwind(AssertUnwindSafe(|| with_team(3, 3, lead))).is_err());
        }
    }
}
