//! Spreads short pieces of work over threads that last for one call.
//!
//! They are plain threads. A caller that waited for a pool instead would, if it is a worker of another, take up that
//! one's tasks meanwhile. Nothing is left over for a fork to spoil, either.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

/// Starting a thread costs about as much as one piece.
const PIECES_FOR_A_THREAD: usize = 3;

/// At most so many threads at once, counting those of all callers.
pub struct Spread {
    most: usize,
    busy: AtomicUsize,
}

/// Counts threads as busy until it is dropped, also by a panic.
struct Busy<'a>(&'a AtomicUsize, usize);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Relaxed);
    }
}

impl Spread {
    pub fn new(threads: usize) -> Self {
        Self {
            most: threads.max(1),
            busy: AtomicUsize::new(0),
        }
    }

    /// `work` of each piece, in order. The caller takes part, and does it all where no thread can be had.
    pub fn map<P: Sync, T: Send>(&self, pieces: &[P], work: impl Fn(&P) -> T + Sync) -> Vec<T> {
        let idle = self.most.saturating_sub(self.busy.load(Relaxed));
        let threads = idle.min(pieces.len() / PIECES_FOR_A_THREAD).max(1);
        self.busy.fetch_add(threads, Relaxed);
        let _busy = Busy(&self.busy, threads);

        let next = AtomicUsize::new(0);
        let take_pieces = || {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            indices
                .map_while(|index| Some((index, work(pieces.get(index)?))))
                .collect::<Vec<_>>()
        };
        let mut done = thread::scope(|scope| {
            let start = |_| {
                thread::Builder::new()
                    .name("faceloc-faces".into())
                    .spawn_scoped(scope, take_pieces)
                    .ok()
            };
            let helpers: Vec<_> = (1..threads).map_while(start).collect();
            let mut done = take_pieces();
            for helper in helpers {
                done.extend(helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
            }
            done
        });
        done.sort_unstable_by_key(|&(index, _)| index);
        done.into_iter().map(|(_, result)| result).collect()
    }
}
