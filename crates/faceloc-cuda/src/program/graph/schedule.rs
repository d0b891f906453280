//! A graph as a list of launches, and where the maps between them lie.
//!
//! Every map grows in proportion with the first. So memory is planned once, for a first map of one block, and a piece
//! of many blocks multiplies each place by their number.

use std::ops::Range;

use faceloc_tensor::{Graph, Group, Head, Map, MemoryPlan, Node, Op, Size, fuse};

use super::ops::half_unit::{self, CHUNK, CHUNK_FLOATS};
use super::ops::{self, Maps, Operation, Target};
use super::pieces::{HeadMaps, Piece};
use crate::kernels::Element;
use crate::kernels::args::View;
use crate::problem::{Problem, Result};
use crate::program::planes::{Planes, RUN, planes_bytes};
use crate::program::script::{Part, Script};
use crate::program::upload::ALIGN;

/// A stored map.
#[derive(Clone, Copy)]
struct Buffer {
    /// For one block.
    place: usize,
    stride: usize,
    /// Or as many floats as a pixel in f16 takes.
    channels: usize,
}

/// Some channels of a stored map in f32.
type Channels = (Buffer, Range<usize>);

/// Where the maps of one piece lie.
pub struct Frame {
    place: u64,
    blocks: usize,
    /// Of the first map.
    size: Size,
    pixels: View,
}

impl Frame {
    fn map(
        &self,
        Buffer {
            place,
            stride,
            channels,
        }: Buffer,
    ) -> Planes {
        let size = Size::new(self.size.width / stride, self.size.height / stride);
        Planes {
            place: self.place + (place * self.blocks) as u64,
            size,
            channels,
        }
    }
}

enum Step {
    Launch {
        part: Part,
        operation: Box<dyn Operation>,
        inputs: Vec<Buffer>,
        output: Buffer,
    },
    Scan {
        head: usize,
        scores: Channels,
        details: Option<Channels>,
    },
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
    planes_bytes(
        Size::new(block.width / stride, block.height / stride),
        channels,
    )
    .next_multiple_of(ALIGN)
}

fn groups(element: Element, graph: &Graph) -> Vec<Group> {
    fuse(graph, |nodes| ops::has_kernel(element, &ops_of(nodes)))
}

/// The floats that a pixel of a map takes.
fn floats(element: Element, graph: &Graph, map: Map) -> usize {
    match element {
        Element::F32 => graph.channels(map),
        Element::F16 if map == Map::FIRST => 0,
        Element::F16 => graph.channels(map).div_ceil(CHUNK) * CHUNK_FLOATS,
    }
}

/// Fails unless there are kernels for all of a graph.
pub fn check(element: Element, graph: &Graph) -> Result<()> {
    let lacking = |what: String| {
        Err(Problem::new(format!(
            "has no kernel for this model's {what}"
        )))
    };
    for group in groups(element, graph) {
        let ops = ops_of(&graph.nodes()[group.nodes.clone()]);
        // In f16 there is no first map, and nothing but a stem reads the pixels.
        let is_misplaced = element == Element::F16
            && (half_unit::STEM.fits)(&ops) != group.inputs(graph).any(|map| map == Map::FIRST);
        if is_misplaced || !ops::has_kernel(element, &ops) {
            return lacking(format!("layer {}: {}", group.nodes.start + 1, ops[0]));
        }
    }
    if element == Element::F32 {
        return Ok(());
    }
    if graph
        .input()
        .mean
        .iter()
        .any(|&mean| f32::from(mean as u8) != mean)
    {
        return lacking("means, which are not whole numbers".into());
    }
    match graph
        .heads()
        .iter()
        .position(|head| half_unit::joined(head).is_none())
    {
        Some(head) => lacking(format!("head {}", head + 1)),
        None => Ok(()),
    }
}

impl Schedule {
    /// For a graph that has passed [`check`].
    pub fn new(target: &Target<'_>, graph: &Graph, multiple: usize) -> Result<Self> {
        let block = Size::new(RUN * multiple, multiple);
        let strides: Vec<usize> = graph
            .sizes(block)
            .iter()
            .map(|size| multiple / size.height)
            .collect();
        let groups = groups(target.element, graph);
        let channels = |map: Map| floats(target.element, graph, map);
        let plan = MemoryPlan::new(graph, &groups, |map| {
            buffer_bytes(block, strides[map.0], channels(map))
        });
        let buffer = |map: Map| Buffer {
            place: plan.place(map).start,
            stride: strides[map.0],
            channels: channels(map),
        };

        let mut schedule = Self {
            block,
            block_bytes: plan.total,
            first: buffer(Map::FIRST),
            steps: Vec::new(),
        };
        let add_heads = |schedule: &mut Self, map: Map| -> Result<()> {
            for (number, head) in graph
                .heads()
                .iter()
                .enumerate()
                .filter(|(_, head)| head.from == map)
            {
                let add = if target.element == Element::F16 {
                    Self::add_half_head
                } else {
                    Self::add_head
                };
                add(schedule, target, number, head, buffer(map), plan.total)?;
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
                let len = (2..=rest.len())
                    .rfind(|&len| ops::has_kernel(Element::F32, &rest[..len]))
                    .unwrap_or(1);
                let channels = rest[len - 1]
                    .filters()
                    .expect("a head has only convolutions")
                    .outputs();
                let operation = ops::load(target, &rest[..len])?;
                let output = Buffer {
                    place,
                    channels,
                    ..from
                };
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
        let [scores, details] = results.map(|buffer| (buffer, 0..buffer.channels));
        self.steps.push(Step::Scan {
            head: number,
            scores,
            details: (!head.details.is_empty()).then_some(details),
        });
        self.block_bytes = self.block_bytes.max(place);
        Ok(())
    }

    /// As [`Self::add_head`], in one launch.
    fn add_half_head(
        &mut self,
        target: &Target<'_>,
        number: usize,
        head: &Head,
        from: Buffer,
        place: usize,
    ) -> Result<()> {
        let layers = half_unit::joined(head).expect("the graph was checked");
        let operation = half_unit::load_head(target, &layers)?;
        let output = Buffer {
            place,
            channels: CHUNK,
            ..from
        };
        self.steps.push(Step::Launch {
            part: Part::Head(number + 1),
            operation,
            inputs: vec![from],
            output,
        });
        let details = layers[0].outputs() - head.detail_channels()..layers[0].outputs();
        self.steps.push(Step::Scan {
            head: number,
            scores: (output, 0..details.start),
            details: Some((output, details)),
        });
        self.block_bytes = self
            .block_bytes
            .max(place + buffer_bytes(self.block, from.stride, CHUNK));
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

    /// For a piece whose [`Schedule::bytes`] start at `place`.
    pub fn frame(&self, place: u64, piece: &Piece) -> Frame {
        Frame {
            place,
            blocks: self.blocks(piece.size()),
            size: piece.size(),
            pixels: piece.pixels(),
        }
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
                Step::Launch {
                    part,
                    ref operation,
                    ref inputs,
                    output,
                } => {
                    let maps = |frame: &Frame| Maps {
                        pixels: frame.pixels,
                        input: frame.map(inputs[0]),
                        other: inputs.get(1).map(|&other| frame.map(other)),
                        output: frame.map(output),
                    };
                    operation.append(script, part, &frames.iter().map(maps).collect::<Vec<_>>());
                }
                Step::Scan {
                    head,
                    ref scores,
                    ref details,
                } => {
                    let maps = |frame: &Frame| {
                        let view = |(buffer, channels): &Channels| {
                            frame
                                .map(*buffer)
                                .view()
                                .channels_of_floats(channels.clone())
                        };
                        HeadMaps {
                            scores: view(scores),
                            details: details.as_ref().map(view),
                        }
                    };
                    scan(script, head, &frames.iter().map(maps).collect::<Vec<_>>());
                }
            }
        }
    }
}
