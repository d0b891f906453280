//! The schedule for large images.
//!
//! A graph is cut into a few passes, and a pass streams rows through layers that follow each other.
//! So only the maps at which the graph branches are stored. A chain of layers is one pass and
//! stores nothing, and YuNet's first pass goes from the pixels down to a stride of 8.

mod blank;
mod head;
mod leg;
mod level;
mod pass;
mod planning;
mod queue;
mod regions;
mod route;
mod search;
mod sources;
mod stored;
mod stream;
mod tiles;
mod windows;

use std::ops::RangeInclusive;

use faceloc_tensor::{Graph, Job, Layout, Pixels, Plan, QUARTER, Region};
use leg::{FirstMap, Worker};
use planning::Passes;
pub use planning::align_tiles;
pub use route::Route;
use search::Search;
pub use sources::PixelRows;
pub use stream::Stream;
pub use tiles::cut as cut_into_tiles;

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
        search: &mut Search<'_, '_, S>,
        store: &mut Store,
    ) -> Result<(), RunError> {
        let RunContext { guide, clock, .. } = search.context;
        if guide.is_some_and(|guide| guide.wants(&search.outcome.cells).is_empty()) {
            return Ok(());
        }
        let stopwatch = clock.start();
        let enlarged = upsampled(self.simd, job, search.team)?;
        search
            .outcome
            .add_time(Phase::Upsample, stopwatch.elapsed());

        let image = enlarged.as_ref().map_or(job.pixels, RgbBuffer::pixels);
        match self.graph.input().layout {
            Layout::Pyramid => self.run_canvas(image, job.plan, search, store),
            Layout::Padded { .. } | Layout::Chip { .. } => {
                self.run_levels(image, job.plan, search, store)
            }
        }
    }

    /// Runs the graph once, on the canvas that holds all the levels of `image`.
    fn run_canvas(
        &self,
        image: Pixels<'_>,
        plan: &Plan,
        search: &mut Search<'_, '_, S>,
        Store {
            levels,
            maps,
            common,
        }: &mut Store,
    ) -> Result<(), RunError> {
        let stopwatch = search.context.clock.start();
        let input = self.graph.input();
        let mut pyramid = Pyramid::new(self.simd, image, input, plan, levels, search.team)?;
        if let Some(guide) = search.context.guide
            && search.run_guided(guide, &mut pyramid)?
        {
            return Ok(());
        }
        pyramid.prepare(std::iter::once(Region::whole(plan.canvas)), search.team);
        search.outcome.add_time(Phase::Pyramid, stopwatch.elapsed());
        let canvas = (FirstMap::Canvas(&pyramid), plan.canvas);
        search.run_passes(std::iter::once(canvas), maps, common)
    }

    /// Runs the graph on `image`, and on each smaller level.
    fn run_levels(
        &self,
        image: Pixels<'_>,
        plan: &Plan,
        search: &mut Search<'_, '_, S>,
        store: &mut Store,
    ) -> Result<(), RunError> {
        let sizes = self.graph.input().sizes(plan);
        let stopwatch = search.context.clock.start();
        let mut smaller: Vec<RgbBuffer> = Vec::new();
        for _ in 1..sizes.len() {
            let above = smaller.last().map_or(image, RgbBuffer::pixels);
            smaller.push(reduced::<QUARTER>(self.isa, above, search.team)?);
        }
        if !smaller.is_empty() {
            search.outcome.add_time(Phase::Levels, stopwatch.elapsed());
        }

        let levels = std::iter::once(image).chain(smaller.iter().map(RgbBuffer::pixels));
        let first_maps = levels.map(FirstMap::Pixels).zip(sizes);
        search.run_passes(first_maps, &mut store.maps, &mut store.common)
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
        let scratch = ReusePool::default();
        let mut team = Team::gather(context.staff, &scratch);
        let run = |&job| {
            let mut search = Search {
                simd: self.simd,
                graph: &self.graph,
                passes: &self.passes,
                context,
                team: &mut team,
                workers: self
                    .workers
                    .lend_many(context.staff.threads, context.staff.seats),
                outcome: Outcome::default(),
            };
            self.run_image(job, &mut search, store)?;
            Ok(search.outcome)
        };
        jobs.iter().map(run).collect()
    }
}
