//! Runs the passes of a graph over one first map: a level, or the canvas of a pyramid.

use faceloc_tensor::{Graph, Guide, Map, MemoryPlan, Pixels, Region, Size};

use super::pass::{Origin, Pass, Sink};
use super::planning::Passes;
use super::queue::{BegunTile, TileQueue};
use super::sources::{CanvasRows, ComputedRows, PixelRows, StoredMaps, StoredRows};
use super::stream::{Blank, Route, Source, Stream};
use super::tiles::{self, Tile};
use super::windows::Windows;
use super::{blank, regions};
use crate::buffer::{Buffer, LINE};
use crate::pyramid::{Pyramid, Relays};
use crate::reuse::ReusePool;
use crate::schedule::interface::{Outcome, RunContext, RunError};
use crate::schedule::timing::Phase;
use crate::simd::Simd;
use crate::team::Team;

/// One thread's memory, which is kept from image to image.
#[derive(Default)]
pub struct Worker {
    stream: Stream,
    detail_stream: Stream,
    relays: Relays,
}

/// What a graph's first map is made from.
#[derive(Clone, Copy)]
pub enum FirstMap<'a, S: Simd> {
    Pixels(Pixels<'a>),
    Canvas(&'a Pyramid<'a, S>),
}

pub struct LevelRun<'a, S> {
    pub simd: S,
    pub graph: &'a Graph,
    pub passes: &'a Passes,
    pub workers: &'a ReusePool<Worker>,
    /// The number of the level, which is 0 for a canvas.
    pub number: u8,
    /// The size of each map of the graph.
    pub sizes: Vec<Size>,
    pub context: RunContext<'a>,
}

/// What all the tiles of a pass share.
struct PassRun<'a, S: Simd> {
    pass: &'a Pass,
    route: &'a Route<'a>,
    first_map: FirstMap<'a, S>,
    /// It is `None` where the pass is known to read no stored map.
    stored: Option<StoredMaps<'a>>,
}

impl<S: Simd> LevelRun<'_, S> {
    /// Runs every pass over its whole map. The maps between passes go into `store`.
    pub fn run_passes(
        &self,
        first_map: FirstMap<'_, S>,
        store: &mut Buffer,
        team: &mut Team<'_>,
        outcome: &mut Outcome,
    ) -> Result<(), RunError> {
        let steps = &self.passes.stored_steps;
        let floats = |map: Map| (self.sizes[map.0].area() * steps[map.0]).next_multiple_of(LINE);
        let plan = MemoryPlan::new(self.graph, &self.passes.groups, floats);
        store.make_room_for_run(plan.total, team.threads())?;

        for pass in &self.passes.list {
            let Some(route) = self.route(pass, first_map) else {
                continue;
            };
            let (stored, output) =
                StoredMaps::split(store, &plan, &self.sizes, steps, pass.stored());
            let step = pass.stored().map_or(0, |map| steps[map.0]);
            let tiles = tiles::share_out(self.regions(pass, &route), output, step);
            let run = PassRun {
                pass,
                route: &route,
                first_map,
                stored: Some(stored),
            };
            self.run_tiles(&run, tiles, team, outcome)?;
        }
        Ok(())
    }

    /// Searches the windows that a guide asks for, round after round. Returns `None` where the full
    /// search is faster, or where the graph is more than one pass of dense layers.
    pub fn search_guided(
        &self,
        guide: &dyn Guide,
        pyramid: &mut Pyramid<'_, S>,
        team: &mut Team<'_>,
    ) -> Result<Option<Outcome>, RunError> {
        let [
            pass @ Pass {
                on_canvas: Some(layers),
                sink: Sink::Head(_),
                ..
            },
        ] = &self.passes.list[..]
        else {
            return Ok(None);
        };
        let Some(route) = self.route(pass, FirstMap::Canvas(pyramid)) else {
            return Ok(None);
        };
        // The details of a window's cells read more of the canvas than is prepared for it.
        if route.fork.is_some() {
            return Ok(None);
        }
        let mut windows =
            Windows::new(&pass.layers, &layers.work, route.output(), pyramid.filled());
        let mut outcome = Outcome::default();
        while let Some(next) = windows.next(&guide.wants(&outcome.cells)) {
            if next.is_empty() {
                return Ok(Some(outcome));
            }
            let canvas_regions = next.iter().map(|window| windows.reads(window));
            pyramid.prepare(canvas_regions, team);
            let run = PassRun {
                pass,
                route: &route,
                first_map: FirstMap::Canvas(pyramid),
                stored: None,
            };
            let tiles = next.into_iter().map(Tile::unstored).collect();
            self.run_tiles(&run, tiles, team, &mut outcome)?;
        }
        Ok(None)
    }

    /// The route of a pass, or `None` if the image is too small for its result to have any cell.
    fn route<'p>(&self, pass: &'p Pass, first_map: FirstMap<'_, S>) -> Option<Route<'p>> {
        let mut route = Route::new(&pass.layers, self.sizes[pass.first.0]);
        if route.output().area() == 0 {
            return None;
        }
        route.fork = pass.fork();
        route.clock = self.context.clock;
        if let (Some(layers), FirstMap::Canvas(pyramid)) = (&pass.on_canvas, first_map) {
            route.blank = Some(Blank {
                values: &layers.blank_values,
                columns: blank::columns(pyramid.plan(), &pass.layers, &route.sizes),
            });
        }
        Some(route)
    }

    /// Cuts the result of a pass into the parts that threads take.
    fn regions(&self, pass: &Pass, route: &Route<'_>) -> Vec<Region> {
        let threads = self.context.threads;
        // The regions of a canvas differ in height, so they cannot share out a stored map's rows.
        if pass.stored().is_none()
            && let Some(blank_scores) = route.blank.as_ref().and_then(|blank| blank.columns.last())
        {
            return regions::cut(route.output(), route.sizes[0], blank_scores, threads);
        }
        tiles::cut(&pass.layers, &route.sizes, threads)
    }

    /// Has a team compute the tiles of a pass, and adds what they give to `outcome`.
    fn run_tiles(
        &self,
        run: &PassRun<'_, S>,
        tiles: Vec<Tile<'_>>,
        team: &mut Team<'_>,
        outcome: &mut Outcome,
    ) -> Result<(), RunError> {
        let threads = team.threads();
        let lead_rows = tiles::lead_rows(&run.pass.layers, &run.route.sizes);
        let queue = TileQueue::new(tiles, lead_rows);
        let of_each_thread = team.map(0..threads, |thread| {
            let own_tiles = std::iter::from_fn(|| queue.next(thread, threads));
            own_tiles
                .map(|tile| self.run_tile(run, &tile))
                .collect::<Result<Vec<_>, _>>()
        });
        for of_thread in of_each_thread {
            for of_tile in of_thread? {
                outcome.add_part(of_tile, threads)?;
            }
        }
        Ok(())
    }

    fn run_tile(&self, run: &PassRun<'_, S>, tile: &BegunTile<'_>) -> Result<Outcome, RunError> {
        self.workers.lend(|worker| {
            let Worker {
                stream,
                detail_stream,
                relays,
            } = worker;
            let stopwatch = self.context.clock.start();
            let mut outcome = Outcome::default();
            let mut source = self.source(run, relays);
            let mut rows = stream.start(run.route, &mut *source, tile.region.clone())?;
            let sink_phase = match &run.pass.sink {
                Sink::Store(map) => {
                    for (y, stored_row) in tile.rows() {
                        let stored_row =
                            stored_row.expect("a pass that stores has a place for each row");
                        self.context.check_cancelled()?;
                        let (row, step) = rows.row(y);
                        copy_pixels(row, step, stored_row, self.passes.stored_steps[map.0]);
                    }
                    Phase::Copies
                }
                Sink::Head(head) => {
                    outcome.cells =
                        head.read(&mut rows, tile, self.number, self.context, detail_stream)?;
                    Phase::Heads
                }
            };

            // What the source and the trunk have not taken is the time of the sink.
            let mut rest = stopwatch.elapsed();
            let phases =
                std::iter::once(source_phase(run)).chain(run.pass.trunk_phases.iter().copied());
            for (phase, time) in phases.zip(stream.times()) {
                outcome.add_time(phase, time);
                rest = rest.saturating_sub(time);
            }
            outcome.add_time(sink_phase, rest);
            Ok(outcome)
        })
    }

    fn source<'a>(&self, run: &'a PassRun<'_, S>, relays: &'a mut Relays) -> Box<dyn Source + 'a> {
        let stored = |map: Map| run.stored.expect("an earlier pass has stored it").get(map);
        match (&run.pass.origin, run.first_map) {
            (Origin::Pixels, FirstMap::Canvas(pyramid)) => {
                Box::new(CanvasRows::new(pyramid, relays))
            }
            (Origin::Pixels, FirstMap::Pixels(pixels)) => {
                Box::new(PixelRows::new(self.simd, pixels, self.graph.input()))
            }
            (Origin::Stored(map), _) => Box::new(StoredRows(stored(*map))),
            (
                Origin::Computed {
                    kernel,
                    inputs,
                    step,
                },
                _,
            ) => Box::new(ComputedRows {
                kernel: &**kernel,
                inputs: inputs.iter().copied().map(stored).collect(),
                size: run.route.sizes[0],
                step: *step,
            }),
        }
    }
}

fn source_phase<S: Simd>(run: &PassRun<'_, S>) -> Phase {
    match (&run.pass.origin, run.first_map) {
        (Origin::Pixels, FirstMap::Canvas(_)) => Phase::Pyramid,
        _ => Phase::Copies,
    }
}

/// Copies a row into one whose pixels may be padded to another number of floats.
fn copy_pixels(from: &[f32], from_step: usize, to: &mut [f32], to_step: usize) {
    if from_step == to_step {
        return to.copy_from_slice(from);
    }
    let kept = from_step.min(to_step);
    for (to_pixel, from_pixel) in to
        .chunks_exact_mut(to_step)
        .zip(from.chunks_exact(from_step))
    {
        to_pixel[..kept].copy_from_slice(&from_pixel[..kept]);
        to_pixel[kept..].fill(0.0);
    }
}
