//! A graph over chips. The maps are small and the weights large, so many chips go through each layer together, and the
//! weights are read from memory once for all of them.
//!
//! The first layers are the other way round. Each chip goes through those alone, while its maps are in the cache.

mod gathered;
mod matrices;
mod pictures;
mod plain;
mod points;
mod steps;
mod winograd;

use std::ops::Range;
use std::time::Instant;

use faceloc_tensor::{Candidate, Graph, Group, Job, Map, MemoryPlan, Pixels, Size};
use pictures::{Operands, Pictures};
use steps::Steps;

use crate::buffer::{Buffer, Others};
use crate::engine::{Engine, Orders, Outcome};
use crate::memory::{self, Shelf, Shortage};
use crate::simd::Simd;

const MOST_TOGETHER: usize = 32;

/// The most floats of a layer's weights that stay in a core's cache beside a chip's maps.
const CACHED_WEIGHTS: usize = 128 << 10;

pub struct ChipEngine {
    graph: Graph,
    steps: Steps,
    /// How many steps each chip takes alone.
    alone: usize,
    /// For each map, whether only those steps use it, so that one place serves all chips.
    is_passing: Vec<bool>,
    scratch: Shelf<Buffer>,
}

/// Where the maps of some chips lie in a store.
struct Places {
    passing: MemoryPlan,
    /// These come after the passing maps.
    together: MemoryPlan,
}

impl ChipEngine {
    pub fn new<S: Simd>(simd: S, graph: &Graph, chip: Size) -> Self {
        let steps = Steps::new(simd, graph, chip);
        let alone = steps.list.iter().take_while(|step| step.layer.weights() <= CACHED_WEIGHTS).count();
        let mut is_passing = vec![true; steps.shapes.len()];
        for step in &steps.list[alone..] {
            step.group.inputs(graph).chain([step.group.output()]).for_each(|map| is_passing[map.0] = false);
        }
        is_passing[graph.nodes().len()] = false;
        Self { graph: graph.clone(), steps, alone, is_passing, scratch: Shelf::default() }
    }

    fn places(&self, chips: usize) -> Places {
        let groups: Vec<Group> = self.steps.list.iter().map(|step| step.group.clone()).collect();
        let floats = |map: Map, passing: bool| {
            self.steps.shapes[map.0].floats() * usize::from(self.is_passing[map.0] == passing)
        };
        Places {
            passing: MemoryPlan::new(&self.graph, &groups, |map| floats(map, true)),
            together: MemoryPlan::new(&self.graph, &groups, |map| chips * floats(map, false)),
        }
    }

    /// The floats of a map for these chips. A passing map has one chip.
    fn place(&self, places: &Places, map: Map, chips: &Range<usize>) -> Range<usize> {
        if self.is_passing[map.0] {
            return places.passing.place(map);
        }
        let (start, floats) =
            (places.passing.total + places.together.place(map).start, self.steps.shapes[map.0].floats());
        start + chips.start * floats..start + chips.end * floats
    }

    fn write_first_map(&self, pixels: Pixels<'_>, map: &mut [f32]) {
        let (shape, fold, input, mut spare) = (self.steps.shapes[0], self.steps.fold, self.graph.input, Vec::new());
        map.fill(0.0);
        for y in 0..pixels.size().height {
            let cells = map[shape.at(0, y / fold, 0) + y % fold * 3 * fold..].chunks_mut(shape.step);
            for (cell, block) in cells.zip(pixels.rgb_row(y, &mut spare).chunks(3 * fold)) {
                for (to, pixel) in cell.as_chunks_mut::<3>().0.iter_mut().zip(block.as_chunks::<3>().0) {
                    *to =
                        std::array::from_fn(|channel| (f32::from(pixel[channel]) - input.mean[channel]) * input.scale);
                }
            }
        }
    }

    fn run_steps(
        &self,
        steps: Range<usize>,
        chips: Range<usize>,
        places: &Places,
        store: &mut [f32],
        outcome: &mut Outcome,
    ) {
        self.scratch.lend(|scratch| {
            for (stage, step) in steps.clone().zip(&self.steps.list[steps]) {
                let (start, shape) = (Instant::now(), self.steps.shapes[step.group.output().0]);
                let (others, output) = Others::split(store, self.place(places, step.group.output(), &chips));
                let read = |map: Map| Pictures {
                    shape: self.steps.shapes[map.0],
                    values: others.get(self.place(places, map, &chips)),
                };
                shape.clear_margins(output);
                let operands = Operands {
                    chips: chips.len(),
                    input: read(step.input),
                    other: step.other.map(read),
                    shape,
                    output,
                };
                step.layer.run(operands, scratch);
                outcome.spent(stage, start.elapsed());
            }
        });
    }

    fn read_out(&self, last: Pictures<'_>, chip: usize, threshold: f32, outcome: &mut Outcome) -> Result<(), Shortage> {
        let channels = self.graph.channels(Map(self.graph.nodes().len()));
        for (y, x) in ndarray::indices((last.shape.size.height, last.shape.size.width)) {
            for (channel, &score) in
                (0..).zip(&last.pixel(chip, y, x)[..channels]).filter(|&(_, &score)| score > threshold)
            {
                outcome.cells.push(Candidate { x: x as u32, y: y as u32, channel, head: 0, level: 0, score }, &[])?;
            }
        }
        Ok(())
    }
}

impl Engine for ChipEngine {
    fn stages(&self) -> Vec<String> {
        self.steps.list.iter().map(|step| format!("layer {}", step.group.nodes.start + 1)).collect()
    }

    fn most_together(&self) -> usize {
        MOST_TOGETHER
    }

    fn run(&self, jobs: &[Job<'_>], orders: Orders, store: &mut Buffer) -> Result<Vec<Outcome>, Shortage> {
        let (places, all) = (self.places(jobs.len()), 0..jobs.len());
        store.make_room(places.passing.total + places.together.total)?;
        memory::check_headroom(false)?;
        let mut outcomes: Vec<Outcome> = jobs.iter().map(|_| Outcome::default()).collect();
        for (chip, job) in jobs.iter().enumerate() {
            assert_eq!([job.pixels.size()], self.graph.input.sizes(job.plan)[..], "all chips have one size");
            self.write_first_map(job.pixels, &mut store[self.place(&places, Map::FIRST, &(chip..chip + 1))]);
            self.run_steps(0..self.alone, chip..chip + 1, &places, store, &mut outcomes[0]);
        }
        self.run_steps(self.alone..self.steps.list.len(), all.clone(), &places, store, &mut outcomes[0]);

        let last = Map(self.graph.nodes().len());
        let last = Pictures { shape: self.steps.shapes[last.0], values: &store[self.place(&places, last, &all)] };
        for (chip, outcome) in outcomes.iter_mut().enumerate() {
            self.read_out(last, chip, orders.threshold, outcome)?;
        }
        Ok(outcomes)
    }
}
