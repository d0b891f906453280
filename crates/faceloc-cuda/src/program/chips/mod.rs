//! A graph over chips. Each map holds all the chips of a group, so a small map still fills its launch.

mod layer;
mod packing;

use std::sync::Arc;

use faceloc_tensor::{Graph, Map, MemoryPlan, Node, Op, Plan, Size, fuse};
use layer::Layer;

use super::images::{Loader, Task};
use super::list::Format;
use super::network::Network;
use super::scanner::Scanner;
use super::script::{Part, Script};
use super::upload::ALIGN;
use crate::driver::Module;
use crate::kernels::args::{MeanArgs, Operands, Repack, RepackArgs, Scan, View};
use crate::kernels::{Element, Kernel, catalog};
use crate::problem::{Problem, Result};

/// Weighing a chip so gives groups of 34 to 256.
const WORK_PER_PIXEL: usize = 10;

/// A stored map.
#[derive(Clone, Copy)]
struct Buffer {
    /// For one chip. A group multiplies each place by its number of chips.
    place: usize,
    size: Size,
    channels: usize,
    /// The values in a pixel.
    step: usize,
    element: Element,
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
    /// For a last map in f16: that, and what makes `last` of it.
    widening: Option<(Buffer, Kernel<RepackArgs, Repack>)>,
    /// In f32.
    last: Buffer,
    /// Of all maps, for one chip.
    map_bytes: usize,
    scanner: Scanner,
}

/// Fails unless there are kernels for all of a graph.
pub fn check(element: Element, graph: &Graph, chip: Size) -> Result<()> {
    // In f16 the first map is read two pixels at a time, and by nothing but a convolution.
    let takes_pairs = |op: &Op| matches!(op, Op::Conv(conv) if [conv.columns.stride, conv.columns.pad, chip.width].iter().all(|count| count % 2 == 0));
    let mut readers = graph
        .nodes()
        .iter()
        .filter(|node| node.inputs.contains(&Map::FIRST));
    match readers.find(|node| element == Element::F16 && !takes_pairs(&node.op)) {
        Some(node) => Err(Problem::new(format!(
            "has no kernel for this model's first layer: {}",
            node.op
        ))),
        None => Ok(()),
    }
}

impl Buffer {
    fn bytes(self) -> usize {
        self.size.area() * self.step * self.element.bytes()
    }

    /// The part of one `chip`, in a group of `chips` whose maps start at `place`.
    fn view(self, place: u64, chips: usize, chip: usize) -> View {
        let pixel_step = self.step as i32;
        View {
            offset: place + (self.place * chips + chip * self.bytes()) as u64,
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
    pub fn new(module: &Arc<Module>, element: Element, graph: &Graph, chip: Size) -> Result<Self> {
        let sizes = graph.sizes(chip);
        let adds_its_like = |nodes: &[Node]| match nodes {
            [
                Node {
                    op: Op::Conv(conv), ..
                },
                Node {
                    op: Op::Add { .. },
                    inputs,
                },
            ] => {
                let [a, b] = [0, 1].map(|at| (sizes[inputs[at].0], graph.channels(inputs[at])));
                !conv.relu && a == b
            }
            _ => false,
        };
        let groups = fuse(graph, adds_its_like);
        let unplaced = |map: Map| {
            let channels = graph.channels(map);
            let step = if map == Map::FIRST {
                packing::FIRST_STEP
            } else {
                packing::pixel_step(channels, element)
            };
            Buffer {
                place: 0,
                size: sizes[map.0],
                channels,
                step,
                element,
            }
        };
        let plan = MemoryPlan::new(graph, &groups, |map| {
            unplaced(map).bytes().next_multiple_of(ALIGN)
        });
        let buffer = |map: Map| Buffer {
            place: plan.place(map).start,
            ..unplaced(map)
        };

        let mut steps = Vec::new();
        for group in &groups {
            let inputs: Vec<Buffer> = group.inputs(graph).map(buffer).collect();
            steps.push(Step {
                part: Part::Layers(group.nodes.start + 1, group.nodes.end),
                layer: Layer::new(
                    module,
                    element,
                    &graph.nodes()[group.nodes.clone()],
                    inputs[0].step,
                )?,
                inputs,
                output: buffer(group.output()),
            });
        }
        let mut last = buffer(Map(graph.nodes().len()));
        let mut widening = None;
        let mut map_bytes = plan.total;
        if element == Element::F16 {
            widening = Some((last, catalog::repack(module, element, Element::F32)?));
            last = Buffer {
                place: plan.total,
                element: Element::F32,
                ..last
            };
            map_bytes += last.bytes();
        }
        Ok(Self {
            loader: Loader::new(module)?,
            first_map: catalog::chip_first_map(module, element)?,
            normalizing: MeanArgs {
                mean: graph.input().mean,
                scale: graph.input().scale,
            },
            first: buffer(Map::FIRST),
            steps,
            widening,
            last,
            map_bytes,
            scanner: Scanner::new(
                module,
                Format {
                    score_channels: vec![last.channels],
                    details: 0,
                },
            )?,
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

    fn bytes(&self, task @ Task { plan, .. }: &Task<'_>) -> usize {
        let tables =
            self.steps.len() * size_of::<Operands>() + 2 * size_of::<Repack>() + size_of::<Scan>();
        Loader::bytes(task) + self.map_bytes + self.scanner.bytes(self.cells(plan)) + tables
    }

    fn script<'a>(&self, tasks: &[Task<'a>], budget: usize) -> Option<Script<'a>> {
        assert!(
            tasks
                .iter()
                .all(|task| task.plan.levels[0].size == self.first.size),
            "all chips have one size"
        );
        let mut script = Script::default();
        let chips = tasks.len();
        let pixels = self.loader.load(&mut script, tasks);
        self.scanner.reserve(
            &mut script,
            tasks,
            tasks.iter().map(|task| self.cells(task.plan)).sum(),
        );
        let place = script.reserve(chips * self.map_bytes);

        let normalize = |chip: usize| Repack {
            source: View::packed(pixels[chip], self.first.size),
            dest: self.first.view(place, chips, chip),
        };
        let table: Vec<Repack> = (0..chips).map(normalize).collect();
        let threads = |op: &Repack| {
            op.dest.area()
                / if self.first.element == Element::F16 {
                    2
                } else {
                    1
                }
        };
        script.launch_each(
            Part::Pyramid,
            &self.first_map,
            &table,
            threads,
            self.normalizing,
        );

        for Step {
            part,
            layer,
            inputs,
            output,
        } in &self.steps
        {
            let view = |buffer: &Buffer| buffer.view(place, chips, 0);
            let other = inputs.get(1).map(view).unwrap_or_default();
            layer.append(
                &mut script,
                *part,
                Operands {
                    input: view(&inputs[0]),
                    other,
                    output: view(output),
                },
                chips,
            );
        }

        if let Some((halves, kernel)) = &self.widening {
            // One thread for each value of all chips.
            let all = |buffer: &Buffer| {
                let width = (chips * buffer.size.area() * buffer.step) as i32;
                View {
                    width,
                    height: 1,
                    channels: 1,
                    pixel_step: 1,
                    ..buffer.view(place, chips, 0)
                }
            };
            script.repack(
                Part::Candidates,
                kernel,
                &[Repack {
                    source: all(halves),
                    dest: all(&self.last),
                }],
                0,
            );
        }
        let scan = |chip: usize| Scan {
            scores: self.last.view(place, chips, chip),
            job: chip as i32,
            ..Scan::default()
        };
        self.scanner
            .scan(&mut script, &(0..chips).map(scan).collect::<Vec<_>>());
        (script.arena_bytes() <= budget).then_some(script)
    }
}
