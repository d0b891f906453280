//! Reads dlib's layers, and folds them into a chain of convolutions.
//!
//! Each layer starts with a name that ends in its version, and later versions add fields.

use std::io::Read;

use faceloc_tensor::{Activation, Axis, Conv};
use ndarray::Array4;

use super::reader::{Reader, Result};

/// Past these limits, one row of a large image's maps would take gigabytes.
pub const MOST_CHANNELS: usize = 1024;
const MOST_KERNEL: usize = 64;
const MOST_STRIDE: usize = 16;

/// The mode of an affine layer that has one factor for each channel, and not for each value.
const PER_CHANNEL: i64 = 0;

/// A factor and a summand for each channel.
struct Affine {
    scale: Vec<f32>,
    shift: Vec<f32>,
}

/// Reads the layer of this `name`, and adds it to `convs`, which start from `inputs` channels.
pub fn read(
    reader: &mut Reader<impl Read>,
    name: &str,
    inputs: usize,
    convs: &mut Vec<Conv>,
) -> Result<()> {
    let channels = convs.last().map_or(inputs, Conv::outputs);
    match name {
        "con_4" | "con_5" | "con_6" => convs.push(convolution(reader, name, channels)?),
        "bn_con2" => fold(convs, &batch_norm(reader, channels)?),
        "affine_" | "affine_2" => {
            if let Some(affine) = affine(reader, name, channels)? {
                fold(convs, &affine);
            }
        }
        "relu_" | "relu_2" => {
            if relu_is_on(reader, name)? {
                let mut conv = convs.pop().unwrap_or_else(|| identity(channels));
                conv.activation = Activation::Relu;
                convs.push(conv);
            }
        }
        _ => {
            let cause = "faceloc does not run this kind of layer; \
                         it runs con, bn_con, affine and relu";
            return Err(cause.into());
        }
    }
    Ok(())
}

/// Reads a ReLU, whose second version can be turned off.
pub fn relu_is_on(reader: &mut Reader<impl Read>, name: &str) -> Result<bool> {
    let is_off = name == "relu_2" && reader.bool()?;
    Ok(!is_off)
}

/// Passes over the aliases that say where a layer's weights and biases are within its tensor.
pub fn skip_aliases(reader: &mut Reader<impl Read>) -> Result<()> {
    reader.skip(2, Reader::alias)
}

/// Passes over the rates of learning and of decay, for a layer's weights and for its biases.
pub fn skip_rates(reader: &mut Reader<impl Read>) -> Result<()> {
    reader.skip(4, Reader::float)
}

fn convolution(reader: &mut Reader<impl Read>, name: &str, inputs: usize) -> Result<Conv> {
    let mut values = reader.tensor()?;
    let outputs = reader.count("the number of filters", 1..=MOST_CHANNELS)?;
    let height = reader.count("the filter's height", 1..=MOST_KERNEL)?;
    let width = reader.count("the filter's width", 1..=MOST_KERNEL)?;
    let stride_down = reader.count("the stride", 1..=MOST_STRIDE)?;
    let stride_across = reader.count("the stride", 1..=MOST_STRIDE)?;
    let pad_down = reader.count("the padding", 0..=height - 1)?;
    let pad_across = reader.count("the padding", 0..=width - 1)?;
    skip_aliases(reader)?;
    skip_rates(reader)?;
    let has_bias = name == "con_4" || reader.bool()?;
    let relu = name == "con_6" && reader.bool()?;

    let shape = (outputs, inputs, height, width);
    let weight_count = outputs * inputs * height * width;
    let count = values.len();
    // A layer whose bias was turned off after it was set up may still hold the values.
    let fits = count == weight_count + outputs || (!has_bias && count == weight_count);
    if !fits {
        return Err(format!(
            "it holds {count} values, which does not fit filters of shape {shape:?}"
        ));
    }
    let stored_bias = values.split_off(weight_count);
    Ok(Conv {
        weights: Array4::from_shape_vec(shape, values).map_err(|error| error.to_string())?,
        bias: if has_bias {
            stored_bias
        } else {
            vec![0.0; outputs]
        },
        rows: Axis::new(height, stride_down, pad_down),
        columns: Axis::new(width, stride_across, pad_across),
        activation: Activation::relu_if(relu),
    })
}

/// Reads a batch normalisation as the affine layer that it is once training is over.
fn batch_norm(reader: &mut Reader<impl Read>, channels: usize) -> Result<Affine> {
    let mut affine = Affine::of(reader.tensor()?, channels)?;
    skip_aliases(reader)?;
    // These are the statistics of the last batch.
    reader.skip(2, Reader::tensor)?;
    let means = reader.tensor()?;
    let variances = reader.tensor()?;
    // These are the number of batches so far, and the number that the running means span.
    reader.skip(2, Reader::int)?;
    skip_rates(reader)?;
    let epsilon = reader.float()? as f32;
    if means.len() != channels || variances.len() != channels {
        return Err(format!("its statistics are not for {channels} channels"));
    }
    for channel in 0..channels {
        affine.scale[channel] /= (variances[channel] + epsilon).sqrt();
        affine.shift[channel] -= affine.scale[channel] * means[channel];
    }
    Ok(affine)
}

/// Reads an affine layer, whose second version can be turned off.
fn affine(reader: &mut Reader<impl Read>, name: &str, channels: usize) -> Result<Option<Affine>> {
    let values = reader.tensor()?;
    skip_aliases(reader)?;
    let mode = reader.int()?;
    let is_off = name == "affine_2" && reader.bool()?;
    if is_off {
        return Ok(None);
    }
    if mode != PER_CHANNEL {
        return Err("faceloc runs affine layers only per channel".into());
    }
    Ok(Some(Affine::of(values, channels)?))
}

impl Affine {
    /// Splits a layer's tensor, which has all factors and then all summands.
    fn of(mut values: Vec<f32>, channels: usize) -> Result<Self> {
        let count = values.len();
        if count != 2 * channels {
            return Err(format!(
                "it holds {count} values, which does not fit {channels} channels"
            ));
        }
        let shift = values.split_off(channels);
        Ok(Self {
            scale: values,
            shift,
        })
    }
}

/// A 1×1 convolution that changes nothing.
fn identity(channels: usize) -> Conv {
    let shape = (channels, channels, 1, 1);
    Conv {
        weights: Array4::from_shape_fn(shape, |(output, input, ..)| f32::from(output == input)),
        bias: vec![0.0; channels],
        rows: Axis::new(1, 1, 0),
        columns: Axis::new(1, 1, 0),
        activation: Activation::None,
    }
}

/// Folds an affine layer into the last convolution. It cannot pass through a ReLU, so after one it
/// gets a convolution of its own.
fn fold(convs: &mut Vec<Conv>, Affine { scale, shift }: &Affine) {
    let without_relu = convs.pop_if(|conv| conv.is_linear());
    let mut conv = without_relu.unwrap_or_else(|| identity(scale.len()));
    for (channel, mut filter) in conv.weights.outer_iter_mut().enumerate() {
        filter *= scale[channel];
        conv.bias[channel] = conv.bias[channel] * scale[channel] + shift[channel];
    }
    convs.push(conv);
}
