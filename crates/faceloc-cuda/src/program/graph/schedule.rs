//! A graph as a list of launches, and where the maps between them lie.
//!
//! Every map grows in proportion with the first. So memory is planned once, for a first map of one block, and a piece
//! of many blocks multiplies each place by their number.

use faceloc_tensor::{Graph, Head, Map, MemoryPlan, Node, Op, Size, fuse};

use super::ops::{self, Maps, Operation, Target};
use super::pieces::HeadMaps;
use crate::problem::Result;
use crate::program::planes::{Planes, RUN, planes_bytes};
use crate::program::script::{Part, Script};
use crate::program::upload::ALIGN;

/// A stored map.
#[derive(Clone, Copy)]
struct Buffer {
    /// For one block.
    place: usize,
    stride: usize,
    channels: usize,
}

/// Where the maps of one piece lie.
pub struct Frame {
    place: u64,
    blocks: usize,
    /// Of the first map.
    size: Size,
}

impl Frame {
    fn map(&self, Buffer { place, stride, channels }: Buffer) -> Planes {
        let size = Size::new(self.size.width / stride, self.size.height / stride);
        Planes { place: self.place + (place * self.blocks) as u64, size, channels }
    }
}

enum Step {
    Launch { part: Part, operation: Box<dyn Operation>, inputs: Vec<Buffer>, output: Buffer },
    Scan { head: usize, scores: Buffer, details: Option<Buffer> },
}

pub struct Schedule {
    /// The smallest first map in which no map has columns past its width.
    block: Size,
    block_bytes: usize,
    first: Buffer,
    steps: Vec<Step>,
}

fn ops_of(nodes: &[Node]) -> Vec<&Op> {
    nodes.iter().map(|node| &node.op).collect()
}

fn buffer_bytes(block: Size, stride: usize, channels: usize) -> usize {
    planes_bytes(Size::new(block.width / stride, block.height / stride), channels).next_multiple_of(ALIGN)
}

impl Schedule {
    pub fn new(target: &Target<'_>, graph: &Graph, multiple: usize) -> Result<Self> {
        let block = Size::new(RUN * multiple, multiple);
        let strides: Vec<usize> = graph.sizes(block).iter().map(|size| multiple / size.height).collect();
        let groups = fuse(graph, |nodes| ops::has_kernel(&ops_of(nodes)));
        let plan = MemoryPlan::new(graph, &groups, |map| buffer_bytes(block, strides[map.0], graph.channels(map)));
        let buffer =
            |map: Map| Buffer { place: plan.place(map).start, stride: strides[map.0], channels: graph.channels(map) };

        let mut schedule = Self { block, block_bytes: plan.total, first: buffer(Map::FIRST), steps: Vec::new() };
        let add_heads = |schedule: &mut Self, map: Map| -> Result<()> {
            for (number, head) in graph.heads().iter().enumerate().filter(|(_, head)| head.from == map) {
                schedule.add_head(target, number, head, buffer(map), plan.total)?;
            }
            Ok(())
        };
        add_heads(&mut schedule, Map::FIRST)?;
        for group in &groups {
            schedule.steps.push(Step::Launch {
                part: Part::Layers(group.nodes.start + 1, group.nodes.end),
                operation: ops::load(target, &ops_of(&graph.nodes()[group.nodes.clone()]))?,
                inputs: group.inputs(graph).map(buffer).collect(),
                output: buffer(group.output()),
            });
            add_heads(&mut schedule, group.output())?;
        }
        Ok(schedule)
    }

    /// A head's own maps lie from `place` on, after those of the graph. The next head uses that room again.
    fn add_head(
        &mut self,
        target: &Target<'_>,
        number: usize,
        head: &Head,
        from: Buffer,
        mut place: usize,
    ) -> Result<()> {
        let mut results = [from; 2];
        for (ops, latest) in [&head.scores, &head.details].into_iter().zip(&mut results) {
            let ops: Vec<&Op> = ops.iter().collect();
            let mut rest = &ops[..];
            while !rest.is_empty() {
                let len = (2..=rest.len()).rfind(|&len| ops::has_kernel(&rest[..len])).unwrap_or(1);
                let channels = rest[len - 1].filters().expect("a head has only convolutions").outputs();
                let (operation, output) = (ops::load(target, &rest[..len])?, Buffer { place, channels, ..from });
                self.steps.push(Step::Launch {
                    part: Part::Head(number + 1),
                    operation,
                    inputs: vec![*latest],
                    output,
                });
                place += buffer_bytes(self.block, from.stride, channels);
                (*latest, rest) = (output, &rest[len..]);
            }
        }
        let [scores, details] = results;
        self.steps.push(Step::Scan { head: number, scores, details: (!head.details.is_empty()).then_some(details) });
        self.block_bytes = self.block_bytes.max(place);
        Ok(())
    }

    /// The number of launches for a pass.
    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    fn blocks(&self, first: Size) -> usize {
        first.width.div_ceil(self.block.width) * first.height.div_ceil(self.block.height)
    }

    /// The bytes of all maps, for a first map of this size.
    pub fn bytes(&self, first: Size) -> usize {
        self.blocks(first) * self.block_bytes
    }

    /// The height of the tallest first map of this width whose maps fit in `bytes`.
    pub fn most_rows(&self, width: usize, bytes: usize) -> usize {
        bytes / self.bytes(Size::new(width, self.block.height)) * self.block.height
    }

    /// For a first map of this size, whose [`Schedule::bytes`] start at `place`.
    pub fn frame(&self, place: u64, first: Size) -> Frame {
        Frame { place, blocks: self.blocks(first), size: first }
    }

    pub fn first_map(&self, frame: &Frame) -> Planes {
        frame.map(self.first)
    }

    /// Adds the launches after the first maps. `scan` gets each head's number and its maps in each frame, to add the
    /// launch that reads them before they are written over.
    pub fn append(
        &self,
        script: &mut Script<'_>,
        frames: &[Frame],
        scan: impl Fn(&mut Script<'_>, usize, &[HeadMaps]),
    ) {
        for step in &self.steps {
            match *step {
                Step::Launch { part, ref operation, ref inputs, output } => {
                    let maps = |frame: &Frame| Maps {
                        input: frame.map(inputs[0]),
                        other: inputs.get(1).map(|&other| frame.map(other)),
                        output: frame.map(output),
                    };
                    operation.append(script, part, &frames.iter().map(maps).collect::<Vec<_>>());
                }
                Step::Scan { head, scores, details } => {
                    let maps = |frame: &Frame| HeadMaps {
                        scores: frame.map(scores),
                        details: details.map(|details| frame.map(details)),
                    };
                    scan(script, head, &frames.iter().map(maps).collect::<Vec<_>>());
                }
            }
        }
    }
}
