//! The ONNX nodes that compute a map.

use faceloc_tensor::{Axis, Conv, Op, Pool};
use ndarray::Array4;

use super::attributes::Attributes;
use super::proto::TensorProto;

const MOST_CHANNELS: i64 = 1024;
const MOST_KERNEL: i64 = 15;
const MOST_STRIDE: i64 = 4;

fn within(what: &str, value: i64, least: i64, most: i64) -> Result<usize, String> {
    if !(least..=most).contains(&value) {
        return Err(format!(
            "its {what} is {value}, and faceloc takes {least} to {most}"
        ));
    }
    Ok(value as usize)
}

/// The rows' and the columns' geometry, for a window of `kernel` cells.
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
    if pads[..2] != pads[2..] {
        return Err(format!(
            "its pads are {pads:?}, and faceloc runs only the same padding on both sides"
        ));
    }
    let axis = |at: usize| -> Result<Axis, String> {
        Ok(Axis {
            kernel: within("kernel", kernel[at], 1, MOST_KERNEL)?,
            stride: within("stride", strides[at], 1, MOST_STRIDE)?,
            pad: within("padding", pads[at], 0, kernel[at] - 1)?,
        })
    };
    Ok([axis(0)?, axis(1)?])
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
    let depthwise = match attributes.int("group", 1) {
        1 => false,
        groups if groups == outputs && inputs == 1 => true,
        groups => {
            return Err(format!(
                "it has {groups} groups, and faceloc runs only dense and depthwise layers"
            ));
        }
    };
    let outputs = within("number of outputs", outputs, 1, MOST_CHANNELS)?;
    let shape = (
        outputs,
        within("number of inputs", inputs, 1, MOST_CHANNELS)?,
        rows.kernel,
        columns.kernel,
    );
    let weights = Array4::from_shape_vec(shape, values).map_err(|error| error.to_string())?;
    let bias = bias.map_or(Ok(vec![0.0; outputs]), TensorProto::floats)?;
    if bias.len() != outputs {
        return Err(format!(
            "it has {} biases for {outputs} outputs",
            bias.len()
        ));
    }
    let conv = Conv {
        weights,
        bias,
        rows,
        columns,
        relu: false,
    };
    Ok(if depthwise {
        Op::Depthwise(conv)
    } else {
        Op::Conv(conv)
    })
}

pub fn max_pool(attributes: &mut Attributes) -> Result<Op, String> {
    let kernel = attributes.ints("kernel_shape", [0, 0])?;
    let [rows, columns] = axes(attributes, kernel)?;
    if rows != columns || rows.pad != 0 || rows.kernel != rows.stride {
        return Err("faceloc runs only square pools with no padding and no overlap".into());
    }
    // Maps are padded so that their sides divide evenly, and the second output is refused.
    attributes.ignore("ceil_mode");
    attributes.ignore("storage_order");
    Ok(Op::MaxPool(Pool {
        kernel: rows.kernel,
        stride: rows.stride,
    }))
}

pub fn resize(attributes: &mut Attributes, scales: Option<&TensorProto>) -> Result<Op, String> {
    let mode = attributes.text("mode", "nearest");
    let places = attributes.text("coordinate_transformation_mode", "half_pixel");
    let rounding = attributes.text("nearest_mode", "round_prefer_floor");
    let repeats_each_cell = matches!(
        (&*places, &*rounding),
        ("asymmetric", "floor" | "round_prefer_floor")
            | ("half_pixel", "round_prefer_floor" | "round_prefer_ceil")
    );
    if mode != "nearest"
        || !repeats_each_cell
        || scales.map_or(Ok(Vec::new()), TensorProto::floats)? != [1.0, 1.0, 2.0, 2.0]
    {
        return Err("faceloc resizes only by scales of 2, repeating the nearest cell".into());
    }
    for unused in ["cubic_coeff_a", "exclude_outside", "extrapolation_value"] {
        attributes.ignore(unused);
    }
    Ok(Op::Upsample)
}
