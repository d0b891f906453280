//! The schedule for chips. Their maps are small and the weights are large, so many chips go through
//! each layer together, and the weights are read from memory once for all of them.
//!
//! In the first layers the maps are large and the weights small. Each chip goes through those
//! alone, while its maps are in the cache. Where a batch has several threads, they share each
//! layer.

mod adapters;
mod opening;
mod steps;

use std::ops::{Range, RangeInclusive};

use faceloc_tensor::{Candidate, Graph, Group, Input, Job, Map, MemoryPlan, Pixels, Size};
use opening::Opening;
use steps::Steps;

use super::interface::{Outcome, RunContext, RunError, Schedule};
use super::store::{Readable, Store};
use super::timing::Phase;
use crate::batch::{BatchMaps, Operands};
use crate::buffer::Buffer;
use crate::kernels::Chooser;
use crate::reuse::ReusePool;
use crate::shared_floats::SharedFloats;
use crate::simd::Simd;
use crate::team::Team;

const MOST_TOGETHER: usize = 32;

/// A graph with more floats of weights than these reads them from memory. So up to this many chips
/// stay together even if there are threads for each, and the threads then share each layer.
const UNCACHED_WEIGHTS: usize = 32 << 20;
const LEAST_TOGETHER_IF_UNCACHED: usize = 16;

/// The most floats of a layer's weights that stay in a core's cache beside a chip's maps.
const CACHED_WEIGHTS: usize = 128 << 10;

pub struct BatchSchedule<S> {
    input: Input,
    opening: Option<Opening<S>>,
    steps: Steps,
    /// How many steps each chip takes alone.
    steps_alone: usize,
    /// For each map, whether only those steps use it, so that one place serves all chips in turn.
    is_reused: Vec<bool>,
    reused_maps: MemoryPlan,
    /// The other maps of one chip. They lie after the reused maps, at places that are multiplied by
    /// the number of chips.
    batch_maps: MemoryPlan,
    last_map: Map,
    last_channels: usize,
    scratch: ReusePool<Buffer>,
}

/// Some of the chips that share a store.
#[derive(Clone, Copy)]
struct Chips {
    first: usize,
    count: usize,
    /// The number of all the chips in the store.
    total: usize,
}

/// What all the steps of one run share.
struct Run<'a, 'team> {
    context: RunContext<'a>,
    store: &'a mut Store,
    team: &'a mut Team<'team>,
    /// It takes the times of all the chips.
    outcome: &'a mut Outcome,
}

impl<S: Simd> BatchSchedule<S> {
    /// The graph has one plain head, and takes chips of size `chip`.
    pub fn new(simd: S, graph: &Graph, chip: Size, chooser: Chooser<'_>) -> Self {
        let opening = Opening::new(simd, graph, &graph.sizes(chip), chooser);
        let opened = opening.as_ref().map(|opening| opening.group.clone());
        let first_node = opened.as_ref().map_or(0, |group| group.nodes.end);
        let steps = Steps::new(simd, graph, chip, first_node, chooser);
        let all_steps = steps.list.iter();
        let steps_alone = all_steps
            .take_while(|step| {
                let map_floats = steps.shapes[step.group.output().0].floats();
                step.kernel.weights() <= CACHED_WEIGHTS.max(2 * map_floats)
            })
            .count();

        let mut is_reused = vec![true; steps.shapes.len()];
        for step in &steps.list[steps_alone..] {
            for map in step.group.inputs(graph).chain([step.group.output()]) {
                is_reused[map.0] = false;
            }
        }
        is_reused[graph.last_map().0] = false;

        let stepped = steps.list.iter().map(|step| step.group.clone());
        let groups: Vec<Group> = opened.into_iter().chain(stepped).collect();
        let plan = |reused: bool| {
            MemoryPlan::new(graph, &groups, |map| {
                if is_reused[map.0] == reused {
                    steps.shapes[map.0].floats()
                } else {
                    0
                }
            })
        };
        Self {
            input: graph.input(),
            opening,
            reused_maps: plan(true),
            batch_maps: plan(false),
            steps,
            steps_alone,
            is_reused,
            last_map: graph.last_map(),
            last_channels: graph.channels(graph.last_map()),
            scratch: ReusePool::default(),
        }
    }

    /// The floats of a map for these chips. A reused map has room for one chip.
    fn place(&self, map: Map, chips: Chips) -> Range<usize> {
        if self.is_reused[map.0] {
            return self.reused_maps.place(map);
        }
        let floats = self.steps.shapes[map.0].floats();
        let first_chip = self.reused_maps.total + self.batch_maps.place(map).start * chips.total;
        let start = first_chip + chips.first * floats;
        start..start + chips.count * floats
    }

    /// Writes the map of one chip that the steps start from.
    fn open(&self, pixels: Pixels<'_>, chip: Chips, run: &mut Run<'_, '_>) -> Result<(), RunError> {
        let Some(opening) = &self.opening else {
            self.write_first_map(pixels, &mut run.store.maps[self.place(Map::FIRST, chip)]);
            return Ok(());
        };
        let stopwatch = run.context.clock.start();
        let made = opening.group.output();
        let map = &mut run.store.maps[self.place(made, chip)];
        opening.run(pixels, self.steps.shapes[made.0], map, run.team)?;
        run.outcome.add_time(Phase::Layer(1), stopwatch.elapsed());
        Ok(())
    }

    /// Writes the normalised pixels of one chip, with each block of `fold`×`fold` in one cell.
    fn write_first_map(&self, pixels: Pixels<'_>, map: &mut [f32]) {
        let Input { mean, scale, .. } = self.input;
        let shape = self.steps.shapes[0];
        let fold = self.steps.fold;
        let normalize = |pixel: &[u8; 3]| -> [f32; 3] {
            std::array::from_fn(|channel| (f32::from(pixel[channel]) - mean[channel]) * scale)
        };
        let mut spare = Vec::new();
        map.fill(0.0);
        for y in 0..pixels.size().height {
            let first_channel = y % fold * 3 * fold;
            let cells = map[shape.at(0, y / fold, 0) + first_channel..].chunks_mut(shape.step);
            for (cell, block_row) in cells.zip(pixels.rgb_row(y, &mut spare).chunks(3 * fold)) {
                let (places, _) = cell.as_chunks_mut::<3>();
                for (place, pixel) in places.iter_mut().zip(block_row.as_chunks::<3>().0) {
                    *place = normalize(pixel);
                }
            }
        }
    }

    fn run_steps(
        &self,
        steps: Range<usize>,
        chips: Chips,
        run: &mut Run<'_, '_>,
    ) -> Result<(), RunError> {
        for number in steps {
            let step = &self.steps.list[number];
            run.context.check_cancelled()?;
            let stopwatch = run.context.clock.start();
            let made = step.group.output();
            let shape = self.steps.shapes[made.0];
            let (readable, output) = Readable::split(&mut run.store.maps, self.place(made, chips));
            let read = |map: Map| BatchMaps {
                shape: self.steps.shapes[map.0],
                values: readable.get(self.place(map, chips)),
            };

            let operands = Operands {
                chips: chips.count,
                input: read(step.input),
                other: step.other.map(read),
                shape,
                output: SharedFloats::new(output),
                next_weights: self.steps.weights_to_fetch_after(number),
            };
            step.kernel.run(operands, run.team, &mut run.store.common);
            run.outcome.add_time(
                Phase::Layer(step.group.nodes.start + 1),
                stopwatch.elapsed(),
            );
        }
        Ok(())
    }

    fn run_all_steps(
        &self,
        jobs: &[Job<'_>],
        all: Chips,
        run: &mut Run<'_, '_>,
    ) -> Result<(), RunError> {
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
            self.open(job.pixels, one, run)?;
            self.run_steps(0..self.steps_alone, one, run)?;
        }
        self.run_steps(self.steps_alone..self.steps.list.len(), all, run)
    }

    /// Adds the cells of a chip's last map that score above the threshold.
    fn read_out(
        &self,
        last: BatchMaps<'_>,
        chip: usize,
        threshold: f32,
        outcome: &mut Outcome,
    ) -> Result<(), RunError> {
        let Size { width, height } = last.shape.size;
        for (y, x) in ndarray::indices((height, width)) {
            for (channel, &score) in (0..).zip(&last.pixel(chip, y, x)[..self.last_channels]) {
                if score > threshold {
                    let cell = Candidate {
                        x: x as u32,
                        y: y as u32,
                        channel,
                        head: 0,
                        level: 0,
                        score,
                    };
                    outcome.cells.push(cell, &[])?;
                }
            }
        }
        Ok(())
    }
}

impl<S: Simd> Schedule for BatchSchedule<S> {
    fn together(&self) -> RangeInclusive<usize> {
        let weights = self.steps.list.iter().map(|step| step.kernel.weights());
        if weights.sum::<usize>() > UNCACHED_WEIGHTS {
            return LEAST_TOGETHER_IF_UNCACHED..=MOST_TOGETHER;
        }
        1..=MOST_TOGETHER
    }

    fn run(
        &self,
        jobs: &[Job<'_>],
        context: RunContext<'_>,
        store: &mut Store,
    ) -> Result<Vec<Outcome>, RunError> {
        store.maps.make_room_for_run(
            self.reused_maps.total + self.batch_maps.total * jobs.len(),
            context.staff.seats,
        )?;
        let all = Chips {
            first: 0,
            count: jobs.len(),
            total: jobs.len(),
        };
        let mut outcomes: Vec<Outcome> = jobs.iter().map(|_| Outcome::default()).collect();

        let mut run = Run {
            context,
            store,
            team: &mut Team::gather(context.staff, &self.scratch),
            outcome: &mut outcomes[0],
        };
        self.run_all_steps(jobs, all, &mut run)?;

        let last = BatchMaps {
            shape: self.steps.shapes[self.last_map.0],
            values: &store.maps[self.place(self.last_map, all)],
        };
        for (chip, outcome) in outcomes.iter_mut().enumerate() {
            self.read_out(last, chip, context.options.threshold, outcome)?;
        }
        Ok(outcomes)
    }
}
