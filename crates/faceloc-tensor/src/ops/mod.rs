//! The operations that a graph is made of, each with its shape and its reference.

mod axis;
mod conv;
mod pool;

use std::fmt;

pub use axis::Axis;
pub use conv::Conv;
use ndarray::{Array3, ArrayView3};
pub use pool::Pool;

use crate::Size;

/// What a node computes.
#[derive(Clone, Debug)]
pub enum Op {
    /// Each output channel from all input channels.
    Conv(Conv),
    /// Each output channel from the input channel of its own number. The filters have one input.
    Depthwise(Conv),
    /// The largest value of each window.
    MaxPool(Pool),
    /// The mean of each window.
    AvgPool(Pool),
    /// Doubles both sides, by repeating each cell.
    Upsample,
    /// The sum of two maps. Where one has fewer rows, columns or channels, it counts as zero.
    Add {
        /// Whether negative sums become zero.
        relu: bool,
    },
}

impl Op {
    /// The channels of the result, or why the operation does not fit inputs with these channels.
    pub fn channels(&self, inputs: &[usize]) -> Result<usize, String> {
        match (self, inputs) {
            (Self::Conv(conv), &[channels]) if conv.inputs() == channels => Ok(conv.outputs()),
            (Self::Depthwise(conv), &[channels])
                if conv.inputs() == 1 && conv.outputs() == channels =>
            {
                Ok(channels)
            }
            (Self::MaxPool(_) | Self::AvgPool(_) | Self::Upsample, &[channels]) => Ok(channels),
            (Self::Add { .. }, &[first, second]) => Ok(first.max(second)),
            _ => Err(format!("{self} does not fit inputs of {inputs:?} channels")),
        }
    }

    /// The size of the result, for an input of this size, or inputs that this size just holds.
    pub fn output(&self, input: Size) -> Size {
        match self {
            Self::Conv(conv) | Self::Depthwise(conv) => conv.output(input),
            Self::MaxPool(pool) | Self::AvgPool(pool) => pool.output(input),
            Self::Upsample => Size::new(2 * input.width, 2 * input.height),
            Self::Add { .. } => input,
        }
    }

    /// The weights and geometry of a convolution of either kind.
    pub fn filters(&self) -> Option<&Conv> {
        match self {
            Self::Conv(conv) | Self::Depthwise(conv) => Some(conv),
            _ => None,
        }
    }

    /// The result, computed as plainly as possible. Maps are indexed by channel, row and column.
    pub fn reference(&self, inputs: &[ArrayView3<'_, f32>]) -> Array3<f32> {
        let input = inputs[0];
        match self {
            Self::Conv(conv) => conv.reference(input, |_| 0),
            Self::Depthwise(conv) => conv.reference(input, |output| output),
            Self::MaxPool(pool) => pool.reference(input, |window| {
                window.fold(f32::NEG_INFINITY, |a, &b| a.max(b))
            }),
            Self::AvgPool(pool) => {
                pool.reference(input, |window| window.sum() / window.len() as f32)
            }
            Self::Upsample => {
                let (channels, height, width) = input.dim();
                Array3::from_shape_fn((channels, 2 * height, 2 * width), |(c, y, x)| {
                    input[[c, y / 2, x / 2]]
                })
            }
            Self::Add { relu } => {
                let shape: [usize; 3] =
                    std::array::from_fn(|axis| input.shape()[axis].max(inputs[1].shape()[axis]));
                let sum = |at| {
                    inputs
                        .iter()
                        .map(|input| input.get(at).unwrap_or(&0.0))
                        .sum::<f32>()
                };
                Array3::from_shape_fn(shape, sum).mapv(|sum| if *relu { sum.max(0.0) } else { sum })
            }
        }
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = |relu: bool| if relu { ", ReLU" } else { "" };
        let geometry = |Conv {
                            columns: x,
                            rows: y,
                            relu,
                            ..
                        }: &Conv| {
            let stride = format!("{}x{}", x.stride, y.stride);
            let pad = format!("{}x{}", x.pad, y.pad);
            format!(
                "{}x{}, stride {stride}, padding {pad}{}",
                x.kernel,
                y.kernel,
                suffix(*relu)
            )
        };
        match self {
            Self::Conv(conv) => write!(
                f,
                "{} -> {} channels, {}",
                conv.inputs(),
                conv.outputs(),
                geometry(conv)
            ),
            Self::Depthwise(conv) => write!(
                f,
                "depthwise on {} channels, {}",
                conv.outputs(),
                geometry(conv)
            ),
            Self::MaxPool(Pool { kernel, stride }) => {
                write!(f, "max pool {kernel}x{kernel}, stride {stride}")
            }
            Self::AvgPool(Pool { kernel, stride }) => {
                write!(f, "mean pool {kernel}x{kernel}, stride {stride}")
            }
            Self::Upsample => f.write_str("doubling"),
            Self::Add { relu } => write!(f, "sum{}", suffix(*relu)),
        }
    }
}
