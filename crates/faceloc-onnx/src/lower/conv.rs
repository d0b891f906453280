//! `Conv`, in any number of groups.

use faceloc_tensor::{Conv, Op};
use ndarray::{Array4, s};

use super::activation;
use super::arithmetic::add_maps;
use super::layers::Layers;
use super::window::{self, LONGEST_WINDOW, Slide};
use crate::budget::Budget;
use crate::call::Call;
use crate::view::View;

/// The variant of [`Op`] that runs some filters.
type Kind = fn(Conv) -> Op;

pub fn conv(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let budget = call.budget;
    let input = call.view(0)?;
    let filters = call.constant(1)?;
    let &[outputs @ (1..), inputs @ (1..), height, width] = filters.shape() else {
        return Err("its filters are not two-dimensional".into());
    };
    let declared = window::list(&mut call.attributes, "kernel_shape", [0; 2], LONGEST_WINDOW)?;
    if declared != [0; 2] && declared != [height, width] {
        return Err("its kernel_shape is not that of its filters".into());
    }
    let slides = Slide::of(&mut call.attributes, &input, [height, width])?;

    let channels = input.channels();
    let groups = channels / inputs;
    let given_groups = call.attributes.int("group")?.unwrap_or(1);
    if given_groups != groups as i64 || groups * inputs != channels || outputs % groups != 0 {
        return Err(format!(
            "its {outputs} filters of {inputs} channels do not fit {channels} channels in \
             {given_groups} groups"
        ));
    }
    let bias = match call.optional_constant(2)? {
        Some(bias) => bias.into_floats(budget)?,
        None => budget.repeat(outputs, 0.0)?,
    };

    let shape = [outputs, inputs, height, width];
    let filters = window::array(shape, filters.into_floats(budget)?)?;
    let (kind, filters): (Kind, _) = match (groups, inputs, outputs / groups) {
        (1, ..) => (Op::Conv, filters),
        (_, 1, 1) => (Op::Depthwise, filters),
        (_, 2, 2) => (Op::Paired, filters),
        _ => (Op::Conv, dense(&filters, groups, budget)?),
    };
    let conv = window::convolution(filters, bias, slides, budget)?;
    layers.push_planes(kind(conv), &input)
}

/// A convolution, perhaps a sum, and an activation.
pub fn fused_conv(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let mut result = conv(call, layers)?;
    if call.inputs.get(3).is_some_and(Option::is_some) {
        result = add_maps(result, call.view(3)?, layers, call.budget)?;
    }
    let parameters = call.attributes.floats("activation_params")?;
    activation::fused(call, result, &parameters.unwrap_or_default(), layers)
}

/// The filters of some groups as one dense layer, with zeros for the channels of other groups.
fn dense(filters: &Array4<f32>, groups: usize, budget: &Budget) -> Result<Array4<f32>, String> {
    let (outputs, inputs, height, width) = filters.dim();
    let mut dense = window::zeros([outputs, groups * inputs, height, width], budget)?;
    for (output, filter) in filters.outer_iter().enumerate() {
        let first = output / (outputs / groups) * inputs;
        dense
            .slice_mut(s![output, first..first + inputs, .., ..])
            .assign(&filter);
    }
    Ok(dense)
}
