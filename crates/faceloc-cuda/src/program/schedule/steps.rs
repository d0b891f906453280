//! A graph's steps with their kernels loaded, and the launches that they make for some pieces.

use std::ops::Range;
use std::sync::Arc;

use faceloc_gpu::{Arrangement, Cutter, Extent, FlatGraph, Geometry, WantedRows};
use faceloc_tensor::{Map, Size};

use super::chooser::{Buffer, BufferChannels, Choices, Compute, ReadOut, Step};
use super::head_start::HeadStart;
use crate::driver::Module;
use crate::kernels::args::{Operands, Repack, Scan, View};
use crate::problem::Result;
use crate::program::maps::{FirstMap, Piece, Stack};
use crate::program::ops::{Operation, Work};
use crate::program::phases::Goal;
use crate::program::scanner::Scanner;
use crate::program::script::{Access, Script};
use crate::program::upload::ALIGN;

/// Buffers are arranged for an image of this size, which most strides divide.
const TYPICAL_IMAGE: Size = Size::new(3072, 3072);

/// No step has more bytes than this in its tables for one piece.
const MOST_ENTRY_BYTES: usize = 2 * size_of::<Repack>();
const _: () =
    assert!(size_of::<Operands>() <= MOST_ENTRY_BYTES && size_of::<Scan>() <= MOST_ENTRY_BYTES);

pub struct Schedule {
    geometry: Geometry,
    buffers: Vec<Buffer>,
    steps: Vec<Step<Box<dyn Operation>>>,
    tight: Arrangement,
    apart: Arrangement,
    head_start: HeadStart,
    cutter: Option<Cutter>,
    /// The map that has each head's scores, and their number in a cell.
    scores: Vec<(Map, usize)>,
}

/// What one piece adds to a group.
#[derive(Clone, Copy)]
pub struct Cost {
    /// The number of scores.
    pub cells: usize,
    /// The bytes of a frame for this piece alone. A frame for several pieces takes no more than the
    /// sum of theirs.
    pub frame_bytes: usize,
}

/// Where the maps lie for some pieces that share their launches. Each buffer holds the maps of all
/// the pieces, end to end, and places count from the start of the frame.
pub struct Frame {
    pub bytes: usize,
    /// For each step, the rows of the first piece that the early phase has computed.
    rows_done: Vec<usize>,
    /// The bytes that each buffer takes.
    places: Vec<Range<usize>>,
    groups: Vec<LikePieces>,
}

/// Pieces of one size that follow each other, and so make one stack in each buffer.
struct LikePieces {
    /// Their places among the frame's pieces.
    pieces: Range<usize>,
    /// Their stack in each buffer.
    stacks: Vec<StackShape>,
}

#[derive(Clone, Copy)]
struct StackShape {
    /// How far into its buffer the stack starts.
    offset: usize,
    size: Size,
    room: Size,
    map_bytes: usize,
}

impl Frame {
    fn rows_done(&self, step: usize) -> usize {
        self.rows_done.get(step).copied().unwrap_or(0)
    }

    /// The largest part of the frame that is unused while the first maps are made. It is at least a
    /// quarter as long as those.
    pub fn spare(&self) -> Range<usize> {
        let first_maps = &self.places[0];
        std::cmp::max_by_key(0..first_maps.start, first_maps.end..self.bytes, Range::len)
    }
}

impl Schedule {
    /// Loads the kernels that were chosen for `graph`, and copies their weights to the card.
    pub fn new(module: &Arc<Module>, graph: &FlatGraph<'_>, choices: Choices<'_>) -> Result<Self> {
        let mut steps = Vec::new();
        for step in choices.steps {
            steps.push(match step {
                Step::Compute(step) => Step::Compute(Compute {
                    part: step.part,
                    kernel: (step.kernel)(module)?,
                    inputs: step.inputs,
                    output: step.output,
                }),
                Step::ReadOut(step) => Step::ReadOut(step),
            });
        }
        let typical_sizes = graph
            .geometry
            .sizes(match graph.geometry.extent(Map::FIRST) {
                Extent::Fixed(size) => size,
                Extent::PerBlock(_) | Extent::Like(_) => TYPICAL_IMAGE,
            });
        let buffers = choices.buffers;
        let typical: Vec<usize> = buffers
            .iter()
            .map(|buffer| map_bytes(buffer, &typical_sizes))
            .collect();
        let scores = graph.readouts.iter().map(|readout| &readout.scores);
        Ok(Self {
            geometry: graph.geometry.clone(),
            tight: Arrangement::new(&lives(&steps, buffers.len()), &typical),
            apart: Arrangement::apart(buffers.len()),
            head_start: HeadStart::new(&steps, &buffers, &graph.geometry),
            cutter: Cutter::new(graph),
            scores: scores.map(|part| (part.map, part.channels.len())).collect(),
            buffers,
            steps,
        })
    }

    /// The number of scores that a first map of this size gives.
    pub fn cells(&self, first: Size) -> usize {
        self.cells_in(&self.geometry.sizes(first))
    }

    pub fn cost(&self, piece: Size) -> Cost {
        let sizes = self.geometry.sizes(piece);
        let lengths = self.buffers.iter().map(|buffer| map_bytes(buffer, &sizes));
        Cost {
            cells: self.cells_in(&sizes),
            frame_bytes: self
                .arrange(lengths.collect(), Vec::new(), Goal::Throughput)
                .bytes,
        }
    }

    fn cells_in(&self, sizes: &[Size]) -> usize {
        let cells = self
            .scores
            .iter()
            .map(|(map, channels)| sizes[map.0].area() * channels);
        cells.sum()
    }

    /// At least the bytes that one piece adds to the tables of the launches.
    pub fn table_bytes(&self) -> usize {
        self.steps.len() * MOST_ENTRY_BYTES
    }

    /// Cuts a first map into bands whose frames each fit in `bytes`, if that can be done.
    pub fn cut(&self, map: FirstMap, bytes: usize) -> Option<Vec<Piece>> {
        let fits = |size| self.cost(size).frame_bytes <= bytes;
        let bands = self.cutter.as_ref()?.cut(map.size, fits)?;
        Some(bands.into_iter().map(|band| Piece { map, band }).collect())
    }

    /// Places the maps for pieces of these sizes.
    pub fn frame(&self, pieces: &[Size], goal: Goal) -> Frame {
        let mut lengths = vec![0; self.buffers.len()];
        let mut groups = Vec::new();
        let mut done = 0;
        for alike in pieces.chunk_by(PartialEq::eq) {
            let sizes = self.geometry.sizes(alike[0]);
            let mut stacks = Vec::with_capacity(self.buffers.len());
            for (length, Buffer { map, layout, .. }) in lengths.iter_mut().zip(&self.buffers) {
                let room = layout.room(*map, &sizes);
                let map_bytes = layout.bytes(room);
                stacks.push(StackShape {
                    offset: *length,
                    size: sizes[map.0],
                    room,
                    map_bytes,
                });
                *length += alike.len() * map_bytes;
            }
            groups.push(LikePieces {
                pieces: done..done + alike.len(),
                stacks,
            });
            done += alike.len();
        }
        self.arrange(lengths, groups, goal)
    }

    /// Places buffers that have to hold so many bytes each.
    fn arrange(&self, mut lengths: Vec<usize>, groups: Vec<LikePieces>, goal: Goal) -> Frame {
        for length in &mut lengths {
            *length = length.next_multiple_of(ALIGN);
        }
        let places = match goal {
            Goal::Throughput => self.tight.places(&lengths),
            Goal::Latency { .. } => self.apart.places(&lengths),
        };
        let used = places.iter().map(|place| place.end).max().unwrap_or(0);
        // The bands of a canvas are drawn through the memory beside it.
        let with_spare = lengths[0] + lengths[0].div_ceil(2 * ALIGN) * ALIGN;
        Frame {
            bytes: used.max(with_spare),
            rows_done: Vec::new(),
            places,
            groups,
        }
    }

    /// The place of each piece's first map, in a frame that starts at `start`.
    pub fn first_map_places(&self, frame: &Frame, start: u64) -> Vec<u64> {
        let mut places = Vec::new();
        for group in &frame.groups {
            let stack = self.stack(frame, start, group, 0);
            places.extend((0..stack.count).map(|index| stack.place_of(index)));
        }
        places
    }

    /// Adds the launches that need only the `ready` first rows of the first piece's first map. Its
    /// `frame` was made for [`Goal::Latency`], and is reserved from `start` on.
    pub fn append_top(
        &self,
        script: &mut Script<'_>,
        piece: &Piece,
        frame: &mut Frame,
        start: u64,
        ready: usize,
    ) {
        let group = &frame.groups[0];
        if group.pieces.len() > 1 {
            return;
        }
        let images = [piece.image()];
        let mut rows = self.head_start.rows(ready);
        for (step, end) in self.steps.iter().zip(&mut rows) {
            let Step::Compute(step) = step else {
                unreachable!("a head start has only steps that compute");
            };
            let mut work = self.work(step, frame, start, group, &images);
            *end = work.rows.end.min(*end);
            work.rows.end = *end;
            if work.output.size.width > 0 && !work.rows.is_empty() {
                step.kernel.append(script, step.part, &[work]);
            }
        }
        frame.rows_done = rows;
    }

    /// Adds all other launches from the first maps of `pieces` to their candidates. `frame` was
    /// made for those pieces, and its bytes are reserved from `start` on.
    pub fn append(
        &self,
        script: &mut Script<'_>,
        scanner: &Scanner,
        pieces: &[Piece],
        frame: &Frame,
        start: u64,
    ) {
        let images: Vec<View> = pieces.iter().map(Piece::image).collect();
        let stack = |group: &LikePieces, buffer: usize| self.stack(frame, start, group, buffer);
        let place = |buffer: usize| {
            let Range { start: first, end } = frame.places[buffer];
            start + first as u64..start + end as u64
        };
        let mut work = Vec::with_capacity(frame.groups.len());
        for (number, step) in self.steps.iter().enumerate() {
            match step {
                Step::Compute(step) => {
                    work.clear();
                    work.extend(
                        frame
                            .groups
                            .iter()
                            .map(|group| self.work(step, frame, start, group, &images)),
                    );
                    if let Some(first) = work.first_mut() {
                        first.rows.start = frame.rows_done(number);
                    }
                    // A small image may have no cells in the later maps.
                    work.retain(|item| item.output.size.width > 0 && !item.rows.is_empty());
                    if !work.is_empty() {
                        let access = Access {
                            reads: step.inputs.iter().copied().map(place).collect(),
                            writes: place(step.output),
                        };
                        script.with_access(access, |script| {
                            step.kernel.append(script, step.part, &work)
                        });
                    }
                }
                Step::ReadOut(step) => {
                    let mut table = Vec::with_capacity(pieces.len());
                    for group in &frame.groups {
                        let alike = &pieces[group.pieces.clone()];
                        self.add_scans(&mut table, step, alike, |buffer| stack(group, buffer));
                    }
                    let parts = step.details.iter().chain([&step.scores]);
                    let access = Access {
                        reads: parts.map(|part| place(part.buffer)).collect(),
                        ..Access::default()
                    };
                    script.with_access(access, |script| scanner.scan(script, &table));
                }
            }
        }
    }

    /// All that a step has to do for one group of a frame, whose pieces show these `images`.
    fn work<'a>(
        &'a self,
        step: &Compute<Box<dyn Operation>>,
        frame: &Frame,
        start: u64,
        group: &LikePieces,
        images: &'a [View],
    ) -> Work<'a> {
        let stack = |buffer: usize| self.stack(frame, start, group, buffer);
        let output = stack(step.output);
        Work {
            input: stack(step.inputs[0]),
            other: step.inputs.get(1).copied().map(stack),
            output,
            rows: 0..output.size.height,
            images: &images[group.pieces.clone()],
        }
    }

    /// Adds the entries that list the wanted cells of pieces, whose maps make one stack in a
    /// buffer.
    fn add_scans<'a>(
        &self,
        table: &mut Vec<Scan>,
        step: &ReadOut,
        pieces: &[Piece],
        stack_in: impl Fn(usize) -> Stack<'a>,
    ) {
        let map = self.buffers[step.scores.buffer].map;
        let height = stack_in(step.scores.buffer).size.height;
        for (index, piece) in pieces.iter().enumerate() {
            let WantedRows { rows, first_row } =
                piece.band.wanted_rows(self.cutter.as_ref(), map, height);
            let view = |part: &BufferChannels| {
                let all = stack_in(part.buffer).view(index);
                all.part_of_floats(rows.clone(), part.channels.clone())
            };
            table.push(Scan {
                scores: view(&step.scores),
                details: step.details.as_ref().map(view).unwrap_or_default(),
                first_row: first_row as i32,
                job: piece.map.job as i32,
                level: piece.map.level as i32,
                head: step.head as i32,
            });
        }
    }

    fn stack(&self, frame: &Frame, start: u64, group: &LikePieces, number: usize) -> Stack<'_> {
        let buffer = &self.buffers[number];
        let shape = group.stacks[number];
        Stack {
            place: start + (frame.places[number].start + shape.offset) as u64,
            count: group.pieces.len(),
            size: shape.size,
            room: shape.room,
            map_bytes: shape.map_bytes,
            channels: buffer.channels,
            layout: &buffer.layout,
        }
    }
}

/// The bytes of one map in a buffer, where the graph's maps have these sizes.
fn map_bytes(buffer: &Buffer, sizes: &[Size]) -> usize {
    buffer.layout.bytes(buffer.layout.room(buffer.map, sizes))
}

/// When each buffer holds something. The first map is made at time 0, and the steps count from 1.
fn lives<K>(steps: &[Step<K>], buffers: usize) -> Vec<Range<usize>> {
    let mut lives = vec![0..0; buffers];
    lives[0] = 0..1;
    for (time, step) in (1..).zip(steps) {
        for buffer in step.buffers() {
            let life = &mut lives[buffer];
            if Range::is_empty(life) {
                life.start = time;
            }
            life.end = time + 1;
        }
    }
    lives
}
