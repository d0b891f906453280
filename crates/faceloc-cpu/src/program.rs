//! A graph that is loaded on the processor, and how a batch is shared among the threads.

use std::collections::BTreeMap;
use std::sync::Arc;

use faceloc_tensor::{BackendError, Cells, Guide, Job, Program, RunOptions, Size, Stage};

use crate::schedule::{Clock, Outcome, RunContext, RunError, Schedule, StorePool};
use crate::team::Staff;
use crate::threads::Threads;

/// A batch works on images of at most this many upsampled pixels at once, and on at least one
/// image. A pixel takes about ten bytes. A thread without an image of its own helps with another's.
const PIXELS_AT_ONCE: usize = 64 << 20;

/// A graph on a [`Cpu`](crate::Cpu).
pub struct CpuProgram {
    schedule: Box<dyn Schedule>,
    threads: Arc<Threads>,
    stores: Arc<StorePool>,
}

impl CpuProgram {
    pub(crate) fn new(
        schedule: Box<dyn Schedule>,
        threads: Arc<Threads>,
        stores: Arc<StorePool>,
    ) -> Self {
        Self {
            schedule,
            threads,
            stores,
        }
    }

    /// Runs one job without the pool of threads, for a caller that the pool's workers may wait for.
    pub fn run_on_this_thread(
        &self,
        job: Job<'_>,
        options: RunOptions<'_>,
    ) -> Result<Cells, BackendError> {
        Ok(self
            .run_group(&[job], RunContext::new(options, Staff::ALONE))?
            .remove(0)
            .cells)
    }

    /// Works like [`Program::run`], but searches a job that has a guide only where that leads.
    pub fn run_guided(
        &self,
        jobs: &[Job<'_>],
        guides: &[Option<&dyn Guide>],
        options: RunOptions<'_>,
    ) -> Result<Vec<Cells>, BackendError> {
        let run_job = |index: usize, staff: Staff<'_>| {
            let context = RunContext {
                guide: guides[index],
                ..RunContext::new(options, staff)
            };
            Ok(self
                .run_group(&jobs[index..=index], context)?
                .remove(0)
                .cells)
        };
        let results = self
            .threads
            .for_images(jobs.len(), images_at_once(jobs), run_job);
        results.into_iter().collect()
    }

    /// Cuts the jobs into groups that go through the layers together, and runs up to `at_once`
    /// groups at a time.
    fn run_in_groups(
        &self,
        jobs: &[Job<'_>],
        options: RunOptions<'_>,
        at_once: usize,
        clock: Clock,
    ) -> Result<Vec<Outcome>, BackendError> {
        let jobs_per_thread = jobs
            .len()
            .div_ceil(self.threads.count().min(at_once.max(1)));
        let (least, most) = self.schedule.together().into_inner();
        let group_count = jobs.len().div_ceil(jobs_per_thread.clamp(least, most));
        let group_len = jobs.len().div_ceil(group_count.max(1)).max(1);
        let groups: Vec<&[Job<'_>]> = jobs.chunks(group_len).collect();
        let run_group = |index: usize, staff: Staff<'_>| {
            let context = RunContext {
                clock,
                ..RunContext::new(options, staff)
            };
            self.run_group(groups[index], context)
        };
        let mut outcomes = Vec::with_capacity(jobs.len());
        for group in self.threads.for_images(groups.len(), at_once, run_group) {
            outcomes.extend(group?);
        }
        Ok(outcomes)
    }

    fn run_group(
        &self,
        jobs: &[Job<'_>],
        context: RunContext<'_>,
    ) -> Result<Vec<Outcome>, BackendError> {
        let attempt = || {
            context.check_cancelled()?;
            let mut store = self.stores.take();
            let outcomes = self.schedule.run(jobs, context, &mut store)?;
            self.stores.put_back(store);
            Ok(outcomes)
        };
        let mut result = attempt();
        // The memory that is kept for other images may be all that is lacking.
        if matches!(result, Err(RunError::OutOfMemory)) && self.stores.clear() {
            result = attempt();
        }
        #[cfg(target_arch = "x86_64")]
        crate::bf16::x86::release_tiles();
        result.map_err(|error| match error {
            RunError::OutOfMemory => out_of_memory(jobs[0]),
            RunError::Cancelled => BackendError::cancelled(),
        })
    }
}

fn images_at_once(jobs: &[Job<'_>]) -> usize {
    let areas = jobs.iter().map(|job| job.plan.levels[0].size.area());
    PIXELS_AT_ONCE / areas.max().unwrap_or(1)
}

fn out_of_memory(job: Job<'_>) -> BackendError {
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
    fn run(&self, jobs: &[Job<'_>], options: RunOptions<'_>) -> Result<Vec<Cells>, BackendError> {
        let outcomes = self.run_in_groups(jobs, options, images_at_once(jobs), Clock::Off)?;
        Ok(outcomes.into_iter().map(|outcome| outcome.cells).collect())
    }

    fn profile(
        &self,
        jobs: &[Job<'_>],
        options: RunOptions<'_>,
    ) -> Result<Vec<Stage>, BackendError> {
        let mut totals = BTreeMap::new();
        for outcome in self.run_in_groups(jobs, options, 1, Clock::On)? {
            for (phase, time) in outcome.times {
                *totals.entry(phase).or_default() += time;
            }
        }
        let stages = totals.into_iter().map(|(phase, time)| Stage {
            name: phase.to_string(),
            time,
        });
        Ok(stages.collect())
    }
}
