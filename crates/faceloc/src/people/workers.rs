//! Spreads a long job over threads, one step at a time, so that it can be watched and cancelled.

use std::ops::Range;

use rayon::iter::{IntoParallelIterator, ParallelIterator};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::cancel;
use crate::error::Error;

/// Some threads, and whoever waits for them.
pub struct Workers<'a> {
    /// Without a pool, the calling thread does all the work.
    pool: Option<ThreadPool>,
    on_progress: &'a mut dyn FnMut(u64),
}

impl<'a> Workers<'a> {
    /// Starts up to `threads` threads. `on_progress` is called on this thread after each step, with
    /// how much that step has done. Faces are compared in steps of so many pairs.
    pub fn new(threads: usize, on_progress: &'a mut dyn FnMut(u64)) -> Self {
        let pool_of = |threads| ThreadPoolBuilder::new().num_threads(threads).build().ok();
        let pool = (2..=threads).rev().find_map(pool_of);
        Self { pool, on_progress }
    }

    /// Does the `work` for each of some items, which is one step of this much `progress`.
    pub fn step<T: Send>(
        &mut self,
        items: Range<usize>,
        progress: usize,
        work: impl Fn(usize) -> T + Sync,
    ) -> Result<Vec<T>, Error> {
        cancel::check()?;
        let results = match &self.pool {
            Some(pool) => pool.install(|| items.into_par_iter().map(&work).collect()),
            None => items.map(work).collect(),
        };
        (self.on_progress)(progress as u64);
        Ok(results)
    }
}
