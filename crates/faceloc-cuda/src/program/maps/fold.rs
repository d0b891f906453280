//! The shapes in which cuDNN runs a chain of convolutions fastest.
//!
//! Its tensor-core kernels want 64 channels or more. In a map that is stored by pixels,
//! neighbouring pixels can also be read as one pixel with all their channels. So a narrow layer is
//! *folded*: it runs as a wide one on the same memory, with zeros among its weights.
//!
//! cuDNN also prepares anew for each shape that it meets. So the chain's input is padded up to one
//! of a few sizes, at which every map is a whole number of folded pixels.

use faceloc_tensor::{Axis, Conv, Size};
use ndarray::Array4;

use crate::kernels::Element;

/// An input with no more channels than this, such as a first map, is padded to this many.
const NARROWEST_DEPTH: usize = 4;
/// The channels of all other maps are padded to a multiple of this.
const DEPTH_MULTIPLE: usize = 8;
/// A layer in f16 is folded until it has this many outputs.
const WIDE: usize = 64;
/// The width of a chain's last map is a multiple of this, so no more pixels fold into one.
const MOST_PIXELS: usize = 8;
/// The height of a chain's input is a multiple of this.
const LEAST_ROWS: usize = 64;
/// A side is rounded up to one of this many sizes between one power of two and the next.
const SIZES_IN_AN_OCTAVE: usize = 8;

/// The shape of one layer as cuDNN is told it.
#[derive(Clone, Copy, PartialEq)]
pub struct Fold {
    rows: Axis,
    /// The layer's own geometry along a row.
    columns: Axis,
    /// The geometry along a row of folded pixels.
    folded_columns: Axis,
    /// The channels that are stored for one of the input's own pixels.
    input_depth: usize,
    /// The channels that are stored for one of the output's own pixels.
    output_depth: usize,
    /// How many pixels of the input count as one.
    taken: usize,
    /// How many pixels of the output count as one.
    made: usize,
}

/// The shapes of convolutions that each read the one before.
#[derive(PartialEq)]
pub struct FoldedChain {
    element: Element,
    /// There is at least one.
    folds: Vec<Fold>,
}

impl Fold {
    /// Folds a layer so that it makes `made` pixels as one. With 1, only its channels are padded.
    pub fn new(conv: &Conv, input_depth: usize, output_depth: usize, made: usize) -> Self {
        let Axis {
            kernel,
            stride,
            pad,
        } = conv.columns;
        let taken = if made == 1 { 1 } else { made * stride };
        let folded_pad = pad.div_ceil(taken);
        let last_read = folded_pad * taken - pad + (made - 1) * stride + kernel - 1;
        Self {
            rows: conv.rows,
            columns: conv.columns,
            folded_columns: Axis::new(last_read / taken + 1, made * stride / taken, folded_pad),
            input_depth,
            output_depth,
            taken,
            made,
        }
    }

    /// The layer that cuDNN runs in place of `conv`, which this fold was made for.
    pub fn filters(&self, conv: &Conv) -> Conv {
        let shape = (
            self.made * self.output_depth,
            self.taken * self.input_depth,
            self.rows.kernel,
            self.folded_columns.kernel,
        );
        let weights = Array4::from_shape_fn(shape, |(output, input, row, column)| {
            // Both of these count the input's own pixels, from the start of the folded window.
            let pixel = column * self.taken + input / self.input_depth;
            let window = self.folded_columns.pad * self.taken - self.columns.pad
                + output / self.output_depth * self.columns.stride;
            match pixel.checked_sub(window) {
                Some(tap) => conv.weight(
                    output % self.output_depth,
                    input % self.input_depth,
                    row,
                    tap,
                ),
                None => 0.0,
            }
        });
        Conv {
            weights,
            bias: conv.padded_bias(self.output_depth).repeat(self.made),
            rows: self.rows,
            columns: self.folded_columns,
            activation: conv.activation.clone(),
        }
    }

    /// The size of an input in folded pixels.
    pub fn folded(&self, input: Size) -> Size {
        Size::new(input.width / self.taken, input.height)
    }

    /// The size of the map that cuDNN writes for an input of this size.
    fn output(&self, input: Size) -> Size {
        let folded_width = self.folded_columns.output(input.width / self.taken);
        Size::new(folded_width * self.made, self.rows.output(input.height))
    }

    /// The width of an input that gives exactly `width` outputs, or 0 if there is none.
    fn input_width(&self, width: usize) -> usize {
        let Axis {
            kernel,
            stride,
            pad,
        } = self.folded_columns;
        (width / self.made * stride + kernel).saturating_sub(stride + 2 * pad) * self.taken
    }
}

impl FoldedChain {
    /// Folds each of at least one layer, as far as the widths that the next one takes allow.
    pub fn new(layers: &[&Conv], element: Element) -> Self {
        let mut folds: Vec<Fold> = Vec::new();
        for (index, conv) in layers.iter().enumerate().rev() {
            let input_depth = if index == 0 && conv.inputs() <= NARROWEST_DEPTH {
                NARROWEST_DEPTH
            } else {
                conv.inputs().next_multiple_of(DEPTH_MULTIPLE)
            };
            let output_depth = conv.outputs().next_multiple_of(DEPTH_MULTIPLE);
            let wished = match element {
                Element::F16 => WIDE.div_ceil(output_depth).next_power_of_two(),
                Element::F32 => 1,
            };
            // Widths grow linearly, so what divides two successive large ones divides all.
            let [smaller, larger] = [1000, 1001].map(|multiple| {
                let last_width = multiple * MOST_PIXELS;
                folds
                    .iter()
                    .fold(last_width, |width, next| next.input_width(width))
            });
            let made = wished.min(1 << (smaller | larger).trailing_zeros());
            folds.push(Fold::new(conv, input_depth, output_depth, made));
        }
        folds.reverse();
        Self { element, folds }
    }

    pub fn element(&self) -> Element {
        self.element
    }

    /// The fold of the layer that has this many before it, if the chain is that long.
    pub fn fold(&self, position: usize) -> Option<Fold> {
        self.folds.get(position).copied()
    }

    /// The channels that are stored for the map that has this many layers before it.
    pub fn depth(&self, position: usize) -> usize {
        match self.folds[..position].last() {
            Some(before) => before.output_depth,
            None => self.folds[0].input_depth,
        }
    }

    /// The size that is stored for that map, given the input's own size.
    pub fn room(&self, input: Size, position: usize) -> Size {
        let first = Size::new(
            self.padded_width(input.width),
            bucket(input.height, LEAST_ROWS),
        );
        self.folds[..position]
            .iter()
            .fold(first, |room, fold| fold.output(room))
    }

    /// The least of a few widths at which each map holds all of its own pixels.
    fn padded_width(&self, width: usize) -> usize {
        let mut own_widths = Vec::with_capacity(self.folds.len());
        let mut last_own = width;
        for fold in &self.folds {
            own_widths.push(last_own);
            last_own = fold.columns.output(last_own);
        }
        let mut last = bucket(last_own.max(1), MOST_PIXELS);
        loop {
            if let Some(width) = self.width_that_gives(last, &own_widths) {
                return width;
            }
            last = bucket(last + 1, MOST_PIXELS);
        }
    }

    /// The input's width for a last map of this one, unless some layer's input would be narrower
    /// than its own width.
    fn width_that_gives(&self, last: usize, own_widths: &[usize]) -> Option<usize> {
        let mut width = last;
        for (fold, &own) in self.folds.iter().zip(own_widths).rev() {
            width = fold.input_width(width);
            if width < own.max(1) {
                return None;
            }
        }
        Some(width)
    }
}

/// Rounds a side up to one of the sizes in its octave, and to a multiple of `least`.
fn bucket(side: usize, least: usize) -> usize {
    let octave = side.next_power_of_two() / 2;
    side.next_multiple_of((octave / SIZES_IN_AN_OCTAVE).max(least))
}

#[cfg(test)]
mod tests {
    use faceloc_tensor::{Graph, testing};

    use super::*;

    /// Each layer with its fold.
    fn folded(graph: &Graph) -> Vec<(&Conv, Fold)> {
        let layers: Vec<&Conv> = graph
            .nodes()
            .iter()
            .filter_map(|node| node.op.filters())
            .collect();
        let chain = FoldedChain::new(&layers, Element::F16);
        layers.into_iter().zip(chain.folds).collect()
    }

    #[test]
    fn the_published_layers_become_wide() {
        for shape in [testing::FACE, testing::VEHICLE] {
            for (conv, fold) in &folded(&testing::network(&shape, 0))[..6] {
                assert!(fold.filters(conv).outputs() >= WIDE);
            }
        }
    }

    /// Runs the first row of a layer's filters on one row of a map that is stored by pixels.
    fn run(conv: &Conv, input_depth: usize, output_depth: usize, row: &[f32]) -> Vec<f32> {
        let Axis {
            kernel,
            stride,
            pad,
        } = conv.columns;
        let width = conv.columns.output(row.len() / input_depth);
        let mut results = conv.padded_bias(output_depth).repeat(width);
        for (x, output, tap, input) in ndarray::indices((width, output_depth, kernel, input_depth))
        {
            let column = (x * stride + tap).checked_sub(pad);
            if let Some(value) = column.and_then(|column| row.get(column * input_depth + input)) {
                results[x * output_depth + output] += value * conv.weight(output, input, 0, tap);
            }
        }
        results
    }

    #[test]
    fn folded_layers_give_the_same_values_and_their_widths_fit() {
        for seed in 0..40 {
            let mut width = 8 * MOST_PIXELS;
            for (conv, fold) in folded(&testing::any_network(seed)).iter().rev() {
                let input = Size::new(fold.input_width(width), 50);
                assert_eq!(fold.output(input).width, width, "{seed}");
                let values = 0..input.width * fold.input_depth;
                let row: Vec<f32> = values.map(|at| (at * 37 % 11) as f32).collect();
                let filters = fold.filters(conv);
                let wide = run(&filters, filters.inputs(), filters.outputs(), &row);
                let plain = run(conv, fold.input_depth, fold.output_depth, &row);
                assert!(
                    plain.iter().zip(wide).all(|(a, b)| (a - b).abs() < 1e-3),
                    "{seed}"
                );
                width = input.width;
            }
        }
    }
}
