//! What the two ways of running a graph have in common.

use std::time::Duration;

use faceloc_tensor::{Cells, Job};
use rayon::prelude::*;

use crate::buffer::Buffer;
use crate::memory::Shortage;

/// A graph, packed for one instruction set.
pub trait Engine: Send + Sync {
    /// The names of an [`Outcome`]'s times.
    fn stages(&self) -> Vec<String>;

    /// Runs one image: on this thread, or cut up for `threads` threads of the pool that this thread belongs to. What
    /// has to be whole goes into `store`.
    fn run(&self, job: Job<'_>, threshold: f32, threads: usize, store: &mut Buffer) -> Result<Outcome, Shortage>;
}

/// What an image or a part of one gave.
#[derive(Default)]
pub struct Outcome {
    pub cells: Cells,
    /// For each of the engine's stages.
    pub times: Vec<Duration>,
}

impl Outcome {
    pub fn spent(&mut self, stage: usize, time: Duration) {
        self.times.resize(self.times.len().max(stage + 1), Duration::ZERO);
        self.times[stage] += time;
    }

    /// Runs `work` on each part, on the current pool if there are several `threads`, and adds what they give.
    pub fn add_parts<T: Send>(
        &mut self,
        parts: Vec<T>,
        threads: usize,
        work: impl Fn(T) -> Result<Self, Shortage> + Send + Sync,
    ) -> Result<(), Shortage> {
        let at_once = threads.min(parts.len());
        let outcomes: Result<Vec<Self>, Shortage> = match at_once {
            0 | 1 => parts.into_iter().map(work).collect(),
            _ => parts.into_par_iter().with_max_len(1).map(work).collect(),
        };
        for Self { cells, times } in outcomes? {
            self.cells.append(cells)?;
            times.into_iter().enumerate().for_each(|(stage, time)| self.spent(stage, time / at_once as u32));
        }
        Ok(())
    }
}
