//! A convolution that is ready for cuDNN to run.

use std::sync::Arc;

use faceloc_tensor::{Conv, Size};
use half::f16;

use super::descriptors::{
    ActivationDescriptor, ConvolutionDescriptor, FilterDescriptor, TensorDescriptor,
};
use crate::driver::Context;
use crate::kernels::element::Element;
use crate::memory::Weights;
use crate::problem::Result;

/// A layer's weights and biases on the card, with the descriptors that hold for any size of map.
pub struct Filter {
    pub(super) conv: Conv,
    pub(super) element: Element,
    pub(super) weights: Weights,
    pub(super) weights_shape: FilterDescriptor,
    pub(super) convolution: ConvolutionDescriptor,
    pub(super) activation: ActivationDescriptor,
    pub(super) bias: Weights,
    pub(super) bias_shape: TensorDescriptor,
}

impl Filter {
    pub fn new(context: &Arc<Context>, conv: &Conv, element: Element) -> Result<Self> {
        Ok(Self {
            conv: conv.clone(),
            element,
            weights_shape: FilterDescriptor::new(element, conv)?,
            weights: upload(context, element, &channels_last(conv))?,
            convolution: ConvolutionDescriptor::new(element, conv)?,
            activation: ActivationDescriptor::new(conv)?,
            bias_shape: TensorDescriptor::new(element, 1, conv.outputs(), Size::new(1, 1))?,
            bias: upload(context, element, &conv.bias)?,
        })
    }
}

/// The weights ordered by output, row, column and input.
fn channels_last(conv: &Conv) -> Vec<f32> {
    let shape = (
        conv.outputs(),
        conv.rows.kernel,
        conv.columns.kernel,
        conv.inputs(),
    );
    ndarray::indices(shape)
        .into_iter()
        .map(|(output, row, column, input)| conv.weight(output, input, row, column))
        .collect()
}

fn upload(context: &Arc<Context>, element: Element, values: &[f32]) -> Result<Weights> {
    match element {
        Element::F16 => {
            let halves: Vec<f16> = values.iter().copied().map(f16::from_f32).collect();
            Weights::new(context, &halves)
        }
        Element::F32 => Weights::new(context, values),
    }
}
