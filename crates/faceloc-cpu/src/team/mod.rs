//! The threads that compute the layers of a batch, or the passes over an image, together.
//!
//! A layer of one chip takes a few hundred microseconds, and waking a thread takes a good part of
//! that. So the helpers of a team stay awake from its first layer to its last. The leader never
//! waits for one that has not begun a piece, since it can do all the pieces itself.

mod board;
mod vacancies;
mod waiting;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use board::Board;
use rayon::ThreadPool;
pub use vacancies::Vacancies;
pub use waiting::{OwnLines, locked};

use crate::buffer::Buffer;
use crate::reuse::ReusePool;

/// The threads that a run may take: the one that it starts on, and some of a pool's.
#[derive(Clone, Copy)]
pub struct Staff<'a> {
    /// So many are free, or soon will be.
    pub threads: usize,
    pub pool: Option<&'a ThreadPool>,
    /// Up to so many may take part. The further ones come by `vacancies`.
    pub seats: usize,
    pub vacancies: Option<&'a Vacancies>,
}

impl Staff<'_> {
    pub const ALONE: Self = Self {
        threads: 1,
        seats: 1,
        pool: None,
        vacancies: None,
    };
}

/// The leader's hold on its team, which is dismissed when this is dropped.
pub struct Team<'a> {
    board: Arc<Board>,
    expected: usize,
    scratch: &'a ReusePool<Buffer>,
}

impl Drop for Team<'_> {
    fn drop(&mut self) {
        let buffers = self.board.dismiss().take(self.expected);
        self.scratch.idle().extend(buffers);
    }
}

/// Helps a team that still has a free seat, and then stays awake for a moment for the next one.
fn join_if_wanted(board: &Board) {
    if let Some(seat) = board.fill_a_seat() {
        board.help(seat);
    }
    waiting::linger();
}

impl<'a> Team<'a> {
    /// Makes this thread the leader of a team, whose members have buffers from `scratch`.
    pub fn gather(staff: Staff<'_>, scratch: &'a ReusePool<Buffer>) -> Self {
        let mut buffers = scratch.take_many(staff.threads);
        buffers.resize_with(staff.seats, Buffer::default);
        let board = Arc::new(Board::new(buffers));
        if let Some(pool) = staff.pool {
            for _ in 1..staff.threads {
                let board = board.clone();
                pool.spawn(move || join_if_wanted(&board));
            }
        }
        if let Some(vacancies) = staff.vacancies {
            vacancies.post(board.clone());
        }
        Self {
            board,
            expected: staff.threads,
            scratch,
        }
    }

    /// The threads that work should be cut for: those that have come, or are known to be coming.
    pub fn threads(&self) -> usize {
        if self.expected == self.seats() {
            return self.expected;
        }
        self.expected.max(self.board.members())
    }

    /// The most threads that may take part.
    pub fn seats(&self) -> usize {
        self.board.seats()
    }

    /// Calls `work` once with each number below `pieces`, and with the scratch memory of the thread
    /// that takes it. Each thread starts on its own share of the numbers, and then helps with
    /// others.
    pub fn share(&mut self, pieces: usize, work: impl Fn(usize, &mut Buffer) + Sync) {
        // SAFETY: only this team leads its board, and it is borrowed for the call.
        unsafe { self.board.lead(pieces, &work) };
    }

    /// The numbers that a thread starts on in [`Team::share`], for the thread that has `piece`
    /// among them.
    pub fn share_with(piece: usize, pieces: usize, seats: usize) -> Range<usize> {
        let owner = ((piece + 1) * seats - 1) / pieces;
        board::share_of(owner, pieces, seats)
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

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;

    use rayon::ThreadPoolBuilder;

    use super::*;

    fn with_team(threads: usize, workers: usize, lead: impl FnOnce(&mut Team<'_>)) {
        let pool = ThreadPoolBuilder::new()
            .num_threads(workers)
            .build()
            .unwrap();
        let staff = Staff {
            threads,
            seats: threads,
            pool: Some(&pool),
            vacancies: None,
        };
        lead(&mut Team::gather(staff, &ReusePool::default()));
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
    fn each_piece_is_in_its_own_share() {
        for (pieces, seats) in ndarray::indices((40, 17)) {
            let is_in_share = |piece| Team::share_with(piece, pieces, seats + 1).contains(&piece);
            assert!((0..pieces).all(is_in_share), "{pieces} {seats}");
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
