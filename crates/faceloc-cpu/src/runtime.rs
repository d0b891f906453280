//! The processor as a device, and a graph that is loaded on it.

use std::sync::Arc;
use std::time::Duration;

use faceloc_tensor::{BackendError, Cells, Graph, Job, Program, Runtime, Size, Stage};

use crate::Isa;
use crate::buffer::Buffer;
use crate::engine::{Engine, Outcome};
use crate::memory::{Shelf, Shortage};
use crate::threads::Threads;

/// A batch works on images of at most this many upsampled pixels at once, and on at least one. Each takes about ten
/// bytes; a thread without an image of its own helps with another's.
const PIXELS_AT_ONCE: usize = 64 << 20;

/// An instruction set, with the threads and the memory that all its programs share.
#[derive(Clone)]
pub struct Cpu {
    isa: Isa,
    threads: Arc<Threads>,
    stores: Arc<Shelf<Buffer>>,
}

/// A graph on a [`Cpu`].
pub struct CpuProgram {
    cpu: Cpu,
    engine: Box<dyn Engine>,
}

impl Cpu {
    /// No thread is started until one is needed.
    pub fn new(isa: Isa, threads: usize) -> Self {
        Self { isa, threads: Arc::new(Threads::new(threads)), stores: Arc::default() }
    }
}

impl Runtime for Cpu {
    type Program = CpuProgram;

    fn load(&self, graph: &Graph) -> Result<CpuProgram, BackendError> {
        let lacking = || BackendError::new(format!("this processor has no {} instructions", self.isa.name()));
        Ok(CpuProgram { cpu: self.clone(), engine: self.isa.engine(graph).ok_or_else(lacking)? })
    }
}

impl CpuProgram {
    /// Runs one job without the pool, for a caller that others wait for.
    pub fn run_on_this_thread(&self, job: Job<'_>, threshold: f32) -> Result<Cells, BackendError> {
        Ok(self.run_one(job, threshold, 1)?.cells)
    }

    fn outcomes(&self, jobs: &[Job<'_>], threshold: f32, at_once: usize) -> Result<Vec<Outcome>, BackendError> {
        let one = |index: usize, threads: usize| self.run_one(jobs[index], threshold, threads);
        self.cpu.threads.each(jobs.len(), at_once, one).into_iter().collect()
    }

    fn run_one(&self, job: Job<'_>, threshold: f32, threads: usize) -> Result<Outcome, BackendError> {
        let stores = &self.cpu.stores;
        let attempt = || {
            let mut store = stores.take();
            let outcome = self.engine.run(job, threshold, threads, &mut store)?;
            stores.put_back(store);
            Ok(outcome)
        };
        // What is kept for other images may be all that is lacking.
        let outcome = attempt().or_else(|Shortage| if stores.clear() { attempt() } else { Err(Shortage) });
        outcome.map_err(|Shortage| shortage(job))
    }
}

fn shortage(job: Job<'_>) -> BackendError {
    let Size { width, height } = job.pixels.size();
    let reason = format!("there is not enough memory to search {width}×{height} pixels");
    match job.plan.upsample() {
        0 => BackendError::out_of_memory(reason).fix("free some memory, or raise min_face (--min-face)"),
        times => BackendError::out_of_memory(format!("{reason} at upsample {times}"))
            .fix("free some memory, or upsample less"),
    }
}

impl Program for CpuProgram {
    fn run(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Cells>, BackendError> {
        let largest = jobs.iter().map(|job| job.plan.levels[0].size.area()).max().unwrap_or(1);
        let outcomes = self.outcomes(jobs, threshold, PIXELS_AT_ONCE / largest)?;
        Ok(outcomes.into_iter().map(|outcome| outcome.cells).collect())
    }

    fn profile(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Stage>, BackendError> {
        let outcomes = self.outcomes(jobs, threshold, 1)?;
        let total = |stage: usize| outcomes.iter().filter_map(|outcome| outcome.times.get(stage)).sum::<Duration>();
        Ok(self
            .engine
            .stages()
            .into_iter()
            .enumerate()
            .map(|(stage, name)| Stage { name, time: total(stage) })
            .collect())
    }
}
