//! The graph of a pyramid: convolutions in a row. The backends have paths of their own for it.

use crate::{Conv, Graph, Head, Input, Layout, Map, Op, Size};

/// The layers that turn a canvas into a score map.
#[derive(Clone, Debug)]
pub struct Chain {
    /// As [`Input::mean`].
    pub mean: [f32; 3],
    /// As [`Input::scale`].
    pub scale: f32,
    /// From the input up. There is at least one, the first has three inputs, and each fits the one before.
    pub layers: Vec<Conv>,
}

impl Chain {
    /// The chain that a graph over a pyramid is, and `None` for any other.
    pub fn of(graph: &Graph) -> Option<Self> {
        let Input {
            layout: Layout::Pyramid,
            mean,
            scale,
        } = graph.input
        else {
            return None;
        };
        let layers = graph
            .nodes()
            .iter()
            .filter_map(|node| node.op.filters().cloned())
            .collect();
        Some(Self {
            mean,
            scale,
            layers,
        })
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

    /// Multiply-adds of a direct convolution over a canvas, for each layer.
    pub fn multiply_adds(&self, canvas: Size) -> impl Iterator<Item = u64> {
        self.layers.iter().scan(canvas, |size, layer| {
            *size = layer.output(*size);
            Some(size.area() as u64 * layer.weights.len() as u64)
        })
    }
}

impl From<Chain> for Graph {
    fn from(
        Chain {
            mean,
            scale,
            layers,
        }: Chain,
    ) -> Self {
        let mut graph = Self::new(Input {
            layout: Layout::Pyramid,
            mean,
            scale,
        });
        let mut last = Map::FIRST;
        for conv in layers {
            last = graph
                .push(Op::Conv(conv), &[last])
                .expect("each layer of a chain fits the one before");
        }
        graph
            .add_head(Head {
                from: last,
                scores: Vec::new(),
                details: Vec::new(),
            })
            .expect("a plain head fits");
        graph
    }
}
