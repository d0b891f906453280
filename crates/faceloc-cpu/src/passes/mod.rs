//! A graph over a padded input, as a few passes in turn.
//!
//! A pass streams rows through layers that follow each other, so only the maps where the graph branches are stored.
//! Those are small: the first pass of a detector goes from the pixels down to a stride of 8.

mod head;
mod pass;
mod sources;
mod tiles;

use faceloc_tensor::{Graph, Job, MemoryPlan, Pixels, QUARTER, Region, Size};
use pass::{Origin, Pass, Sink, Split};
use sources::{Image, Maps, Sum};

use crate::buffer::{Buffer, LINE};
use crate::engine::{ImageEngine, Orders, Outcome};
use crate::memory::{self, Shelf, Shortage};
use crate::reduce::reduced;
use crate::simd::Simd;
use crate::stream::{Route, Source, Stream};
use crate::upsample::{Packed, upsampled};

const STAGES: [&str; 6] = [
    "upsample",
    "levels",
    "copies",
    "dense layers",
    "depthwise layers and pools",
    "heads",
];
const UPSAMPLE: usize = 0;
const LEVELS: usize = 1;
const COPIES: usize = 2;
const DENSE: usize = 3;
const BY_CHANNEL: usize = 4;
const HEADS: usize = 5;

pub struct PassEngine<S> {
    simd: S,
    graph: Graph,
    split: Split,
    /// One stream for a pass, and one for the details of its head.
    workers: Shelf<[Stream; 2]>,
}

/// One level of an image.
#[derive(Clone, Copy)]
struct Level<'a> {
    number: u8,
    pixels: Pixels<'a>,
    /// Of its first map.
    size: Size,
    orders: Orders<'a>,
}

/// What all the tiles of a pass share.
struct Shared<'a> {
    level: Level<'a>,
    pass: &'a Pass,
    route: Route<'a>,
    maps: Maps<'a>,
}

impl<S: Simd> PassEngine<S> {
    pub fn new(simd: S, graph: &Graph) -> Self {
        Self {
            simd,
            graph: graph.clone(),
            split: Split::new(simd, graph),
            workers: Shelf::default(),
        }
    }

    fn run_level(
        &self,
        level: Level<'_>,
        store: &mut Buffer,
        outcome: &mut Outcome,
    ) -> Result<(), Shortage> {
        let Orders { threads, clock, .. } = level.orders;
        let sizes = self.graph.sizes(level.size);
        let steps = &self.split.stored_steps;
        let floats =
            |map: faceloc_tensor::Map| (sizes[map.0].area() * steps[map.0]).next_multiple_of(LINE);
        let plan = MemoryPlan::new(&self.graph, &self.split.groups, floats);
        store.make_room(plan.total)?;
        memory::check_headroom(threads > 1)?;

        for pass in &self.split.passes {
            let (maps, output) = Maps::split(store, &plan, &sizes, steps, pass.stored());
            let mut route = Route::new(&pass.layers, sizes[pass.first.0]);
            (route.fork, route.clock) = (pass.fork(), clock);
            let regions = tiles::cut(&pass.layers, &route.sizes, threads);
            let step = pass.stored().map_or(0, |map| steps[map.0]);
            let tiles = tiles::share_out(regions, output, step);
            let shared = Shared {
                level,
                pass,
                route,
                maps,
            };
            outcome.add_parts(tiles, threads, |(region, rows)| {
                self.run_tile(&shared, region, rows)
            })?;
        }
        Ok(())
    }

    /// `rows` are the region's part of the pass's stored map, if it has one.
    fn run_tile(
        &self,
        shared: &Shared<'_>,
        region: Region,
        rows: Vec<&mut [f32]>,
    ) -> Result<Outcome, Shortage> {
        let Shared {
            level,
            pass,
            route,
            maps,
        } = shared;
        let source: &mut dyn Source = match &pass.origin {
            Origin::Pixels => &mut Image::new(self.simd, level.pixels, self.graph.input),
            Origin::Maps { terms, relu } => &mut Sum::new(self.simd, maps, terms, *relu),
        };
        self.workers.lend(|[stream, details]| {
            let mut outcome = Outcome::default();
            let start = route.clock.start();
            let mut run = stream.start(route, source, region.clone())?;
            let last_stage = match &pass.sink {
                Sink::Store(map) => {
                    for (y, to) in region.rows.zip(rows) {
                        copy_pixels(run.row(y), to, self.split.stored_steps[map.0]);
                    }
                    COPIES
                }
                Sink::Head(head) => {
                    outcome.cells = head.read(&mut run, region, route.output(), level, details)?;
                    HEADS
                }
            };
            let mut rest = start.elapsed();
            for (map, time) in stream.times().enumerate().take(pass.trunk_layers + 1) {
                let by_layer = |layer: usize| {
                    if pass.layers[layer].by_channel {
                        BY_CHANNEL
                    } else {
                        DENSE
                    }
                };
                outcome.spent(map.checked_sub(1).map_or(COPIES, by_layer), time);
                rest = rest.saturating_sub(time);
            }
            outcome.spent(last_stage, rest);
            Ok(outcome)
        })
    }
}

/// Copies a row whose pixels may be padded to another length.
fn copy_pixels((from, from_step): (&[f32], usize), to: &mut [f32], to_step: usize) {
    if from_step == to_step {
        return to.copy_from_slice(from);
    }
    let kept = from_step.min(to_step);
    for (to, from) in to
        .chunks_exact_mut(to_step)
        .zip(from.chunks_exact(from_step))
    {
        to[..kept].copy_from_slice(&from[..kept]);
        to[kept..].fill(0.0);
    }
}

impl<S: Simd> ImageEngine for PassEngine<S> {
    fn stages(&self) -> Vec<String> {
        STAGES.map(String::from).into()
    }

    fn run(
        &self,
        job: Job<'_>,
        orders: Orders<'_>,
        store: &mut Buffer,
    ) -> Result<Outcome, Shortage> {
        let Orders { threads, clock, .. } = orders;
        let mut outcome = Outcome::default();
        let start = clock.start();
        let mut own = upsampled(self.simd, job, threads > 1)?;
        outcome.spent(UPSAMPLE, start.elapsed());

        for (number, size) in (0..).zip(self.graph.input.sizes(job.plan)) {
            if number > 0 {
                let start = clock.start();
                let above = own.as_ref().map_or(job.pixels, Packed::pixels);
                own = Some(reduced::<QUARTER>(S::ISA, above, threads > 1)?);
                outcome.spent(LEVELS, start.elapsed());
            }
            let pixels = own.as_ref().map_or(job.pixels, Packed::pixels);
            self.run_level(
                Level {
                    number,
                    pixels,
                    size,
                    orders,
                },
                store,
                &mut outcome,
            )?;
        }
        Ok(outcome)
    }
}
