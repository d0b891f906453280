//! What an entry of the table sees of a graph.

use faceloc_gpu::{Extent, FlatGraph, Layer};
use faceloc_tensor::{Axis, KernelChoice, Layout, Map, Op};
use serde_json::{Value, json};

use super::operation::{Added, Operation};
use crate::program::args::LANES;
use crate::shaders::{Element, Shader};

/// What kernels are chosen for.
#[derive(Clone, Copy)]
pub struct Target {
    /// The type of the maps, apart from those that are read out, which are always in f32.
    pub element: Element,
    pub kernels: KernelChoice,
}

/// A layer that has no kernel yet, and those after it that could share its kernel.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub graph: &'a FlatGraph<'a>,
    pub target: Target,
    /// The number of the first layer.
    first: usize,
    pub chain: &'a [Layer<'a>],
}

impl Target {
    pub fn element_of(self, graph: &FlatGraph<'_>, map: Map) -> Element {
        if graph.is_read_out(map) {
            return Element::F32;
        }
        self.element
    }
}

impl<'a> Site<'a> {
    pub fn new(graph: &'a FlatGraph<'a>, target: Target, first: usize) -> Self {
        let chain = graph.chain_from(first);
        let chain = match target.kernels {
            KernelChoice::Fastest => chain,
            KernelChoice::General => &chain[..1],
        };
        Self {
            graph,
            target,
            first,
            chain,
        }
    }

    /// The op of the layer with this number in the chain.
    pub fn op(&self, number: usize) -> Option<&'a Op> {
        self.chain.get(number).map(|layer| &*layer.op)
    }

    /// The map that the first layer reads.
    pub fn input(&self) -> Map {
        self.chain[0].inputs[0]
    }

    /// The map that the chain's first `layers` make.
    pub fn output(&self, layers: usize) -> Map {
        Map(self.first + layers)
    }

    pub fn planes(&self, map: Map) -> usize {
        self.graph.channels(map).div_ceil(LANES)
    }

    pub fn extent(&self, map: Map) -> Extent {
        self.graph.geometry.extent(map)
    }

    /// The sum that follows the chain's first `layers`, if one does.
    pub fn sum_after(&self, layers: usize) -> Option<Added> {
        let Op::Add { relu } = *self.op(layers)? else {
            return None;
        };
        let own = self.output(layers);
        let map = *self.chain[layers]
            .inputs
            .iter()
            .find(|&&input| input != own)?;
        Some(Added { map, relu })
    }

    /// An operation for the chain's first `layers`, which has no variant yet.
    pub fn operation(&self, layers: usize, added: Option<Added>) -> Operation {
        Operation {
            layers,
            input: self.input(),
            added,
            output: self.output(layers),
            variants: Vec::new(),
        }
    }

    /// The same, but it also takes in the sum after those layers if that adds a map of their shape.
    pub fn operation_with_sum(&self, layers: usize) -> Operation {
        let own = self.output(layers);
        let has_own_shape = |added: &Added| {
            self.extent(added.map) == self.extent(own) && self.planes(added.map) == self.planes(own)
        };
        let added = self.sum_after(layers).filter(has_own_shape);
        self.operation(layers + usize::from(added.is_some()), added)
    }

    /// A template that includes `common/layer.wgsl`, with the settings of that.
    pub fn shader(&self, template: &'static str, operation: &Operation) -> Shader {
        let element = |map| self.target.element_of(self.graph, map);
        let other = operation.added.map_or(operation.input, |added| added.map);
        let has_levels = matches!(self.graph.input.layout, Layout::Padded { .. });
        Shader::new(template)
            .sharing_if(has_levels)
            .with_element("input_element", element(operation.input))
            .with_element("other_element", element(other))
            .with_element("output_element", element(operation.output))
            .with("adds", operation.added.is_some())
    }

    /// The rows of a strip that waste the least at the bottom of a map. They are at most `most`.
    pub fn strip_rows(&self, map: Map, most: usize) -> usize {
        let Extent::Fixed(size) = self.extent(map) else {
            return most;
        };
        size.height.div_ceil(size.height.div_ceil(most))
    }
}

/// An axis as a template's variable.
pub fn axis_setting(axis: Axis) -> Value {
    json!({ "kernel": axis.kernel, "stride": axis.stride, "pad": axis.pad })
}
