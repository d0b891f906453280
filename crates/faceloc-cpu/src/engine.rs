//! What the ways of running a graph have in common.

use std::time::{Duration, Instant};

use faceloc_tensor::{Cells, Guide, Job};
use rayon::prelude::*;

use crate::buffer::Buffer;
use crate::memory::Shortage;

/// How some images are to be run.
#[derive(Clone, Copy)]
pub struct Orders<'a> {
    pub threshold: f32,
    /// 1 for this thread alone, or else so many of the pool that this thread belongs to.
    pub threads: usize,
    pub clock: Clock,
    /// For a single image.
    pub guide: Option<&'a dyn Guide>,
}

/// Reading the time for each row of each layer costs a few per cent, so only a profile does it.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub is_on: bool,
}

pub struct Stopwatch(Option<Instant>);

impl Clock {
    pub fn start(self) -> Stopwatch {
        Stopwatch(self.is_on.then(Instant::now))
    }
}

impl Stopwatch {
    pub fn elapsed(&self) -> Duration {
        self.0.map_or(Duration::ZERO, |start| start.elapsed())
    }
}

/// A graph, packed for one instruction set.
pub trait Engine: Send + Sync {
    /// The names of an [`Outcome`]'s times.
    fn stages(&self) -> Vec<String>;

    /// The most images that gain by going through the layers together.
    fn most_together(&self) -> usize;

    /// Runs from one to that many images. What has to be whole goes into `store`.
    fn run(
        &self,
        jobs: &[Job<'_>],
        orders: Orders<'_>,
        store: &mut Buffer,
    ) -> Result<Vec<Outcome>, Shortage>;
}

/// An [`Engine`] that takes one image at a time.
pub trait ImageEngine: Send + Sync {
    fn stages(&self) -> Vec<String>;

    fn run(
        &self,
        job: Job<'_>,
        orders: Orders<'_>,
        store: &mut Buffer,
    ) -> Result<Outcome, Shortage>;
}

impl<E: ImageEngine> Engine for E {
    fn stages(&self) -> Vec<String> {
        ImageEngine::stages(self)
    }

    fn most_together(&self) -> usize {
        1
    }

    fn run(
        &self,
        jobs: &[Job<'_>],
        orders: Orders<'_>,
        store: &mut Buffer,
    ) -> Result<Vec<Outcome>, Shortage> {
        jobs.iter()
            .map(|&job| ImageEngine::run(self, job, orders, store))
            .collect()
    }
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
        self.times
            .resize(self.times.len().max(stage + 1), Duration::ZERO);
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
            times
                .into_iter()
                .enumerate()
                .for_each(|(stage, time)| self.spent(stage, time / at_once as u32));
        }
        Ok(())
    }
}
