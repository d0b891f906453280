//! How the size of each map follows from that of the first, without the weights.

use faceloc_tensor::{Axis, Layout, Map, Op, Size};

/// What a layer does to the size of its input.
#[derive(Clone, Copy)]
pub enum Resize {
    /// A window slides over the input.
    Window {
        /// How it slides down.
        rows: Axis,
        /// How it slides across.
        columns: Axis,
    },
    /// Both sides are doubled.
    Doubling,
    /// The result just holds all the inputs.
    Overlay,
}

/// What is known of a map's size for every image. Maps with equal extents always have equal sizes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// The map has this size, as all maps over chips do.
    Fixed(Size),
    /// The first map is a whole number of blocks, and this map has so many cells for each.
    PerBlock(Size),
    /// The map has the size of this one, of which nothing more is known.
    Like(Map),
}

/// The layers of a graph, as far as they decide sizes. Layer `n` makes map `n + 1`.
#[derive(Clone)]
pub struct Geometry {
    /// Each layer's effect, and the maps that it reads.
    layers: Vec<(Resize, Vec<Map>)>,
    extents: Vec<Extent>,
}

impl Resize {
    /// The effect of an op.
    pub fn of(op: &Op) -> Self {
        match op {
            Op::Conv(conv) | Op::Depthwise(conv) | Op::Paired(conv) => Self::Window {
                rows: conv.rows,
                columns: conv.columns,
            },
            Op::MaxPool(pool) | Op::AvgPool(pool) => Self::Window {
                rows: pool.axis(),
                columns: pool.axis(),
            },
            Op::Upsample => Self::Doubling,
            Op::Add { .. } => Self::Overlay,
        }
    }

    fn output(self, input: Size) -> Size {
        match self {
            Self::Window { rows, columns } => {
                Size::new(columns.output(input.width), rows.output(input.height))
            }
            Self::Doubling => Size::new(2 * input.width, 2 * input.height),
            Self::Overlay => input,
        }
    }

    /// Whether an input of several blocks of this size gives as many of the block's own result.
    fn keeps_blocks(self, block: Size) -> bool {
        let divides = |axis: Axis, side: usize| axis.output(side) * axis.stride == side;
        match self {
            Self::Window { rows, columns } => {
                divides(columns, block.width) && divides(rows, block.height)
            }
            Self::Doubling | Self::Overlay => true,
        }
    }
}

impl Extent {
    /// Whether the width is known to be even.
    pub fn has_even_width(self) -> bool {
        matches!(self, Self::Fixed(size) | Self::PerBlock(size) if size.width.is_multiple_of(2))
    }

    /// Whether the width is known to be less than `width`.
    pub fn is_narrower_than(self, width: usize) -> bool {
        matches!(self, Self::Fixed(size) if size.width < width)
    }
}

impl Geometry {
    /// The geometry of a graph that has only its first map.
    pub fn new(layout: Layout) -> Self {
        let first = match layout {
            Layout::Pyramid => Extent::PerBlock(Size::new(1, 1)),
            Layout::Padded { multiple } => Extent::PerBlock(Size::new(multiple, multiple)),
            Layout::Chip { size } => Extent::Fixed(size),
        };
        Self {
            layers: Vec::new(),
            extents: vec![first],
        }
    }

    /// Adds a layer, and returns the map that it makes.
    pub fn push(&mut self, op: &Op, inputs: &[Map]) -> Map {
        let resize = Resize::of(op);
        let output = Map(self.extents.len());
        let extent = self.extent_after(resize, inputs);
        self.extents.push(extent.unwrap_or(Extent::Like(output)));
        self.layers.push((resize, inputs.to_vec()));
        output
    }

    /// Returns `None` if the result's size is neither regular nor that of its inputs.
    fn extent_after(&self, resize: Resize, inputs: &[Map]) -> Option<Extent> {
        let mut input = self.extent(inputs[0]);
        for &other in &inputs[1..] {
            input = match (input, self.extent(other)) {
                (Extent::Fixed(a), Extent::Fixed(b)) => Extent::Fixed(a.holding_both(b)),
                (a, b) if a == b => a,
                _ => return None,
            };
        }
        let one_cell = Size::new(1, 1);
        let keeps_size = resize.keeps_blocks(one_cell) && resize.output(one_cell) == one_cell;
        match input {
            Extent::Fixed(size) => Some(Extent::Fixed(resize.output(size))),
            Extent::PerBlock(block) if resize.keeps_blocks(block) => {
                Some(Extent::PerBlock(resize.output(block)))
            }
            Extent::Like(_) if keeps_size => Some(input),
            Extent::PerBlock(_) | Extent::Like(_) => None,
        }
    }

    /// Each layer's effect on sizes, and the maps that it reads.
    pub fn layers(&self) -> &[(Resize, Vec<Map>)] {
        &self.layers
    }

    /// What is known of a map's size.
    pub fn extent(&self, map: Map) -> Extent {
        self.extents[map.0]
    }

    /// The size of each map, for a first map whose size suits the graph's input.
    ///
    /// This is asked several times for every level of every image. So it takes each size from the
    /// map's extent where it can, which spares the divisions.
    pub fn sizes(&self, first: Size) -> Vec<Size> {
        let blocks = match self.extent(Map::FIRST) {
            Extent::PerBlock(block) => {
                Size::new(first.width / block.width, first.height / block.height)
            }
            Extent::Fixed(_) | Extent::Like(_) => Size::default(),
        };
        let mut sizes: Vec<Size> = Vec::with_capacity(self.extents.len());
        for &extent in &self.extents {
            sizes.push(match extent {
                Extent::Fixed(size) => size,
                Extent::PerBlock(size) => {
                    Size::new(blocks.width * size.width, blocks.height * size.height)
                }
                Extent::Like(earlier) if earlier.0 < sizes.len() => sizes[earlier.0],
                Extent::Like(own) => {
                    let (resize, inputs) = &self.layers[own.0 - 1];
                    let input_sizes = inputs.iter().map(|input| sizes[input.0]);
                    resize.output(input_sizes.fold(Size::default(), Size::holding_both))
                }
            });
        }
        sizes
    }
}

#[cfg(test)]
mod tests {
    use faceloc_tensor::testing;

    use super::*;

    #[test]
    fn the_sizes_that_extents_give_are_the_graphs() {
        let layouts = [Layout::Pyramid, Layout::Padded { multiple: 4 }];
        for (layout, block) in layouts.into_iter().zip([1, 4]) {
            for seed in 0..300 {
                let graph = testing::mixed_graph(layout, seed);
                let mut geometry = Geometry::new(layout);
                for node in graph.nodes() {
                    geometry.push(&node.op, &node.inputs);
                }
                for blocks in 1..12 {
                    let first = Size::new(blocks * block, (12 - blocks) * block);
                    assert_eq!(geometry.sizes(first), graph.sizes(first), "{graph}");
                }
            }
        }
    }
}
