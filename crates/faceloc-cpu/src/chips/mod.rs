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

use faceloc_tensor::{Candidate, Graph, Group, Input, Job, Map, MemoryPlan, Pixels, Size};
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
    input: Input,
    steps: Steps,
    /// How many steps each chip takes alone.
    alone: usize,
    /// For each map, whether only those steps use it, so that one place serves all chips.
    is_passing: Vec<bool>,
    passing: MemoryPlan,
    /// The other maps of one chip. They come after the passing ones, at places that grow with the number of chips.
    together: MemoryPlan,
    /// With its channels.
    last: (Map, usize),
    scratch: Shelf<Buffer>,
}

/// Some of the chips that share a store.
#[derive(Clone, Copy)]
struct Chips {
    first: usize,
    count: usize,
    of: usize,
}

impl ChipEngine {
    pub fn new<S: Simd>(simd: S, graph: &Graph, chip: Size) -> Self {
        let steps = Steps::new(simd, graph, chip);
        let last = Map(graph.nodes().len());
        let alone = steps
            .list
            .iter()
            .take_while(|step| step.layer.weights() <= CACHED_WEIGHTS)
            .count();
        let mut is_passing = vec![true; steps.shapes.len()];
        for step in &steps.list[alone..] {
            step.group
                .inputs(graph)
                .chain([step.group.output()])
                .for_each(|map| is_passing[map.0] = false);
        }
        is_passing[last.0] = false;

        let groups: Vec<Group> = steps.list.iter().map(|step| step.group.clone()).collect();
        let [passing, together] = [true, false].map(|passing| {
            MemoryPlan::new(graph, &groups, |map| {
                if is_passing[map.0] == passing {
                    steps.shapes[map.0].floats()
                } else {
                    0
                }
            })
        });
        let last = (last, graph.channels(last));
        Self {
            input: graph.input,
            steps,
            alone,
            is_passing,
            passing,
            together,
            last,
            scratch: Shelf::default(),
        }
    }

    /// The floats of a map for these chips. A passing map has one chip.
    fn place(&self, map: Map, chips: Chips) -> Range<usize> {
        if self.is_passing[map.0] {
            return self.passing.place(map);
        }
        let floats = self.steps.shapes[map.0].floats();
        let start =
            self.passing.total + self.together.place(map).start * chips.of + chips.first * floats;
        start..start + chips.count * floats
    }

    fn write_first_map(&self, pixels: Pixels<'_>, map: &mut [f32]) {
        let shape = self.steps.shapes[0];
        let fold = self.steps.fold;
        let input = self.input;
        let mut spare = Vec::new();
        map.fill(0.0);
        for y in 0..pixels.size().height {
            let cells =
                map[shape.at(0, y / fold, 0) + y % fold * 3 * fold..].chunks_mut(shape.step);
            for (cell, block) in cells.zip(pixels.rgb_row(y, &mut spare).chunks(3 * fold)) {
                for (to, pixel) in cell
                    .as_chunks_mut::<3>()
                    .0
                    .iter_mut()
                    .zip(block.as_chunks::<3>().0)
                {
                    *to = std::array::from_fn(|channel| {
                        (f32::from(pixel[channel]) - input.mean[channel]) * input.scale
                    });
                }
            }
        }
    }

    fn run_steps(
        &self,
        steps: Range<usize>,
        chips: Chips,
        store: &mut [f32],
        outcome: &mut Outcome,
    ) {
        self.scratch.lend(|scratch| {
            for (stage, step) in steps.clone().zip(&self.steps.list[steps]) {
                let start = Instant::now();
                let shape = self.steps.shapes[step.group.output().0];
                let (others, output) = Others::split(store, self.place(step.group.output(), chips));
                let read = |map: Map| Pictures {
                    shape: self.steps.shapes[map.0],
                    values: others.get(self.place(map, chips)),
                };
                shape.clear_margins(output);
                let operands = Operands {
                    chips: chips.count,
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

    fn read_out(
        &self,
        last: Pictures<'_>,
        chip: usize,
        threshold: f32,
        outcome: &mut Outcome,
    ) -> Result<(), Shortage> {
        let (_, channels) = self.last;
        for (y, x) in ndarray::indices((last.shape.size.height, last.shape.size.width)) {
            for (channel, &score) in (0..)
                .zip(&last.pixel(chip, y, x)[..channels])
                .filter(|&(_, &score)| score > threshold)
            {
                outcome.cells.push(
                    Candidate {
                        x: x as u32,
                        y: y as u32,
                        channel,
                        head: 0,
                        level: 0,
                        score,
                    },
                    &[],
                )?;
            }
        }
        Ok(())
    }
}

impl Engine for ChipEngine {
    fn stages(&self) -> Vec<String> {
        self.steps
            .list
            .iter()
            .map(|step| format!("layer {}", step.group.nodes.start + 1))
            .collect()
    }

    fn most_together(&self) -> usize {
        MOST_TOGETHER
    }

    fn run(
        &self,
        jobs: &[Job<'_>],
        orders: Orders<'_>,
        store: &mut Buffer,
    ) -> Result<Vec<Outcome>, Shortage> {
        let all = Chips {
            first: 0,
            count: jobs.len(),
            of: jobs.len(),
        };
        store.make_room(self.passing.total + self.together.total * jobs.len())?;
        memory::check_headroom(false)?;
        let mut outcomes: Vec<Outcome> = jobs.iter().map(|_| Outcome::default()).collect();
        for (first, job) in jobs.iter().enumerate() {
            assert_eq!(
                [job.pixels.size()],
                self.input.sizes(job.plan)[..],
                "all chips have one size"
            );
            let one = Chips {
                first,
                count: 1,
                ..all
            };
            self.write_first_map(job.pixels, &mut store[self.place(Map::FIRST, one)]);
            self.run_steps(0..self.alone, one, store, &mut outcomes[0]);
        }
        self.run_steps(
            self.alone..self.steps.list.len(),
            all,
            store,
            &mut outcomes[0],
        );

        let (last, _) = self.last;
        let last = Pictures {
            shape: self.steps.shapes[last.0],
            values: &store[self.place(last, all)],
        };
        for (chip, outcome) in outcomes.iter_mut().enumerate() {
            self.read_out(last, chip, orders.threshold, outcome)?;
        }
        Ok(outcomes)
    }
}
