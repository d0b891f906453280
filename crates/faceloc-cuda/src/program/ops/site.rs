//! What an entry of the table is asked, and what it answers.

use std::sync::Arc;

use faceloc_gpu::{Extent, FlatGraph, Resize};
use faceloc_tensor::{Activation, Axis, Conv, KernelChoice, Map, Op};

use super::operation::{Load, Operation, boxed};
use crate::driver::{Module, Version};
use crate::kernels::{Choice, Element, Tier};
use crate::problem::Result;
use crate::program::maps::MapLayout;

/// No kernel takes a window with a longer side or stride, so positions always fit in 32 bits.
const LARGEST_WINDOW: usize = 1024;

/// What kernels are chosen for.
#[derive(Clone, Copy)]
pub struct Target {
    pub tier: Tier,
    /// The card's compute capability.
    pub compute: Version,
    /// The type that maps are stored in.
    pub element: Element,
    pub kernels: KernelChoice,
}

/// A place in a graph for which a kernel is sought.
pub struct Site<'a> {
    pub target: Target,
    pub graph: &'a FlatGraph<'a>,
    /// The next layer's operation, and those of the layers that one kernel may compute with it.
    pub ops: Vec<&'a Op>,
    /// The maps that those layers read and do not make, in order, each with the layout that it was
    /// made in. Asking for another layout costs a conversion.
    pub inputs: Vec<(Map, MapLayout)>,
    /// The number of layers before the site.
    first: usize,
}

/// An entry's offer to compute some layers in one step.
pub struct Match<'a> {
    /// How many of the site's layers it computes.
    pub layers: usize,
    /// The layout that it needs for each map that those layers read.
    pub reads: Vec<MapLayout>,
    pub writes: MapLayout,
    pub load: Load<'a>,
}

/// Where the layers that one launch computes end.
pub struct Ending {
    /// How many of the site's layers those are.
    pub layers: usize,
    /// The activation of the last of them.
    pub activation: Activation,
    /// If the last is a sum, the layout in which its other input is read.
    other: Option<MapLayout>,
}

impl Target {
    pub fn new(choice: &Choice, kernels: KernelChoice) -> Self {
        Self {
            tier: choice.tier,
            compute: choice.compute,
            element: if choice.half {
                Element::F16
            } else {
                Element::F32
            },
            kernels,
        }
    }
}

impl<'a> Site<'a> {
    /// The site that has `first` layers before it. `layout_of` tells how an earlier map was made.
    pub fn new(
        target: Target,
        graph: &'a FlatGraph<'a>,
        first: usize,
        layout_of: impl Fn(Map) -> MapLayout,
    ) -> Self {
        let mut ops = Vec::new();
        let mut inputs = Vec::new();
        for layer in graph.chain_from(first) {
            if !is_within_limits(&layer.op) {
                break;
            }
            ops.push(&*layer.op);
            let earlier = layer.inputs.iter().filter(|&&input| input <= Map(first));
            inputs.extend(earlier.map(|&input| (input, layout_of(input))));
        }
        Self {
            target,
            graph,
            ops,
            inputs,
            first,
        }
    }

    /// The layout that the first layer's first input was made in.
    pub fn input_layout(&self) -> &MapLayout {
        &self.inputs[0].1
    }

    pub fn input_extent(&self) -> Extent {
        self.graph.geometry.extent(self.inputs[0].0)
    }

    /// The map that the site's first `layers` layers make.
    pub fn output(&self, layers: usize) -> Map {
        Map(self.first + layers)
    }

    /// Whether no layer reads the map that the first `layers` layers make, so that it is only read
    /// out. A kernel that is written for scores can then store it in f32.
    pub fn is_result(&self, layers: usize) -> bool {
        self.graph.layers_reading(self.output(layers)) == 0
    }

    /// The ending with `conv`, which is the last of the site's first `layers` layers.
    pub fn ending_at(&self, conv: &Conv, layers: usize) -> Ending {
        Ending {
            layers,
            activation: conv.activation.clone(),
            other: None,
        }
    }

    /// Works like [`Site::ending_at`], and takes in a sum of like shapes that follows.
    pub fn ending_with_sum(&self, conv: &Conv, layers: usize) -> Ending {
        match self.ops.get(layers) {
            Some(&&Op::Add { relu }) if conv.is_linear() && self.adds_like_shapes(layers) => {
                Ending {
                    layers: layers + 1,
                    activation: Activation::relu_if(relu),
                    other: Some(self.pixels(self.inputs[1].0)),
                }
            }
            _ => self.ending_at(conv, layers),
        }
    }

    /// Whether the sum that follows the first `layers` layers has two inputs of the same shape for
    /// every image. Those layers read one map.
    pub fn adds_like_shapes(&self, layers: usize) -> bool {
        let shape = |map: Map| (self.graph.geometry.extent(map), self.graph.channels(map));
        let other = self.inputs.get(1);
        other.is_some_and(|&(other, _)| shape(self.output(layers)) == shape(other))
    }

    /// The layout in which the general kernels store a map.
    pub fn pixels(&self, map: Map) -> MapLayout {
        MapLayout::pixels(self.target.element, self.graph.channels(map))
    }

    /// The layout in which a general convolution that computes in `element` stores its output.
    ///
    /// Scores are kept in f32. Rounded to f16 they tie with their neighbours, which moves 2% of
    /// MMOD's boxes.
    pub fn conv_output(&self, element: Element, layers: usize) -> MapLayout {
        let output = self.output(layers);
        let layout = MapLayout::pixels(element, self.graph.channels(output));
        if !self.is_result(layers) {
            return layout;
        }
        layout.in_f32()
    }
}

impl Ending {
    /// The offer to compute the layers, whose first input is needed in the layout `reads`.
    pub fn offer<'a, O: Operation + 'static>(
        self,
        reads: MapLayout,
        writes: MapLayout,
        load: impl FnOnce(&Arc<Module>) -> Result<O> + 'a,
    ) -> Match<'a> {
        let reads = std::iter::once(reads).chain(self.other).collect();
        Match::new(self.layers, reads, writes, load)
    }
}

impl<'a> Match<'a> {
    pub fn new<O: Operation + 'static>(
        layers: usize,
        reads: Vec<MapLayout>,
        writes: MapLayout,
        load: impl FnOnce(&Arc<Module>) -> Result<O> + 'a,
    ) -> Self {
        Self {
            layers,
            reads,
            writes,
            load: boxed(load),
        }
    }
}

fn is_within_limits(op: &Op) -> bool {
    let fits =
        |axis: Axis| axis.kernel.max(axis.stride) <= LARGEST_WINDOW && axis.pad < axis.kernel;
    match Resize::of(op) {
        Resize::Window { rows, columns } => fits(rows) && fits(columns),
        Resize::Doubling | Resize::Overlay => true,
    }
}
