//! A *leg* is what the threads do on one level between two meetings: a pass, or one of the two
//! halves into which it is cut for many threads.

use faceloc_tensor::{Input, Pixels, Region};

use super::head::PackedHead;
use super::queue::BegunTile;
use super::regions;
use super::route::Route;
use super::sources::{CanvasRows, ComputedRows, PixelRows, StoredRows};
use super::stored::{StoredMap, StoredShape};
use super::stream::{Source, Stream};
use super::tiles::{self, Tile};
use crate::kernels::{MapKernel, WholeMap};
use crate::pyramid::{Pyramid, Relays};
use crate::schedule::interface::{Outcome, RunContext, RunError};
use crate::schedule::timing::Phase;
use crate::simd::Simd;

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

pub struct Leg<'a, S: Simd> {
    /// The number of its level.
    pub level: u8,
    pub route: Route<'a>,
    /// For each layer of the route that belongs to the trunk, the phase that its time counts for.
    pub phases: &'a [Phase],
    pub source: LegSource<'a, S>,
    pub sink: LegSink<'a>,
}

pub enum LegSource<'a, S: Simd> {
    First(FirstMap<'a, S>),
    Stored(StoredMap<'a>),
    /// A kernel that makes pixels of `step` floats.
    Computed {
        kernel: &'a dyn MapKernel,
        inputs: Vec<WholeMap<'a>>,
        step: usize,
    },
}

#[derive(Clone, Copy)]
pub enum LegSink<'a> {
    Store(StoredShape),
    Head(&'a PackedHead),
}

impl<S: Simd> Leg<'_, S> {
    /// Cuts the result into the regions that so many `threads` take.
    pub fn regions(&self, threads: usize) -> Vec<Region> {
        let route = &self.route;
        if route.output().area() == 0 {
            return Vec::new();
        }
        if let Some(blank) = route.blank.as_ref().and_then(|blank| blank.columns.last()) {
            return regions::cut(route.layers, &route.sizes, blank, threads);
        }
        tiles::cut(route.layers, &route.sizes, threads)
    }

    /// A tile for each region, of the leg with this `number`. Each gets its part of the `result`,
    /// if that is stored.
    pub fn tiles<'r>(
        &self,
        number: usize,
        regions: Vec<Region>,
        result: &'r mut [f32],
    ) -> impl Iterator<Item = Tile<'r>> + use<'r, S> {
        let mut shares = match self.sink {
            LegSink::Store(shape) => shape.share_out(&regions, result).into_iter(),
            LegSink::Head(_) => Vec::new().into_iter(),
        };
        let width = regions.first().map_or(1, |region| region.columns.len());
        let lead_rows = tiles::lead_rows(self.route.layers, &self.route.sizes, width);
        regions.into_iter().map(move |region| Tile {
            leg: number,
            region,
            lead_rows,
            stored: shares.next().unwrap_or_default().into(),
        })
    }

    /// Computes a tile, and adds what it gives to `outcome`.
    pub fn run_tile(
        &self,
        (simd, input): (S, Input),
        tile: &BegunTile<'_, '_>,
        context: RunContext<'_>,
        worker: &mut Worker,
        outcome: &mut Outcome,
    ) -> Result<(), RunError> {
        let stopwatch = context.clock.start();
        let mut source = self.source(simd, input, &mut worker.relays);
        let mut run = worker
            .stream
            .start(&self.route, &mut *source, tile.region.clone())?;
        let sink_phase = match self.sink {
            LegSink::Store(shape) => {
                let places = tile.rows().map(|(_, place)| {
                    let place = place.expect("a leg that stores has a place for each row");
                    shape.within_borders(place, &tile.region.columns)
                });
                run.store(places.take_while(|_| context.check_cancelled().is_ok()));
                context.check_cancelled()?;
                Phase::Copies
            }
            LegSink::Head(head) => {
                let cells = head.read(
                    &mut run,
                    tile,
                    self.level,
                    context,
                    &mut worker.detail_stream,
                )?;
                outcome.cells.append(cells)?;
                Phase::Heads
            }
        };

        // What the source and the trunk have not taken is the time of the sink.
        let mut rest = stopwatch.elapsed();
        let phases = std::iter::once(self.source_phase()).chain(self.phases.iter().copied());
        for (phase, time) in phases.zip(worker.stream.times()) {
            outcome.add_time(phase, time);
            rest = rest.saturating_sub(time);
        }
        outcome.add_time(sink_phase, rest);
        Ok(())
    }

    fn source<'a>(&'a self, simd: S, input: Input, relays: &'a mut Relays) -> Box<dyn Source + 'a> {
        match &self.source {
            LegSource::First(FirstMap::Canvas(pyramid)) => {
                Box::new(CanvasRows::new(pyramid, relays))
            }
            LegSource::First(FirstMap::Pixels(pixels)) => {
                Box::new(PixelRows::new(simd, *pixels, input))
            }
            LegSource::Stored(map) => Box::new(StoredRows {
                rows: map.rows(),
                size: map.shape.size,
            }),
            LegSource::Computed {
                kernel,
                inputs,
                step,
            } => Box::new(ComputedRows {
                kernel: *kernel,
                inputs,
                size: self.route.sizes[0],
                step: *step,
            }),
        }
    }

    fn source_phase(&self) -> Phase {
        match self.source {
            LegSource::First(FirstMap::Canvas(_)) => Phase::Pyramid,
            _ => Phase::Copies,
        }
    }
}
