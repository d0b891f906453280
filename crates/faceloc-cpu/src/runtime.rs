//! The processor as a device, and a graph that is loaded on it.

use std::sync::Arc;
use std::time::Duration;

use faceloc_tensor::{
    BackendError, Cells, Graph, Guide, Job, Pixels, Program, Runtime, Size, Stage,
};

use crate::Isa;
use crate::buffer::Buffer;
use crate::engine::{Clock, Engine, Orders, Outcome};
use crate::memory::{Shelf, Shortage};
use crate::reduce::reduced;
use crate::threads::Threads;
use crate::upsample::Packed;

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
        Self {
            isa,
            threads: Arc::new(Threads::new(threads)),
            stores: Arc::default(),
        }
    }

    /// The mean of each block of `SIDE`×`SIDE` pixels, of which there is at least one. It is `None` if memory is short.
    pub fn reduced<const SIDE: usize>(&self, image: Pixels<'_>) -> Option<Packed> {
        self.threads
            .each(1, 1, |_, threads| {
                reduced::<SIDE>(self.isa, image, threads > 1).ok()
            })
            .remove(0)
    }
}

impl Runtime for Cpu {
    type Program = CpuProgram;

    fn load(&self, graph: &Graph) -> Result<CpuProgram, BackendError> {
        let lacking = || {
            BackendError::new(format!(
                "this processor has no {} instructions",
                self.isa.name()
            ))
        };
        Ok(CpuProgram {
            cpu: self.clone(),
            engine: self.isa.engine(graph).ok_or_else(lacking)?,
        })
    }
}

impl CpuProgram {
    /// The device, for another graph to share.
    pub fn cpu(&self) -> &Cpu {
        &self.cpu
    }

    /// Runs one job without the pool, for a caller that others wait for.
    pub fn run_on_this_thread(&self, job: Job<'_>, threshold: f32) -> Result<Cells, BackendError> {
        let orders = Orders {
            threshold,
            threads: 1,
            clock: Clock::default(),
            guide: None,
        };
        Ok(self.run_together(&[job], orders)?.remove(0).cells)
    }

    /// As [`Program::run`], but a job that has a guide is searched only where that leads.
    pub fn run_guided(
        &self,
        jobs: &[Job<'_>],
        guides: &[Option<&dyn Guide>],
        threshold: f32,
    ) -> Result<Vec<Cells>, BackendError> {
        let one = |index: usize, threads: usize| {
            let orders = Orders {
                threshold,
                threads,
                clock: Clock::default(),
                guide: guides[index],
            };
            Ok(self
                .run_together(&jobs[index..=index], orders)?
                .remove(0)
                .cells)
        };
        self.cpu
            .threads
            .each(jobs.len(), at_once(jobs), one)
            .into_iter()
            .collect()
    }

    fn outcomes(
        &self,
        jobs: &[Job<'_>],
        threshold: f32,
        at_once: usize,
        clock: Clock,
    ) -> Result<Vec<Outcome>, BackendError> {
        let for_each_thread = jobs
            .len()
            .div_ceil(self.cpu.threads.count().min(at_once.max(1)));
        let groups: Vec<&[Job<'_>]> = jobs
            .chunks(for_each_thread.clamp(1, self.engine.most_together()))
            .collect();
        let one = |index: usize, threads: usize| {
            self.run_together(
                groups[index],
                Orders {
                    threshold,
                    threads,
                    clock,
                    guide: None,
                },
            )
        };
        let outcomes: Result<Vec<_>, _> = self
            .cpu
            .threads
            .each(groups.len(), at_once, one)
            .into_iter()
            .collect();
        Ok(outcomes?.into_iter().flatten().collect())
    }

    fn run_together(
        &self,
        jobs: &[Job<'_>],
        orders: Orders<'_>,
    ) -> Result<Vec<Outcome>, BackendError> {
        let stores = &self.cpu.stores;
        let attempt = || {
            let mut store = stores.take();
            let outcomes = self.engine.run(jobs, orders, &mut store)?;
            stores.put_back(store);
            Ok(outcomes)
        };
        // What is kept for other images may be all that is lacking.
        let outcomes = attempt().or_else(|Shortage| {
            if stores.clear() {
                attempt()
            } else {
                Err(Shortage)
            }
        });
        outcomes.map_err(|Shortage| shortage(jobs[0]))
    }
}

fn at_once(jobs: &[Job<'_>]) -> usize {
    PIXELS_AT_ONCE
        / jobs
            .iter()
            .map(|job| job.plan.levels[0].size.area())
            .max()
            .unwrap_or(1)
}

fn shortage(job: Job<'_>) -> BackendError {
    let Size { width, height } = job.pixels.size();
    let reason = format!("there is not enough memory to search {width}×{height} pixels");
    match job.plan.upsample() {
        0 => BackendError::out_of_memory(reason)
            .fix("free some memory, or raise min_face (--min-face)"),
        times => BackendError::out_of_memory(format!("{reason} at upsample {times}"))
            .fix("free some memory, or upsample less"),
    }
}

impl Program for CpuProgram {
    fn run(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Cells>, BackendError> {
        let outcomes = self.outcomes(jobs, threshold, at_once(jobs), Clock::default())?;
        Ok(outcomes.into_iter().map(|outcome| outcome.cells).collect())
    }

    fn profile(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Stage>, BackendError> {
        let outcomes = self.outcomes(jobs, threshold, 1, Clock { is_on: true })?;
        let total = |stage: usize| {
            outcomes
                .iter()
                .filter_map(|outcome| outcome.times.get(stage))
                .sum::<Duration>()
        };
        Ok(self
            .engine
            .stages()
            .into_iter()
            .enumerate()
            .map(|(stage, name)| Stage {
                name,
                time: total(stage),
            })
            .collect())
    }
}
