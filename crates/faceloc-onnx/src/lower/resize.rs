//! `Resize` and `Upsample`, where they repeat each cell twice down and twice across.

use faceloc_tensor::Op;

use super::layers::Layers;
use crate::call::Call;
use crate::file::Attributes;
use crate::shapes;
use crate::view::View;

const REFUSAL: &str = "faceloc resizes only by scales of 2, repeating the nearest cell";

/// The scales that double a map's rows and columns, and leave its batch and its channels.
const DOUBLING: [f32; 4] = [1.0, 1.0, 2.0, 2.0];

/// From this opset on, `Resize` has a region, sizes and ways to round.
const FIRST_WITH_SIZES: i64 = 11;

pub fn resize(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let input = call.view(0)?;
    input.require_planes()?;
    let has_sizes = call.op == "Resize" && call.opset >= FIRST_WITH_SIZES;
    let is_nearest = call.attributes.text("mode")?.unwrap_or("nearest") == "nearest";
    if !is_nearest || (has_sizes && !repeats_each_cell(&mut call.attributes)?) {
        return Err(REFUSAL.into());
    }
    let scales = if has_sizes {
        scales_of_axes(call, &input.shape)?
    } else if let Some(constant) = call.optional_constant(1)? {
        constant.into_floats(call.budget)?
    } else {
        call.attributes.floats("scales")?.unwrap_or_default()
    };
    if scales != DOUBLING {
        return Err(REFUSAL.into());
    }
    let input = layers.without_margins(input, call.budget)?;
    layers.push_planes(Op::Upsample, &input)
}

/// Whether, at a scale of 2, each new cell is rounded to the old one that it lies in.
fn repeats_each_cell(attributes: &mut Attributes<'_>) -> Result<bool, String> {
    let coordinates = attributes.text("coordinate_transformation_mode")?;
    let rounding = attributes.text("nearest_mode")?;
    let rounding = rounding.unwrap_or("round_prefer_floor");
    let policy = attributes.text("keep_aspect_ratio_policy")?;
    // These are for other modes.
    attributes.ignore(&[
        "antialias",
        "cubic_coeff_a",
        "exclude_outside",
        "extrapolation_value",
    ]);
    let repeats = match coordinates.unwrap_or("half_pixel") {
        "asymmetric" => matches!(rounding, "floor" | "round_prefer_floor"),
        "tf_half_pixel_for_nn" => rounding == "floor",
        "half_pixel" | "half_pixel_symmetric" | "pytorch_half_pixel" | "align_corners" => {
            matches!(rounding, "round_prefer_floor" | "round_prefer_ceil")
        }
        _ => false,
    };
    Ok(repeats && matches!(policy, None | Some("stretch")))
}

/// The scale of each axis, from either the scales or the new sizes of some of them.
fn scales_of_axes(call: &mut Call<'_, '_>, shape: &[usize]) -> Result<Vec<f32>, String> {
    let axes = match call.attributes.ints("axes")? {
        Some(axes) => shapes::axes(&axes, shape.len())?,
        None => (0..shape.len()).collect(),
    };
    let sizes = call.optional_constant(3)?.filter(|sizes| sizes.count() > 0);
    let is_by_size = sizes.is_some();
    let given = match sizes {
        Some(sizes) => sizes,
        None => call.constant(2)?,
    };
    if given.count() != axes.len() {
        return Err(REFUSAL.into());
    }
    let mut scales = vec![1.0; shape.len()];
    for (axis, value) in axes.into_iter().zip(given.into_floats(call.budget)?) {
        let unit = if is_by_size { shape[axis] as f32 } else { 1.0 };
        scales[axis] = value / unit;
    }
    Ok(scales)
}
