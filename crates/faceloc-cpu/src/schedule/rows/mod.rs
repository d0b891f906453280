//! The schedule for large images.
//!
//! A graph is cut into a few passes, and a pass streams rows through layers that follow each other.
//! So only the maps at which the graph branches are stored. A chain of layers is one pass and
//! stores nothing, and YuNet's first pass goes from the pixels down to a stride of 8.

mod blank;
mod head;
mod level;
mod pass;
mod planning;
mod queue;
mod regions;
mod sources;
mod stream;
mod tiles;
mod windows;

use std::ops::RangeInclusive;

use faceloc_tensor::{Graph, Job, Layout, Pixels, Plan, QUARTER, Region, Size};
use level::{FirstMap, LevelRun, Worker};
use planning::Passes;

use super::interface::{Outcome, RunContext, RunError, Schedule};
use super::store::Store;
use super::timing::Phase;
use crate::images::{RgbBuffer, reduced, upsampled};
use crate::isa::Isa;
use crate::kernels::Chooser;
use crate::pyramid::Pyramid;
use crate::reuse::ReusePool;
use crate::simd::Simd;
use crate::team::Team;

pub struct RowSchedule<S> {
    simd: S,
    /// The same instruction set, for the loops that are not generic.
    isa: Isa,
    graph: Graph,
    passes: Passes,
    workers: ReusePool<Worker>,
}

impl<S: Simd> RowSchedule<S> {
    pub fn new(simd: S, isa: Isa, graph: &Graph, chooser: Chooser<'_>) -> Self {
        Self {
            simd,
            isa,
            graph: graph.clone(),
            passes: Passes::new(simd, graph, chooser),
            workers: ReusePool::default(),
        }
    }

    fn run_image(
        &self,
        job: Job<'_>,
        context: RunContext<'_>,
        store: &mut Store,
        team: &mut Team<'_>,
    ) -> Result<Outcome, RunError> {
        let mut outcome = Outcome::default();
        if context
            .guide
            .is_some_and(|guide| guide.wants(&outcome.cells).is_empty())
        {
            return Ok(outcome);
        }
        let stopwatch = context.clock.start();
        let enlarged = upsampled(self.simd, job, team)?;
        outcome.add_time(Phase::Upsample, stopwatch.elapsed());

        match self.graph.input().layout {
            Layout::Pyramid => {
                let image = enlarged.as_ref().map_or(job.pixels, RgbBuffer::pixels);
                self.run_canvas(image, job.plan, context, store, team, &mut outcome)?;
            }
            Layout::Padded { .. } | Layout::Chip { .. } => {
                self.run_levels(job, enlarged, context, store, team, &mut outcome)?;
            }
        }
        Ok(outcome)
    }

    /// Runs the graph once, on the canvas that holds all the levels of `image`.
    fn run_canvas(
        &self,
        image: Pixels<'_>,
        plan: &Plan,
        context: RunContext<'_>,
        store: &mut Store,
        team: &mut Team<'_>,
        outcome: &mut Outcome,
    ) -> Result<(), RunError> {
        let stopwatch = context.clock.start();
        let input = self.graph.input();
        let mut pyramid = Pyramid::new(
            self.simd,
            image,
            input,
            plan,
            &mut store.levels,
            team.threads(),
        )?;
        let level = self.level(0, plan.canvas, context);
        if let Some(guide) = context.guide
            && let Some(guided) = level.search_guided(guide, &mut pyramid, team)?
        {
            *outcome = guided;
            return Ok(());
        }
        pyramid.prepare(std::iter::once(Region::whole(plan.canvas)), team);
        outcome.add_time(Phase::Pyramid, stopwatch.elapsed());
        level.run_passes(FirstMap::Canvas(&pyramid), &mut store.maps, team, outcome)
    }

    /// Runs the graph on each level by itself. `latest` is level 0, unless that is the job's image.
    fn run_levels(
        &self,
        job: Job<'_>,
        mut latest: Option<RgbBuffer>,
        context: RunContext<'_>,
        store: &mut Store,
        team: &mut Team<'_>,
        outcome: &mut Outcome,
    ) -> Result<(), RunError> {
        for (number, size) in (0..).zip(self.graph.input().sizes(job.plan)) {
            if number > 0 {
                let stopwatch = context.clock.start();
                let above = latest.as_ref().map_or(job.pixels, RgbBuffer::pixels);
                latest = Some(reduced::<QUARTER>(self.isa, above, team)?);
                outcome.add_time(Phase::Levels, stopwatch.elapsed());
            }
            let pixels = latest.as_ref().map_or(job.pixels, RgbBuffer::pixels);
            let level = self.level(number, size, context);
            level.run_passes(FirstMap::Pixels(pixels), &mut store.maps, team, outcome)?;
        }
        Ok(())
    }

    fn level<'a>(
        &'a self,
        number: u8,
        first_map: Size,
        context: RunContext<'a>,
    ) -> LevelRun<'a, S> {
        LevelRun {
            simd: self.simd,
            graph: &self.graph,
            passes: &self.passes,
            workers: &self.workers,
            number,
            sizes: self.graph.sizes(first_map),
            context,
        }
    }
}

impl<S: Simd> Schedule for RowSchedule<S> {
    fn together(&self) -> RangeInclusive<usize> {
        1..=1
    }

    fn run(
        &self,
        jobs: &[Job<'_>],
        context: RunContext<'_>,
        store: &mut Store,
    ) -> Result<Vec<Outcome>, RunError> {
        Team::gather(context.threads, &ReusePool::default(), |team| {
            let run = |&job| self.run_image(job, context, store, team);
            jobs.iter().map(run).collect()
        })
    }
}
