//! Reads dlib's layers, and folds them into a chain of convolutions.

use std::io::Read;

use faceloc_tensor::{Axis, Conv};
use ndarray::Array4;

use super::reader::{Reader, Result};

/// Beyond these, one row of a large image's maps would take gigabytes.
pub const MOST_CHANNELS: usize = 1024;
const MOST_KERNEL: usize = 64;
const MOST_STRIDE: usize = 16;

/// Reads the layer that `tag` names, and adds it to `convs`, which start from a map of `inputs` channels.
pub fn read(
    reader: &mut Reader<impl Read>,
    tag: &str,
    inputs: usize,
    convs: &mut Vec<Conv>,
) -> Result<()> {
    let channels = convs.last().map_or(inputs, Conv::outputs);
    match tag {
        "con_4" | "con_5" | "con_6" => convs.push(convolution(reader, tag, channels)?),
        "bn_con2" => {
            let (gamma, beta) = halves(reader.tensor()?, channels)?;
            reader.skip(2, Reader::alias)?;
            reader.skip(2, Reader::tensor)?;
            let means = reader.tensor()?;
            let variances = reader.tensor()?;
            reader.skip(2, Reader::int)?;
            reader.skip(4, Reader::float)?;
            let epsilon = reader.float()? as f32;
            if means.len() != channels || variances.len() != channels {
                return Err(format!("its statistics are not for {channels} channels"));
            }
            let scale: Vec<f32> = gamma
                .iter()
                .zip(variances)
                .map(|(gamma, variance)| gamma / (variance + epsilon).sqrt())
                .collect();
            let shift: Vec<f32> = (0..channels)
                .map(|c| beta[c] - scale[c] * means[c])
                .collect();
            fold(convs, &scale, &shift);
        }
        "affine_" | "affine_2" => {
            let values = reader.tensor()?;
            reader.skip(2, Reader::alias)?;
            let mode = reader.int()?;
            if !(tag == "affine_2" && reader.bool()?) {
                if mode != 0 {
                    return Err("faceloc runs affine layers only per channel".into());
                }
                let (scale, shift) = halves(values, channels)?;
                fold(convs, &scale, &shift);
            }
        }
        "relu_" | "relu_2" => {
            if !(tag == "relu_2" && reader.bool()?) {
                if convs.is_empty() {
                    convs.push(identity(channels));
                }
                convs
                    .last_mut()
                    .into_iter()
                    .for_each(|conv| conv.relu = true);
            }
        }
        _ => {
            return Err(
                "faceloc does not run this kind of layer; it runs con, bn_con, affine and relu"
                    .into(),
            );
        }
    }
    Ok(())
}

fn convolution(reader: &mut Reader<impl Read>, tag: &str, inputs: usize) -> Result<Conv> {
    let mut values = reader.tensor()?;
    let outputs = reader.count("the number of filters", 1..=MOST_CHANNELS)?;
    let kernel = [
        reader.count("the filter's height", 1..=MOST_KERNEL)?,
        reader.count("the filter's width", 1..=MOST_KERNEL)?,
    ];
    let stride = [
        reader.count("the stride", 1..=MOST_STRIDE)?,
        reader.count("the stride", 1..=MOST_STRIDE)?,
    ];
    let pad = [
        reader.count("the padding", 0..=kernel[0] - 1)?,
        reader.count("the padding", 0..=kernel[1] - 1)?,
    ];
    reader.skip(2, Reader::alias)?;
    reader.skip(4, Reader::float)?;
    let has_bias = tag == "con_4" || reader.bool()?;
    let relu = tag == "con_6" && reader.bool()?;

    let shape = (outputs, inputs, kernel[0], kernel[1]);
    let len = outputs * inputs * kernel[0] * kernel[1];
    // A layer whose bias was turned off after it was set up may still hold the values.
    if values.len() != len + outputs && (has_bias || values.len() != len) {
        return Err(format!(
            "it holds {} values, which does not fit filters of shape {shape:?}",
            values.len()
        ));
    }
    let bias = values.split_off(len);
    let [rows, columns] = [0, 1].map(|axis| Axis {
        kernel: kernel[axis],
        stride: stride[axis],
        pad: pad[axis],
    });
    let weights = Array4::from_shape_vec(shape, values).map_err(|error| error.to_string())?;
    Ok(Conv {
        weights,
        bias: if has_bias { bias } else { vec![0.0; outputs] },
        rows,
        columns,
        relu,
    })
}

fn halves(mut values: Vec<f32>, channels: usize) -> Result<(Vec<f32>, Vec<f32>)> {
    if values.len() != 2 * channels {
        return Err(format!(
            "it holds {} values, which does not fit {channels} channels",
            values.len()
        ));
    }
    let second = values.split_off(channels);
    Ok((values, second))
}

fn identity(channels: usize) -> Conv {
    let weights = Array4::from_shape_fn((channels, channels, 1, 1), |(output, input, ..)| {
        f32::from(output == input)
    });
    let axis = Axis {
        kernel: 1,
        stride: 1,
        pad: 0,
    };
    Conv {
        weights,
        bias: vec![0.0; channels],
        rows: axis,
        columns: axis,
        relu: false,
    }
}

/// Scales and shifts each channel. That cannot pass through a ReLU, so after one it takes a 1×1 layer of its own.
fn fold(convs: &mut Vec<Conv>, scale: &[f32], shift: &[f32]) {
    let mut conv = convs
        .pop_if(|conv| !conv.relu)
        .unwrap_or_else(|| identity(scale.len()));
    for (channel, mut filter) in conv.weights.outer_iter_mut().enumerate() {
        filter *= scale[channel];
        conv.bias[channel] = conv.bias[channel] * scale[channel] + shift[channel];
    }
    convs.push(conv);
}
