//! Has a team run the passes of a graph over the levels of an image. All levels go through a pass
//! at the same time, since the small ones alone could not keep many threads busy.

use std::ops::Range;

use faceloc_tensor::{Graph, Guide, Region, Size};

use super::leg::{FirstMap, Leg, Worker};
use super::level::Level;
use super::pass::{Pass, Sink};
use super::planning::Passes;
use super::queue::TileQueue;
use super::tiles::{self, Tile};
use super::windows::Windows;
use crate::buffer::Buffer;
use crate::pyramid::Pyramid;
use crate::reuse::Loan;
use crate::schedule::interface::{Outcome, RunContext, RunError};
use crate::simd::Simd;
use crate::team::Team;

pub struct Search<'a, 'team, S> {
    pub simd: S,
    pub graph: &'a Graph,
    pub passes: &'a Passes,
    pub context: RunContext<'a>,
    pub team: &'a mut Team<'team>,
    /// There is one for each seat of the team.
    pub workers: Vec<Loan<'a, Worker>>,
    pub outcome: Outcome,
}

impl<S: Simd> Search<'_, '_, S> {
    /// Runs every pass over the whole of each first map. Those come with their sizes, largest
    /// first.
    pub fn run_passes<'m>(
        &mut self,
        first_maps: impl Iterator<Item = (FirstMap<'m, S>, Size)>,
        maps: &mut Buffer,
        halfway: &mut Buffer,
    ) -> Result<(), RunError> {
        let level = |(number, first_map)| self.level(number, first_map);
        let levels: Vec<_> = (0..).zip(first_maps).map(level).collect();
        let floats = levels.iter().map(Level::floats).sum();
        maps.make_room_for_run(floats, self.team.seats())?;

        for pass in &self.passes.list {
            let all = 0..pass.layers.len();
            let Some(cut) = self.halfway(pass, &levels[0]) else {
                self.run_legs(&levels, pass, all, maps, &mut [])?;
                continue;
            };
            let lens = levels
                .iter()
                .map(|level| level.shape_after(pass, cut).floats());
            let lens: Vec<usize> = lens.collect();
            halfway.make_room(lens.iter().sum())?;
            for layers in [0..cut, cut..all.end] {
                let places = &mut split_by(halfway, lens.iter().copied()).collect::<Vec<_>>();
                self.run_legs(&levels, pass, layers, maps, places)?;
            }
        }
        Ok(())
    }

    /// Searches the windows that a guide asks for, round after round. Returns `false` where the
    /// full search is faster, or where the graph is more than one pass of dense layers.
    pub fn run_guided(
        &mut self,
        guide: &dyn Guide,
        pyramid: &mut Pyramid<'_, S>,
    ) -> Result<bool, RunError> {
        let [pass] = &self.passes.list[..] else {
            return Ok(false);
        };
        // The details of a window's cells would read more of the canvas than is prepared for it.
        let (Some(layers), Sink::Head(_), None) = (&pass.on_canvas, &pass.sink, pass.fork(0))
        else {
            return Ok(false);
        };
        let canvas = pyramid.plan().canvas;
        let scores = pass
            .layers
            .iter()
            .fold(canvas, |size, layer| layer.output(size));
        if scores.area() == 0 {
            return Ok(false);
        }
        let mut windows = Windows::new(&pass.layers, &layers.work, scores, pyramid.filled());
        while let Some(next) = windows.next(&guide.wants(&self.outcome.cells)) {
            if next.is_empty() {
                return Ok(true);
            }
            pyramid.prepare(next.iter().map(|window| windows.reads(window)), self.team);
            self.run_windows(pass, (FirstMap::Canvas(pyramid), canvas), next)?;
        }
        self.outcome = Outcome::default();
        Ok(false)
    }

    fn run_windows(
        &mut self,
        pass: &Pass,
        canvas: (FirstMap<'_, S>, Size),
        windows: Vec<Region>,
    ) -> Result<(), RunError> {
        let level = self.level(0, canvas);
        let (leg, nothing) = level.leg(pass, 0..pass.layers.len(), &mut [], &mut []);
        let tiles = leg.tiles(0, windows, nothing).collect();
        self.run_tiles(&[leg], tiles)
    }

    fn level<'m>(&self, number: u8, first_map: (FirstMap<'m, S>, Size)) -> Level<'m, S> {
        Level::new(
            self.graph,
            self.passes,
            number,
            first_map,
            self.context.clock,
        )
    }

    /// After how many layers a pass should store its map, if its threads would otherwise repeat too
    /// much along the edges of their tiles.
    fn halfway(&self, pass: &Pass, largest: &Level<'_, S>) -> Option<usize> {
        let threads = self.team.threads();
        if threads == 1 {
            return None;
        }
        let trunk = pass.trunk_phases.len();
        let sizes = largest.sizes(pass, trunk);
        let has_narrow_strips = pass.on_canvas.is_none();
        tiles::best_halfway(&pass.layers[..trunk], &sizes, threads, has_narrow_strips)
    }

    /// Runs some `layers` of a pass on all levels. If those are a half of it, each level has a
    /// place in `halfway`.
    fn run_legs(
        &mut self,
        levels: &[Level<'_, S>],
        pass: &Pass,
        layers: Range<usize>,
        maps: &mut [f32],
        halfway: &mut [&mut [f32]],
    ) -> Result<(), RunError> {
        let stores = split_by(maps, levels.iter().map(Level::floats));
        let mut halfway = halfway.iter_mut();
        let mut legs = Vec::with_capacity(levels.len());
        let mut results = Vec::with_capacity(levels.len());
        for (level, store) in levels.iter().zip(stores) {
            let place = halfway.next().map_or(&mut [][..], |place| place);
            let (leg, result) = level.leg(pass, layers.clone(), store, place);
            legs.push(leg);
            results.push(result);
        }

        // Each level gets a share of the threads that goes by its size.
        let cells = |leg: &Leg<'_, S>| leg.route.output().area();
        let all_cells = legs.iter().map(cells).sum::<usize>().max(1);
        let threads = self.team.threads();
        let mut tiles = Vec::new();
        for (number, (leg, result)) in legs.iter().zip(results).enumerate() {
            let own_threads = (threads * cells(leg) + all_cells / 2) / all_cells;
            tiles.extend(leg.tiles(number, leg.regions(own_threads.max(1)), result));
        }
        self.run_tiles(&legs, tiles)
    }

    fn run_tiles(&mut self, legs: &[Leg<'_, S>], tiles: Vec<Tile<'_>>) -> Result<(), RunError> {
        let Self { simd, context, .. } = *self;
        let input = self.graph.input();
        let queue = TileQueue::new(tiles, self.workers.len());
        let work = |(seat, worker): (usize, &mut Loan<'_, Worker>)| -> Result<Outcome, RunError> {
            let mut outcome = Outcome::default();
            while let Some(tile) = queue.next(seat) {
                legs[tile.leg].run_tile(
                    (simd, input),
                    &tile,
                    context,
                    worker.get(),
                    &mut outcome,
                )?;
            }
            Ok(outcome)
        };
        for outcome in self.team.map(self.workers.iter_mut().enumerate(), work) {
            self.outcome.add_part(outcome?, self.team.threads())?;
        }
        Ok(())
    }
}

/// The parts of these lengths at the start of `floats`.
fn split_by(
    mut floats: &mut [f32],
    lens: impl Iterator<Item = usize>,
) -> impl Iterator<Item = &mut [f32]> {
    lens.map(move |len| floats.split_off_mut(..len).expect("room was made for all"))
}
