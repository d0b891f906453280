//! `Gemm` and `MatMul` by a constant matrix, as a convolution whose window is the whole map.

use faceloc_tensor::Op;

use super::activation;
use super::layers::Layers;
use super::window::{self, Slide};
use crate::budget::Budget;
use crate::call::Call;
use crate::constant::Constant;
use crate::shapes::{self, Positions};
use crate::view::{Dim, View};

/// A matrix, and what is done to the product.
struct Product<'a> {
    matrix: Constant<'a>,
    /// Whether the matrix has a row for each output, and not a column.
    is_by_output: bool,
    factor: f32,
    /// None, one for all outputs, or one for each.
    bias: Vec<f32>,
}

pub fn gemm(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let input = call.view(0)?;
    if call.attributes.is_on("transA")? || input.shape.len() != 2 {
        return Err("its first input is not a row for each image".into());
    }
    let mut bias = Vec::new();
    if let Some(constant) = call.optional_constant(2)? {
        if !matches!(constant.shape(), [] | [_] | [1, _]) {
            return Err("its bias is not the same for each image".into());
        }
        bias = constant.into_floats(call.budget)?;
    }
    let beta = call.attributes.float("beta")?.unwrap_or(1.0);
    for value in &mut bias {
        *value *= beta;
    }
    let product = Product {
        matrix: call.constant(1)?,
        is_by_output: call.attributes.is_on("transB")?,
        factor: call.attributes.float("alpha")?.unwrap_or(1.0),
        bias,
    };
    multiply(input, product, layers, call.budget)
}

/// A `Gemm` and an activation.
pub fn fused_gemm(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let result = gemm(call, layers)?;
    let slope = call.attributes.float("activation_alpha")?;
    activation::fused(call, result, slope.as_slice(), layers)
}

pub fn matmul(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let input = call.view(0)?;
    let product = Product {
        matrix: call.constant(1)?,
        is_by_output: false,
        factor: 1.0,
        bias: Vec::new(),
    };
    multiply(input, product, layers, call.budget)
}

/// Multiplies along the input's last axis, which holds either a whole map or only its channels.
fn multiply(
    input: View,
    product: Product<'_>,
    layers: &mut Layers,
    budget: &Budget,
) -> Result<View, String> {
    let input = layers.without_margins(input, budget)?;
    let summed = input.parts()?.pop().unwrap_or_default();
    let length = input.shape.last().copied();
    let outputs = match (product.matrix.shape(), product.is_by_output) {
        (&[outputs, inputs], true) | (&[inputs, outputs], false) if Some(inputs) == length => {
            outputs
        }
        (shape, _) => {
            return Err(format!(
                "its weights of shape {shape:?} are not a matrix for an input of shape {:?}",
                input.shape
            ));
        }
    };
    if summed.contains(&Dim::Batch) || (input.channels() > 1 && !summed.contains(&Dim::Channel)) {
        return Err("faceloc multiplies only the channels of a map, or all of its values".into());
    }

    let mut slides = Slide::whole(&input);
    for (slide, dim) in slides.iter_mut().zip([Dim::Row, Dim::Column]) {
        if !summed.contains(&dim) {
            slide.taps = 1;
        }
    }
    let shape = [outputs, input.channels(), slides[0].taps, slides[1].taps];
    let bias = match product.bias[..] {
        [] => budget.repeat(outputs, 0.0)?,
        [value] => budget.repeat(outputs, value)?,
        _ => product.bias,
    };
    let steps = matrix_steps(&input, &summed, outputs, product.is_by_output);
    let mut filters = window::array(shape, reordered(product.matrix, shape, steps, budget)?)?;
    if product.factor != 1.0 {
        filters *= product.factor;
    }
    let conv = window::convolution(filters, bias, slides, budget)?;

    let mut result = layers.push_planes(Op::Conv(conv), &input)?;
    result.order = input.order;
    result.order.sort_by_key(|&dim| dim == Dim::Channel);
    result.shape = [&input.shape[..input.shape.len() - 1], &[outputs]].concat();
    Ok(result)
}

/// The steps through the matrix from one output, channel, row and column to the next.
fn matrix_steps(input: &View, summed: &[Dim], outputs: usize, is_by_output: bool) -> [isize; 4] {
    let mut steps = [0; 4];
    let mut step = if is_by_output { 1 } else { outputs };
    for &dim in summed.iter().rev() {
        steps[dim as usize] = step as isize;
        step *= input.length(dim);
    }
    // The filters have their outputs where a map has its batch.
    steps[Dim::Batch as usize] = if is_by_output { step as isize } else { 1 };
    steps
}

/// A matrix's values in the order of filters. Those that already have it are not copied.
fn reordered(
    matrix: Constant<'_>,
    shape: [usize; 4],
    steps: [isize; 4],
    budget: &Budget,
) -> Result<Vec<f32>, String> {
    let plain_steps = shapes::steps(&shape);
    let is_in_order = (0..4).all(|axis| shape[axis] == 1 || steps[axis] == plain_steps[axis]);
    let values = matrix.into_floats(budget)?;
    if is_in_order {
        return Ok(values);
    }
    let positions = Positions::new(&shape, &steps, 0);
    budget.collect(values.len(), positions.map(|at| values[at]))
}
