//! A layer in the shape that cuDNN runs fastest.
//!
//! Its tensor-core kernels want 64 channels or more. In NHWC, neighbouring pixels are also one pixel with all their
//! channels. So a narrow layer runs as a wide one on the same memory, with zeros among its weights.

use faceloc_tensor::{Axis, Conv, Size};
use ndarray::Array4;

use crate::kernels::Element;

/// A canvas's channels, with their padding.
pub const CANVAS_CHANNELS: usize = 4;
/// The other maps' channels are padded to a multiple of this.
const CHANNEL_STEP: usize = 8;
/// The width of the last map is a multiple of this.
pub const MOST_PIXELS: usize = 8;
const WIDE: usize = 64;

pub struct Folded {
    /// The layer as the network has it.
    pub original: Conv,
    /// With their padding.
    pub outputs: usize,
    /// What cuDNN runs.
    pub conv: Conv,
    /// How many pixels of the input, and of the output, it takes for one.
    pixels: [usize; 2],
}

/// Folds each layer as far as the widths that the next one takes allow.
pub fn fold_all(layers: &[Conv], element: Element) -> Vec<Folded> {
    let channels = |conv: &Conv| conv.outputs().next_multiple_of(CHANNEL_STEP);
    let mut folded: Vec<Folded> = Vec::new();
    for (index, conv) in layers.iter().enumerate().rev() {
        let inputs = layers[..index].last().map_or(CANVAS_CHANNELS, channels);
        let wished = if element == Element::F16 {
            WIDE.div_ceil(channels(conv)).next_power_of_two()
        } else {
            1
        };
        // Widths grow linearly, so what divides these two divides all.
        let widths = [1000, 1001].map(|steps| {
            folded
                .iter()
                .fold(steps * MOST_PIXELS, |width, next| next.reads(width))
        });
        let pixels = wished.min(1 << (widths[0] | widths[1]).trailing_zeros());
        folded.push(Folded::new(conv, inputs, channels(conv), pixels));
    }
    folded.reverse();
    folded
}

impl Folded {
    fn new(original: &Conv, inputs: usize, outputs: usize, made: usize) -> Self {
        let Axis {
            kernel,
            stride,
            pad,
        } = original.columns;
        let taken = if made == 1 { 1 } else { made * stride };
        let left = pad.div_ceil(taken);
        let last_read = left * taken - pad + (made - 1) * stride + kernel - 1;
        let columns = Axis {
            kernel: last_read / taken + 1,
            stride: made * stride / taken,
            pad: left,
        };

        let shape = (
            made * outputs,
            taken * inputs,
            original.rows.kernel,
            columns.kernel,
        );
        let weights = Array4::from_shape_fn(shape, |(output, input, row, column)| {
            let pixel = column * taken + input / inputs;
            let tap = (pixel + pad).checked_sub(left * taken + output / outputs * stride);
            tap.map_or(0.0, |tap| {
                original.weight(output % outputs, input % inputs, row, tap)
            })
        });
        let bias = original.padded_bias(outputs).repeat(made);
        let conv = Conv {
            weights,
            bias,
            columns,
            rows: original.rows,
            relu: original.relu,
        };
        Self {
            original: original.clone(),
            outputs,
            conv,
            pixels: [taken, made],
        }
    }

    /// The width of an input that gives exactly `width` outputs, or 0 if there is none.
    pub fn reads(&self, width: usize) -> usize {
        let Axis {
            kernel,
            stride,
            pad,
        } = self.conv.columns;
        let [taken, made] = self.pixels;
        (width / made * stride + kernel).saturating_sub(stride + 2 * pad) * taken
    }

    /// An input's size as cuDNN is told it.
    pub fn fold(&self, input: Size) -> Size {
        Size::new(input.width / self.pixels[0], input.height)
    }

    pub fn output(&self, input: Size) -> Size {
        let folded = self.conv.output(self.fold(input));
        Size::new(folded.width * self.pixels[1], folded.height)
    }
}

#[cfg(test)]
mod tests {
    use faceloc_tensor::{Chain, testing};

    use super::*;

    fn layers(graph: &faceloc_tensor::Graph) -> Vec<Folded> {
        fold_all(&Chain::of(graph).unwrap().layers, Element::F16)
    }

    #[test]
    fn the_published_layers_become_wide() {
        for shape in [testing::FACE, testing::VEHICLE] {
            assert!(
                layers(&testing::network(&shape, 0))[..6]
                    .iter()
                    .all(|layer| layer.conv.outputs() >= WIDE)
            );
        }
    }

    /// One row of a layer on a map in NHWC, with its filters' first row.
    fn run(conv: &Conv, inputs: usize, outputs: usize, row: &[f32]) -> Vec<f32> {
        let Axis {
            kernel,
            stride,
            pad,
        } = conv.columns;
        let value =
            |x: usize, input: usize| x.checked_sub(pad).and_then(|x| row.get(x * inputs + input));
        let sum = |(x, output): (usize, usize)| {
            let products = ndarray::indices((kernel, inputs))
                .into_iter()
                .map(|(tap, input)| {
                    value(x * stride + tap, input).unwrap_or(&0.0)
                        * conv.weight(output, input, 0, tap)
                });
            products.sum::<f32>() + conv.padded_bias(outputs)[output]
        };
        ndarray::indices((conv.columns.output(row.len() / inputs), outputs))
            .into_iter()
            .map(sum)
            .collect()
    }

    #[test]
    fn folded_layers_give_the_same_values_and_their_widths_fit() {
        for seed in 0..40 {
            let mut width = 8 * MOST_PIXELS;
            for layer in layers(&testing::any_network(seed)).iter().rev() {
                let input = Size::new(layer.reads(width), 50);
                assert_eq!(layer.output(input).width, width, "{seed}");
                let inputs = layer.conv.inputs() / layer.pixels[0];
                let row: Vec<f32> = (0..input.width * inputs)
                    .map(|at| (at * 37 % 11) as f32)
                    .collect();
                let folded = run(&layer.conv, layer.conv.inputs(), layer.conv.outputs(), &row);
                let plain = run(&layer.original, inputs, layer.outputs, &row);
                assert!(
                    plain.iter().zip(folded).all(|(a, b)| (a - b).abs() < 1e-3),
                    "{seed}"
                );
                width = input.width;
            }
        }
    }
}
