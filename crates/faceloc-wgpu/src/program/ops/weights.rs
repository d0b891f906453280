//! Packs a convolution's weights as its shader reads them. For each plane of outputs there are its
//! biases, its slopes, and then the vectors of its filters.

use faceloc_gpu::round_filters;
use faceloc_tensor::{Activation, Conv};
use ndarray::{Array4, indices};

use crate::program::args::LANES;

/// The order of a plane's filters. Unless it says otherwise, a vector has one weight of each of the
/// plane's outputs.
#[derive(Clone, Copy)]
pub enum Order {
    /// By plane of the input, column, row and input.
    Dense,
    /// For a layer with one output: by plane of the input, column and row. A vector has the weights
    /// of that plane's inputs.
    Single,
    /// By an input's place in its plane, then by that plane, row and column.
    WholeMap,
    /// By column, row and input, of which a filter has one or two.
    Depthwise,
}

pub struct Packing<'a> {
    pub conv: &'a Conv,
    pub order: Order,
    /// Whether the shader multiplies in f16, and so needs weights that f16 holds exactly.
    pub is_rounded: bool,
}

impl<'a> Packing<'a> {
    pub fn new(conv: &'a Conv, order: Order) -> Self {
        Self {
            conv,
            order,
            is_rounded: false,
        }
    }

    /// At least the bytes that [`Self::pack`] gives.
    pub fn bytes(&self) -> usize {
        let (outputs, inputs, rows, columns) = self.conv.weights.dim();
        let of_output = inputs.next_multiple_of(LANES) * rows * columns + 2;
        outputs.next_multiple_of(LANES) * of_output * size_of::<f32>()
    }

    pub fn pack(&self, vectors: &mut Vec<[f32; LANES]>) {
        let conv = self.conv;
        let rounded = self.is_rounded.then(|| rounded(conv));
        let filters = rounded.as_ref().unwrap_or(&conv.weights);
        vectors.reserve(self.bytes() / size_of::<[f32; LANES]>());
        for first_output in (0..conv.outputs()).step_by(LANES) {
            let of_outputs = |value: &dyn Fn(usize) -> f32| {
                let outputs = std::array::from_fn(|lane| first_output + lane);
                outputs.map(|output| {
                    if output < conv.outputs() {
                        value(output)
                    } else {
                        0.0
                    }
                })
            };
            vectors.push(of_outputs(&|output| conv.bias[output]));
            vectors.push(of_outputs(&|output| slope(&conv.activation, output)));
            self.pack_filters(filters, first_output, vectors);
        }
    }

    fn pack_filters(
        &self,
        filters: &Array4<f32>,
        first_output: usize,
        vectors: &mut Vec<[f32; LANES]>,
    ) {
        let (_, inputs, rows, columns) = filters.dim();
        let planes = inputs.div_ceil(LANES);
        let weight = |at: [usize; 4]| filters.get(at).copied().unwrap_or(0.0);
        let across_outputs = |input, row, column| {
            std::array::from_fn(|lane| weight([first_output + lane, input, row, column]))
        };
        match self.order {
            Order::Dense => {
                for (plane, column, row, lane) in
                    indices((planes, columns, rows, inputs.min(LANES)))
                {
                    vectors.push(across_outputs(plane * LANES + lane, row, column));
                }
            }
            Order::Single => {
                for (plane, column, row) in indices((planes, columns, rows)) {
                    let of_input = |lane| weight([0, plane * LANES + lane, row, column]);
                    vectors.push(std::array::from_fn(of_input));
                }
            }
            Order::WholeMap => {
                for (lane, plane, row, column) in indices((LANES, planes, rows, columns)) {
                    vectors.push(across_outputs(plane * LANES + lane, row, column));
                }
            }
            Order::Depthwise => {
                for (column, row, input) in indices((columns, rows, inputs)) {
                    vectors.push(across_outputs(input, row, column));
                }
            }
        }
    }
}

/// What a channel's negative sums are multiplied by.
fn slope(activation: &Activation, channel: usize) -> f32 {
    match activation {
        Activation::None => 1.0,
        Activation::Relu => 0.0,
        Activation::Prelu(slopes) => slopes[channel],
    }
}

fn rounded(conv: &Conv) -> Array4<f32> {
    let by_columns = round_filters(conv.weights.view());
    let weights = by_columns
        .t()
        .iter()
        .map(|&weight| f32::from(weight))
        .collect();
    Array4::from_shape_vec(conv.weights.dim(), weights).expect("each weight was rounded once")
}
