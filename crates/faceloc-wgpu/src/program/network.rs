//! Any graph with its kernels chosen, and what an image costs it.

use faceloc_gpu::{CellFormat, FlatGraph, make_means_whole};
use faceloc_tensor::{Graph, Input, Layout, Map, Plan};

use super::args::LANES;
use super::images::{Arrival, FirstMapMaker, Painter, Quarterer, Upsampler};
use super::ops::{Packing, Target};
use super::scanner::Scanner;
use super::schedule::Schedule;
use super::script::Script;
use super::task::Task;
use crate::Result;
use crate::driver::{Kernel, ReadOnly};
use crate::shaders::Element;

pub struct Network {
    pub(super) input: Input,
    pub(super) arrival: Arrival,
    pub(super) upsampler: Upsampler,
    pub(super) quarterer: Quarterer,
    pub(super) first_map: FirstMapMaker,
    pub(super) painter: Painter,
    pub(super) schedule: Schedule,
    pub(super) scanner: Scanner,
    /// All chips cost the same, and there are many of them, so that is worked out once.
    chip_cost: Option<Cost>,
}

/// What the layers need for one image.
#[derive(Clone, Copy, Default)]
struct Cost {
    cells: usize,
    frame_bytes: usize,
}

/// The weights of one step, before they are packed.
pub struct StepWeights<'a>(Vec<Packing<'a>>);

impl StepWeights<'_> {
    /// At least the bytes that they take.
    pub fn bytes(&self) -> usize {
        self.0.iter().map(Packing::bytes).sum()
    }

    pub fn pack(&self) -> Vec<[f32; LANES]> {
        let mut vectors = Vec::new();
        for packing in &self.0 {
            packing.pack(&mut vectors);
        }
        vectors
    }
}

impl Network {
    /// Chooses a graph's kernels. `load` is given the weights of each step, and puts them on the
    /// card. A network that has none there cannot run.
    pub fn new(
        graph: &Graph,
        target: Target,
        load: impl FnOnce(&[StepWeights<'_>]) -> Result<Vec<Option<ReadOnly>>>,
    ) -> Result<Self> {
        let mut flat = FlatGraph::new(graph, target.kernels);
        if target.element == Element::F16 {
            make_means_whole(&mut flat);
        }
        let (mut schedule, packings) = Schedule::new(&flat, target)?;
        let weights: Vec<StepWeights<'_>> = packings.into_iter().map(StepWeights).collect();
        schedule.set_weights(load(&weights)?);

        let first_element = target.element_of(&flat, Map::FIRST);
        let mut network = Self {
            input: flat.input,
            arrival: Arrival::new(),
            upsampler: Upsampler::new(),
            quarterer: Quarterer::new(),
            first_map: FirstMapMaker::new(flat.input, first_element),
            painter: Painter::new(first_element),
            schedule,
            scanner: Scanner::new(CellFormat::of(graph)),
            chip_cost: None,
        };
        if let Layout::Chip { size } = flat.input.layout {
            network.chip_cost = Some(network.cost(&Plan::chip(size)));
        }
        Ok(network)
    }

    pub fn layout(&self) -> Layout {
        self.input.layout
    }

    /// The kernels that a search may launch.
    pub fn kernels(&self) -> Vec<&Kernel> {
        let mut kernels = match self.input.layout {
            Layout::Pyramid => vec![self.upsampler.kernel(), &self.painter.shrink],
            Layout::Padded { .. } => vec![self.upsampler.kernel(), self.quarterer.kernel()],
            Layout::Chip { .. } => Vec::new(),
        };
        kernels.extend([&self.first_map.kernel, &self.scanner.kernel]);
        kernels.extend(self.schedule.kernels());
        kernels
    }

    /// The kernels that cut chips and canvases.
    #[cfg(test)]
    pub fn cutting_kernels(&self) -> [&Kernel; 4] {
        self.arrival.kernels()
    }

    /// The number of scores that an image has.
    pub fn cells(&self, plan: &Plan) -> usize {
        self.cost(plan).cells
    }

    /// At least the bytes that an image adds to a group, if it goes in whole.
    pub fn bytes(&self, task: &Task<'_>) -> usize {
        let cost = self.cost(task.plan);
        let for_levels = match self.input.layout {
            Layout::Pyramid => Painter::bytes(task.plan),
            Layout::Padded { .. } | Layout::Chip { .. } => Quarterer::bytes(task.plan),
        };
        let for_pictures = Arrival::bytes(task) + Upsampler::bytes(task.plan) + for_levels;
        let for_list = self.scanner.bytes(Scanner::room(task, cost.cells));
        Script::new().bytes()
            + for_pictures
            + Script::room_for(for_list)
            + Script::room_for(cost.frame_bytes)
    }

    fn cost(&self, plan: &Plan) -> Cost {
        if let Some(cost) = self.chip_cost {
            return cost;
        }
        let mut cost = Cost::default();
        for first in self.input.sizes(plan) {
            cost.cells += self.schedule.cells(first);
            cost.frame_bytes += self.schedule.frame(first, 1).bytes;
        }
        cost
    }
}
