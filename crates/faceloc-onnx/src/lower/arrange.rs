//! Ops that only give another view of a map.

use super::layers::Layers;
use super::window::LONGEST_WINDOW;
use crate::call::Call;
use crate::constant::Element;
use crate::fold::reshape::{new_shape, permutation};
use crate::shapes;
use crate::view::{Dim, Margin, View};

pub fn reshape(call: &mut Call<'_, '_>, _: &mut Layers) -> Result<View, String> {
    let input = call.view(0)?;
    let shape = new_shape(call, &input.shape)?;
    Ok(View { shape, ..input })
}

pub fn transpose(call: &mut Call<'_, '_>, _: &mut Layers) -> Result<View, String> {
    let input = call.view(0)?;
    let axes = permutation(call, input.shape.len())?;
    input.transposed(&axes)
}

/// The precision of maps is the runtime's choice, so a cast between floats does nothing. That would
/// be too far from a cast to bfloat16, which keeps only 8 bits.
pub fn cast(call: &mut Call<'_, '_>, _: &mut Layers) -> Result<View, String> {
    let to = Element::of(call.attributes.int("to")?.unwrap_or(0))?;
    if !matches!(to, Element::F16 | Element::F32 | Element::F64) {
        return Err("faceloc casts a map only to float16, float and double".into());
    }
    call.attributes.ignore(&["saturate", "round_mode"]);
    call.view(0)
}

pub fn dropout(call: &mut Call<'_, '_>, _: &mut Layers) -> Result<View, String> {
    if call.float("training_mode", 2)?.unwrap_or(0.0) != 0.0 {
        return Err("it is in training mode; export the model for inference".into());
    }
    call.attributes.ignore(&["ratio", "seed"]);
    call.view(0)
}

/// The zeros wait as margins of the view, since a convolution or a pool usually takes them over.
pub fn pad(call: &mut Call<'_, '_>, _: &mut Layers) -> Result<View, String> {
    const REFUSAL: &str = "faceloc pads only a map's rows and columns, and only with zeros";
    let mut view = call.view(0)?;
    let pads = call.required_ints("pads", 1)?;
    if pads.iter().all(|&pad| pad == 0) {
        call.attributes.ignore(&["mode", "value"]);
        return Ok(view);
    }
    let is_constant = call.attributes.text("mode")?.unwrap_or("constant") == "constant";
    let axes = match call.ints("axes", 3)? {
        Some(axes) => shapes::axes(&axes, view.shape.len())?,
        None => (0..view.shape.len()).collect(),
    };
    if !is_constant || call.float("value", 2)?.unwrap_or(0.0) != 0.0 {
        return Err(REFUSAL.into());
    }
    if pads.len() != 2 * axes.len() {
        return Err("it does not have two pads for each axis".into());
    }

    let parts = view.parts()?;
    let width = |place: usize| usize::try_from(pads[place]).map_err(|_| REFUSAL);
    for (place, &axis) in axes.iter().enumerate() {
        let added = Margin {
            before: width(place)?,
            after: width(axes.len() + place)?,
        };
        let (dim, margin) = match parts[axis][..] {
            _ if added == Margin::default() => continue,
            [Dim::Row] => (Dim::Row, &mut view.margins[0]),
            [Dim::Column] => (Dim::Column, &mut view.margins[1]),
            _ => return Err(REFUSAL.into()),
        };
        if added.before.max(added.after) + margin.total() > LONGEST_WINDOW {
            return Err(format!("it pads by more than {LONGEST_WINDOW} cells"));
        }
        *margin = margin.plus(added);
        view.lengths[dim as usize] += added.total();
        view.shape[axis] += added.total();
    }
    shapes::count(&view.shape)?;
    Ok(view)
}
