//! The largest value or the mean of each window, or of a whole map. faceloc's pools are square, and
//! are padded with zeros.

use faceloc_tensor::{Op, Pool};

use super::layers::Layers;
use super::window::{self, LONGEST_WINDOW, Slide};
use crate::budget::Budget;
use crate::call::Call;
use crate::shapes;
use crate::view::{Dim, Margin, View};

pub fn max_pool(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let input = call.view(0)?;
    let mut slides = slides(call, &input)?;
    if call.attributes.is_on("ceil_mode")? {
        for slide in &mut slides {
            slide.own.after += slide.overhang();
        }
    }
    // This is for the second output.
    call.attributes.ignore(&["storage_order"]);
    if is_padded(slides) && !layers.is_never_negative(input.map) {
        return Err("faceloc pads a max pool only after a ReLU, since it pads with zeros".into());
    }
    largest(input, slides, layers, call.budget)
}

pub fn average_pool(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let input = call.view(0)?;
    let slides = slides(call, &input)?;
    if call.attributes.is_on("ceil_mode")? && slides.iter().any(|slide| slide.overhang() > 0) {
        return Err("its ceil_mode adds a partial window, which faceloc does not average".into());
    }
    if !call.attributes.is_on("count_include_pad")? && is_padded(slides) {
        return Err("faceloc pads a mean pool only with count_include_pad=1".into());
    }
    mean(&input, slides, layers, call.budget)
}

pub fn global_max_pool(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let input = call.view(0)?;
    input.require_planes()?;
    let slides = Slide::whole(&input);
    largest(input, slides, layers, call.budget)
}

pub fn global_average_pool(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let input = call.view(0)?;
    input.require_planes()?;
    mean(&input, Slide::whole(&input), layers, call.budget)
}

pub fn reduce_mean(call: &mut Call<'_, '_>, layers: &mut Layers) -> Result<View, String> {
    let input = call.view(0)?;
    let axes = shapes::axes(
        &call.ints("axes", 1)?.unwrap_or_default(),
        input.shape.len(),
    )?;
    let keeps_axes = call.attributes.int("keepdims")?.unwrap_or(1) != 0;
    if call.attributes.is_on("noop_with_empty_axes")? && axes.is_empty() {
        return Ok(input);
    }
    let parts = input.parts()?;
    let reduced: Vec<Dim> = axes.iter().flat_map(|&axis| parts[axis].clone()).collect();
    if axes.is_empty() || reduced.contains(&Dim::Batch) || reduced.contains(&Dim::Channel) {
        return Err("faceloc takes a mean only over a map's rows and columns".into());
    }

    let input = layers.without_margins(input, call.budget)?;
    let mut slides = Slide::whole(&input);
    for (slide, dim) in slides.iter_mut().zip([Dim::Row, Dim::Column]) {
        if !reduced.contains(&dim) {
            slide.taps = 1;
        }
    }
    let mut result = mean(&input, slides, layers, call.budget)?;
    result.order = input.order;
    result.shape.clear();
    for (axis, &side) in input.shape.iter().enumerate() {
        if !axes.contains(&axis) {
            result.shape.push(side);
        } else if keeps_axes {
            result.shape.push(1);
        }
    }
    Ok(result)
}

fn slides(call: &mut Call<'_, '_>, input: &View) -> Result<[Slide; 2], String> {
    let taps = window::list(&mut call.attributes, "kernel_shape", [0; 2], LONGEST_WINDOW)?;
    Slide::of(&mut call.attributes, input, taps)
}

/// Whether the node has padding of its own.
fn is_padded(slides: [Slide; 2]) -> bool {
    slides.iter().any(|slide| slide.own != Margin::default())
}

/// The pool that slides like this, if there is one.
fn square_pool([down, across]: [Slide; 2]) -> Option<Pool> {
    let axis = down.even_axis()?;
    let is_dense = down.taps == axis.kernel && across.taps == axis.kernel;
    (is_dense && across.even_axis() == Some(axis)).then_some(Pool {
        kernel: axis.kernel,
        stride: axis.stride,
        pad: axis.pad,
    })
}

fn largest(
    mut input: View,
    mut slides: [Slide; 2],
    layers: &mut Layers,
    budget: &Budget,
) -> Result<View, String> {
    // A window cannot be widened with zeros as a filter can, so uneven padding goes into the map.
    if square_pool(slides).is_none() {
        input.margins = slides.map(Slide::margin);
        input = layers.without_margins(input, budget)?;
        for slide in &mut slides {
            slide.input += slide.margin().total();
            slide.own = Margin::default();
            slide.zeros = Margin::default();
        }
    }
    let pool = square_pool(slides).ok_or("faceloc runs only square max pools with no dilation")?;
    layers.push_planes(Op::MaxPool(pool), &input)
}

/// A mean that no pool takes is a depthwise convolution with equal weights.
fn mean(
    input: &View,
    slides: [Slide; 2],
    layers: &mut Layers,
    budget: &Budget,
) -> Result<View, String> {
    if let Some(pool) = square_pool(slides) {
        return layers.push_planes(Op::AvgPool(pool), input);
    }
    let [rows, columns] = slides.map(|slide| slide.taps);
    let mut filters = window::zeros([input.channels(), 1, rows, columns], budget)?;
    filters.fill(((rows * columns) as f32).recip());
    let bias = budget.repeat(input.channels(), 0.0)?;
    let conv = window::convolution(filters, bias, slides, budget)?;
    layers.push_planes(Op::Depthwise(conv), input)
}
