//! Any graph over chips, in f32. Each map holds all the chips of a group, so a small map still fills its launch.

mod layer;

use std::sync::Arc;

use faceloc_tensor::{Graph, Map, MemoryPlan, Node, Op, Plan, Size, fuse};
use layer::{FOUR, Layer};

use super::images::{Loader, Task};
use super::list::Format;
use super::network::Network;
use super::scanner::Scanner;
use super::script::{Part, Script};
use super::upload::ALIGN;
use crate::driver::Module;
use crate::kernels::args::{MeanArgs, Operands, Repack, Scan, View};
use crate::kernels::{Kernel, catalog};
use crate::problem::Result;

/// Weighing a chip so gives groups of 32 to 256.
const WORK_PER_PIXEL: usize = 10;

/// A stored map.
#[derive(Clone, Copy)]
struct Buffer {
    /// For one chip. A group multiplies each place by its number of chips.
    place: usize,
    size: Size,
    channels: usize,
}

struct Step {
    part: Part,
    layer: Layer,
    inputs: Vec<Buffer>,
    output: Buffer,
}

pub struct ChipNetwork {
    loader: Loader,
    first_map: Kernel<MeanArgs, Repack>,
    normalizing: MeanArgs,
    first: Buffer,
    steps: Vec<Step>,
    last: Buffer,
    /// Of all maps, for one chip.
    map_bytes: usize,
    scanner: Scanner,
}

fn chip_bytes(size: Size, channels: usize) -> usize {
    size.area() * channels.next_multiple_of(FOUR) * size_of::<f32>()
}

impl Buffer {
    /// The part of one `chip`, in a group of `chips` whose maps start at `place`.
    fn view(self, place: u64, chips: usize, chip: usize) -> View {
        let pixel_step = self.channels.next_multiple_of(FOUR) as i32;
        View {
            offset: place + (self.place * chips + chip * chip_bytes(self.size, self.channels)) as u64,
            width: self.size.width as i32,
            height: self.size.height as i32,
            channels: self.channels as i32,
            pixel_step,
            row_step: pixel_step * self.size.width as i32,
            channel_step: 1,
        }
    }
}

impl ChipNetwork {
    pub fn new(module: &Arc<Module>, graph: &Graph, chip: Size) -> Result<Self> {
        let sizes = graph.sizes(chip);
        let adds_its_like = |nodes: &[Node]| match nodes {
            [Node { op: Op::Conv(conv), .. }, Node { op: Op::Add { .. }, inputs }] => {
                let [a, b] = [0, 1].map(|at| (sizes[inputs[at].0], graph.channels(inputs[at])));
                !conv.relu && a == b
            }
            _ => false,
        };
        let groups = fuse(graph, adds_its_like);
        let bytes = |map: Map| chip_bytes(sizes[map.0], graph.channels(map)).next_multiple_of(ALIGN);
        let plan = MemoryPlan::new(graph, &groups, bytes);
        let buffer =
            |map: Map| Buffer { place: plan.place(map).start, size: sizes[map.0], channels: graph.channels(map) };

        let mut steps = Vec::new();
        for group in &groups {
            steps.push(Step {
                part: Part::Layers(group.nodes.start + 1, group.nodes.end),
                layer: Layer::new(module, &graph.nodes()[group.nodes.clone()])?,
                inputs: group.inputs(graph).map(buffer).collect(),
                output: buffer(group.output()),
            });
        }
        let last = buffer(Map(graph.nodes().len()));
        Ok(Self {
            loader: Loader::new(module)?,
            first_map: catalog::chip_first_map(module)?,
            normalizing: MeanArgs { mean: graph.input.mean, scale: graph.input.scale },
            first: buffer(Map::FIRST),
            steps,
            last,
            map_bytes: plan.total,
            scanner: Scanner::new(module, Format { score_channels: vec![last.channels], details: 0 })?,
        })
    }
}

// SAFETY: the maps lie in one reserved part, at the sizes that the graph gives them, and the kernels read nothing
// outside a map's size. Each image is asserted to have the size of a chip.
unsafe impl Network for ChipNetwork {
    fn work(&self, plan: &Plan) -> usize {
        plan.canvas.area() * WORK_PER_PIXEL
    }

    fn cells(&self, _: &Plan) -> usize {
        self.last.size.area() * self.last.channels
    }

    fn bytes(&self, plan: &Plan) -> usize {
        let tables = self.steps.len() * size_of::<Operands>() + size_of::<Repack>() + size_of::<Scan>();
        Loader::bytes(plan) + self.map_bytes + self.scanner.bytes(self.cells(plan)) + tables
    }

    fn script<'a>(&self, tasks: &[Task<'a>], budget: usize) -> Option<Script<'a>> {
        assert!(tasks.iter().all(|task| task.plan.levels[0].size == self.first.size), "all chips have one size");
        let (mut script, chips) = (Script::default(), tasks.len());
        let pixels = self.loader.load(&mut script, tasks);
        self.scanner.reserve(&mut script, tasks, tasks.iter().map(|task| self.cells(task.plan)).sum());
        let place = script.reserve(chips * self.map_bytes);

        let normalize = |chip: usize| Repack {
            source: View::packed(pixels[chip], self.first.size),
            dest: self.first.view(place, chips, chip),
        };
        let table: Vec<Repack> = (0..chips).map(normalize).collect();
        script.launch_each(Part::Upload, &self.first_map, &table, |op| op.dest.area(), self.normalizing);

        for Step { part, layer, inputs, output } in &self.steps {
            let view = |buffer: &Buffer| buffer.view(place, chips, 0);
            let other = inputs.get(1).map(view).unwrap_or_default();
            layer.append(&mut script, *part, Operands { input: view(&inputs[0]), other, output: view(output) }, chips);
        }

        let scan =
            |chip: usize| Scan { scores: self.last.view(place, chips, chip), job: chip as i32, ..Scan::default() };
        self.scanner.scan(&mut script, &(0..chips).map(scan).collect::<Vec<_>>());
        (script.arena_bytes() <= budget).then_some(script)
    }
}
