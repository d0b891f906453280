//! The ONNX nodes that compute a map.

use std::ops::RangeInclusive;

use faceloc_tensor::{Activation, Axis, Conv, Op, Pool};
use ndarray::Array4;

use super::attributes::Attributes;
use super::proto::TensorProto;

const MOST_CHANNELS: i64 = 1024;
const MOST_KERNEL: i64 = 15;
const MOST_STRIDE: i64 = 4;

/// The scales that double a map's rows and columns, and leave its batch and its channels.
const DOUBLING: [f32; 4] = [1.0, 1.0, 2.0, 2.0];

/// Checks that a node's `what` is within a range.
fn within(what: &str, value: i64, range: RangeInclusive<i64>) -> Result<usize, String> {
    if !range.contains(&value) {
        let (least, most) = range.into_inner();
        return Err(format!(
            "its {what} is {value}, and faceloc takes {least} to {most}"
        ));
    }
    Ok(value as usize)
}

/// How a window of `kernel` rows and columns moves down and across.
fn axes(attributes: &mut Attributes, kernel: [i64; 2]) -> Result<[Axis; 2], String> {
    attributes.require("dilations", [1, 1])?;
    let padding = attributes.text("auto_pad", "NOTSET");
    if padding != "NOTSET" {
        return Err(format!(
            "its auto_pad is {padding:?}, and faceloc takes only explicit pads"
        ));
    }
    let strides = attributes.ints("strides", [1, 1])?;
    let pads = attributes.ints("pads", [0; 4])?;
    let [top, left, bottom, right] = pads;
    if top != bottom || left != right {
        return Err(format!(
            "its pads are {pads:?}, and faceloc runs only the same padding on both sides"
        ));
    }
    let rows = axis(kernel[0], strides[0], top)?;
    let columns = axis(kernel[1], strides[1], left)?;
    Ok([rows, columns])
}

fn axis(kernel: i64, stride: i64, pad: i64) -> Result<Axis, String> {
    Ok(Axis {
        kernel: within("kernel", kernel, 1..=MOST_KERNEL)?,
        stride: within("stride", stride, 1..=MOST_STRIDE)?,
        pad: within("padding", pad, 0..=kernel - 1)?,
    })
}

pub fn conv(
    attributes: &mut Attributes,
    filters: &TensorProto,
    bias: Option<&TensorProto>,
) -> Result<Op, String> {
    let values = filters.floats()?;
    let [outputs, inputs, height, width] = filters.dims[..] else {
        return Err("its filters are not two-dimensional".into());
    };
    attributes.require("kernel_shape", [height, width])?;
    let [rows, columns] = axes(attributes, [height, width])?;
    let make_op = match attributes.int("group", 1) {
        1 => Op::Conv,
        groups if groups == outputs && inputs == 1 => Op::Depthwise,
        groups => {
            return Err(format!(
                "it has {groups} groups, and faceloc runs only dense and depthwise layers"
            ));
        }
    };
    let outputs = within("number of outputs", outputs, 1..=MOST_CHANNELS)?;
    let inputs = within("number of inputs", inputs, 1..=MOST_CHANNELS)?;
    let shape = (outputs, inputs, rows.kernel, columns.kernel);
    let weights = Array4::from_shape_vec(shape, values).map_err(|error| error.to_string())?;
    let bias = match bias {
        Some(tensor) => tensor.floats()?,
        None => vec![0.0; outputs],
    };
    let biases = bias.len();
    if biases != outputs {
        return Err(format!("it has {biases} biases for {outputs} outputs"));
    }
    Ok(make_op(Conv {
        weights,
        bias,
        rows,
        columns,
        activation: Activation::None,
    }))
}

pub fn max_pool(attributes: &mut Attributes) -> Result<Op, String> {
    let kernel = attributes.ints("kernel_shape", [0, 0])?;
    let [rows, columns] = axes(attributes, kernel)?;
    if rows != columns || rows.pad != 0 || rows.kernel != rows.stride {
        return Err("faceloc runs only square pools with no padding and no overlap".into());
    }
    // Maps are padded so that their sides divide evenly, so there is nothing to round.
    attributes.ignore("ceil_mode");
    // This is for a second output, and a node with one is refused.
    attributes.ignore("storage_order");
    Ok(Op::MaxPool(Pool::unpadded(rows.kernel, rows.stride)))
}

pub fn resize(attributes: &mut Attributes, scales: Option<&TensorProto>) -> Result<Op, String> {
    const REFUSAL: &str = "faceloc resizes only by scales of 2, repeating the nearest cell";
    let mode = attributes.text("mode", "nearest");
    let coordinates = attributes.text("coordinate_transformation_mode", "half_pixel");
    let rounding = attributes.text("nearest_mode", "round_prefer_floor");
    let repeats_each_cell = match coordinates.as_str() {
        "asymmetric" => matches!(&*rounding, "floor" | "round_prefer_floor"),
        "half_pixel" => matches!(&*rounding, "round_prefer_floor" | "round_prefer_ceil"),
        _ => false,
    };
    if mode != "nearest" || !repeats_each_cell {
        return Err(REFUSAL.into());
    }
    if scales.ok_or(REFUSAL)?.floats()? != DOUBLING {
        return Err(REFUSAL.into());
    }
    // These are for other modes.
    for unused in ["cubic_coeff_a", "exclude_outside", "extrapolation_value"] {
        attributes.ignore(unused);
    }
    Ok(Op::Upsample)
}
