//! The simplest kind of graph: dense convolutions in a row, over a pyramid.

use crate::graph::{Graph, Head, Map};
use crate::input::{Input, Layout};
use crate::ops::{Conv, Op};
use crate::size::Size;

/// The layers that turn a canvas into a score map.
#[derive(Clone, Debug)]
pub struct Chain {
    /// What is subtracted from red, green and blue.
    pub mean: [f32; 3],
    /// What all three are then multiplied by.
    pub scale: f32,
    /// The layers, from the input up.
    pub layers: Vec<Conv>,
}

impl Chain {
    /// The chain that computes the same as `graph`, if there is one.
    pub fn of(graph: &Graph) -> Option<Self> {
        let input = graph.input();
        if input.layout != Layout::Pyramid || !graph.has_one_plain_head() {
            return None;
        }
        let mut layers = Vec::new();
        for (index, node) in graph.nodes().iter().enumerate() {
            let Op::Conv(conv) = &node.op else {
                return None;
            };
            if node.inputs != [Map(index)] {
                return None;
            }
            layers.push(conv.clone());
        }
        (!layers.is_empty()).then_some(Self {
            mean: input.mean,
            scale: input.scale,
            layers,
        })
    }

    /// The chain as a graph with one plain head, or why its layers do not fit each other.
    pub fn to_graph(&self) -> Result<Graph, String> {
        let mut graph = Graph::new(Input {
            layout: Layout::Pyramid,
            mean: self.mean,
            scale: self.scale,
        });
        for conv in &self.layers {
            graph.push(Op::Conv(conv.clone()), &[graph.last_map()])?;
        }
        graph.add_head(Head::plain(graph.last_map()))?;
        Ok(graph)
    }

    /// The size of the score map for a canvas. Its area is zero if the canvas is too small.
    pub fn output(&self, canvas: Size) -> Size {
        self.layers
            .iter()
            .fold(canvas, |size, layer| layer.output(size))
    }

    /// The number of channels in the score map.
    pub fn outputs(&self) -> usize {
        self.layers.last().map_or(0, Conv::outputs)
    }

    /// For each layer, the multiply-adds of a direct convolution over a canvas.
    pub fn multiply_adds(&self, canvas: Size) -> impl Iterator<Item = u64> {
        self.layers.iter().scan(canvas, |size, layer| {
            *size = layer.output(*size);
            Some(size.area() as u64 * layer.weights.len() as u64)
        })
    }
}
