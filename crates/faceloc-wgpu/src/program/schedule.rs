//! Turns a graph into a list of steps, decides where the maps between those lie, and launches them.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use faceloc_gpu::{Arrangement, Band, Cutter, FlatGraph, Geometry, Part, Readout};
use faceloc_tensor::{Map, Size};

use super::args::{LANES, Stack};
use super::ops::{self, Operation, Packing, Site, Target, Tiles};
use super::scanner::HeadMaps;
use super::script::{ALIGN, Launch, Script};
use crate::Result;
use crate::driver::{Kernel, ReadOnly};
use crate::shaders::Element;

/// The maps are arranged for a first map of about this size, unless it has a fixed one.
const TYPICAL_SIZE: Size = Size::new(1024, 1024);

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Args {
    input: Stack,
    other: Stack,
    output: Stack,
    images: u32,
    least_sum: f32,
}

struct Step {
    operation: Operation,
    part: Part,
    weights: Option<ReadOnly>,
}

/// How a map is stored.
#[derive(Clone, Copy)]
struct Storage {
    /// There are none if the map is only ever inside a kernel.
    planes: usize,
    element: Element,
}

pub struct Schedule {
    steps: Vec<Step>,
    storages: Vec<Storage>,
    geometry: Geometry,
    arrangement: Arrangement,
    readouts: Vec<Readout>,
    cutter: Option<Cutter>,
}

/// The places of the maps of a stack.
pub struct Frame {
    /// Where the frame starts in the arena, once it has a place there.
    pub start: usize,
    images: usize,
    sizes: Vec<Size>,
    places: Vec<Range<usize>>,
    pub bytes: usize,
}

impl Schedule {
    /// Chooses a graph's kernels. Beside the schedule come the weights that each step needs.
    pub fn new<'a>(
        graph: &'a FlatGraph<'a>,
        target: Target,
    ) -> Result<(Self, Vec<Vec<Packing<'a>>>)> {
        let mut steps = Vec::new();
        let mut packings = Vec::new();
        let mut first = 0;
        while first < graph.layers.len() {
            let (operation, weights) = ops::choose(Site::new(graph, target, first))?;
            let layers = &graph.layers[first..][..operation.layers];
            first += operation.layers;
            packings.push(weights);
            steps.push(Step {
                part: layers[0].part.through(layers[layers.len() - 1].part),
                operation,
                weights: None,
            });
        }

        let lives = lives(graph, &steps);
        let storage = |(number, life): (usize, &Range<usize>)| Storage {
            planes: if life.is_empty() {
                0
            } else {
                graph.channels(Map(number)).div_ceil(LANES)
            },
            element: target.element_of(graph, Map(number)),
        };
        let storages: Vec<Storage> = lives.iter().enumerate().map(storage).collect();
        let typical = lengths(&storages, &graph.geometry.sizes(TYPICAL_SIZE), 1);
        let schedule = Self {
            steps,
            storages,
            geometry: graph.geometry.clone(),
            arrangement: Arrangement::new(&lives, &typical),
            readouts: graph.readouts.clone(),
            cutter: Cutter::new(graph),
        };
        Ok((schedule, packings))
    }

    /// Gives each step its weights on the card.
    pub fn set_weights(&mut self, weights: Vec<Option<ReadOnly>>) {
        for (step, weights) in self.steps.iter_mut().zip(weights) {
            step.weights = weights;
        }
    }

    pub fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        let variants = self.steps.iter().flat_map(|step| &step.operation.variants);
        variants.map(|variant| &variant.kernel)
    }

    /// The number of scores that a first map gives.
    pub fn cells(&self, first: Size) -> usize {
        let sizes = self.geometry.sizes(first);
        let scores = self.readouts.iter().map(|readout| &readout.scores);
        scores
            .map(|part| sizes[part.map.0].area() * part.channels.len())
            .sum()
    }

    /// Places the maps of so many images. They never take more than each image's would together.
    pub fn frame(&self, first: Size, images: usize) -> Frame {
        let sizes = self.geometry.sizes(first);
        let places = self
            .arrangement
            .places(&lengths(&self.storages, &sizes, images));
        Frame {
            start: 0,
            images,
            sizes,
            bytes: places.iter().map(|place| place.end).max().unwrap_or(0),
            places,
        }
    }

    /// Cuts a first map into bands whose frames each fit in `bytes`, if that can be done.
    pub fn cut(&self, first: Size, bytes: usize) -> Option<Vec<Band>> {
        let fits = |size| self.frame(size, 1).bytes <= bytes;
        self.cutter.as_ref()?.cut(first, fits)
    }

    /// Where a map is.
    pub fn stack(&self, frame: &Frame, map: Map) -> Stack {
        let Storage { planes, element } = self.storages[map.0];
        Stack::new(
            frame.start + frame.places[map.0].start,
            frame.sizes[map.0],
            planes,
            element,
        )
    }

    /// Launches all layers on the first maps of some frames, of which the first is the largest.
    pub fn append<'a>(&'a self, script: &mut Script<'a>, frames: &[Frame], tiles: Tiles) {
        for Step {
            operation,
            part,
            weights,
        } in &self.steps
        {
            let largest = self.stack(&frames[0], operation.output);
            let variant = operation.variant(largest, frames[0].images, tiles);
            script.launch_together(frames.iter().map(|frame| {
                let args = self.args(operation, frame);
                let threads = variant.threads(args.output, frame.images);
                let launch = Launch::new(&variant.kernel, *part, threads, variant.thread_work);
                launch.with_args(args).reading(weights.as_ref())
            }));
        }
    }

    fn args(&self, operation: &Operation, frame: &Frame) -> Args {
        let other = operation.added.map(|added| self.stack(frame, added.map));
        let has_relu = operation.added.is_some_and(|added| added.relu);
        Args {
            input: self.stack(frame, operation.input),
            other: other.unwrap_or_default(),
            output: self.stack(frame, operation.output),
            images: frame.images as u32,
            least_sum: if has_relu { 0.0 } else { f32::MIN },
        }
    }

    /// The results of each head, in a frame that holds this `band`.
    pub fn heads(&self, frame: &Frame, band: &Band) -> Vec<HeadMaps<'_>> {
        let mut heads = Vec::new();
        for readout in &self.readouts {
            let map = readout.scores.map;
            let details = readout.details.as_ref().map_or(map, |details| details.map);
            heads.push(HeadMaps {
                readout,
                scores: self.stack(frame, map),
                details: self.stack(frame, details),
                wanted: band.wanted_rows(self.cutter.as_ref(), map, frame.sizes[map.0].height),
            });
        }
        heads
    }
}

/// The moments at which each map holds something. The first map is made at moment 0, step `n` runs
/// at moment `n + 1`, and the heads are read out after the last step.
fn lives(graph: &FlatGraph<'_>, steps: &[Step]) -> Vec<Range<usize>> {
    let mut lives = vec![0..0; graph.layers.len() + 1];
    lives[Map::FIRST.0] = 0..1;
    for (moment, Step { operation, .. }) in (1..).zip(steps) {
        lives[operation.output.0] = moment..moment + 1;
        lives[operation.input.0].end = moment + 1;
        if let Some(added) = operation.added {
            lives[added.map.0].end = moment + 1;
        }
    }
    for map in graph.readouts.iter().flat_map(Readout::maps) {
        lives[map.0].end = steps.len() + 2;
    }
    lives
}

/// The bytes of each map's stack.
fn lengths(storages: &[Storage], sizes: &[Size], images: usize) -> Vec<usize> {
    let length = |(storage, size): (&Storage, &Size)| {
        let vectors = images * storage.planes * size.area();
        (vectors * storage.element.vector_bytes()).next_multiple_of(ALIGN)
    };
    storages.iter().zip(sizes).map(length).collect()
}
