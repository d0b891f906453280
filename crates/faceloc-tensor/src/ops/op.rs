//! The list of operations. Each `match` here sends an operation to its own file.

use std::fmt;

use ndarray::{Array3, ArrayView3};

use super::conv::Conv;
use super::pool::Pool;
use super::{sum, upsample};
use crate::size::Size;

/// What a node computes.
#[derive(Clone, Debug)]
pub enum Op {
    /// A dense convolution, which makes each output channel from all input channels.
    Conv(Conv),
    /// A convolution that makes each output channel from the input channel of the same number. Its
    /// filters have one input.
    Depthwise(Conv),
    /// A convolution in groups of two channels: each pair of outputs is made from the pair of
    /// inputs of the same numbers. Its filters have two inputs.
    Paired(Conv),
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
    /// The number of channels in the result. Fails if the operation makes no sense, or does not fit
    /// inputs with these numbers of channels.
    pub fn channels(&self, inputs: &[usize]) -> Result<usize, String> {
        let channels = match self {
            Self::Conv(conv) => {
                conv.check()?;
                (inputs == [conv.inputs()]).then_some(conv.outputs())
            }
            Self::Depthwise(conv) => {
                conv.check()?;
                (conv.inputs() == 1 && inputs == [conv.outputs()]).then_some(conv.outputs())
            }
            Self::Paired(conv) => {
                conv.check()?;
                let has_pairs = conv.inputs() == 2 && conv.outputs().is_multiple_of(2);
                (has_pairs && inputs == [conv.outputs()]).then_some(conv.outputs())
            }
            Self::MaxPool(pool) | Self::AvgPool(pool) => {
                pool.axis().check()?;
                most_of(inputs, 1)
            }
            Self::Upsample => most_of(inputs, 1),
            Self::Add { .. } => most_of(inputs, 2),
        };
        channels.ok_or_else(|| format!("{self} does not fit inputs of {inputs:?} channels"))
    }

    /// The size of the result, where `input` is the smallest size that holds all the inputs.
    pub fn output(&self, input: Size) -> Size {
        match self {
            Self::Conv(conv) | Self::Depthwise(conv) | Self::Paired(conv) => conv.output(input),
            Self::MaxPool(pool) | Self::AvgPool(pool) => pool.output(input),
            Self::Upsample => upsample::output(input),
            Self::Add { .. } => input,
        }
    }

    /// The weights and geometry of any kind of convolution.
    pub fn filters(&self) -> Option<&Conv> {
        let (Self::Conv(conv) | Self::Depthwise(conv) | Self::Paired(conv)) = self else {
            return None;
        };
        Some(conv)
    }

    /// The result, computed as plainly as possible. Maps are indexed by channel, row and column.
    pub fn reference(&self, inputs: &[ArrayView3<'_, f32>]) -> Array3<f32> {
        match self {
            Self::Conv(conv) => conv.dense_reference(inputs[0]),
            Self::Depthwise(conv) => conv.depthwise_reference(inputs[0]),
            Self::Paired(conv) => conv.paired_reference(inputs[0]),
            Self::MaxPool(pool) => pool.max_reference(inputs[0]),
            Self::AvgPool(pool) => pool.mean_reference(inputs[0]),
            Self::Upsample => upsample::reference(inputs[0]),
            Self::Add { relu } => sum::reference(inputs[0], inputs[1], *relu),
        }
    }
}

/// The largest number of channels among `inputs`, if there are exactly `count` inputs.
fn most_of(inputs: &[usize], count: usize) -> Option<usize> {
    if inputs.len() != count {
        return None;
    }
    inputs.iter().copied().max()
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Conv(conv) => {
                write!(
                    f,
                    "{} -> {} channels, {conv}",
                    conv.inputs(),
                    conv.outputs()
                )
            }
            Self::Depthwise(conv) => write!(f, "depthwise on {} channels, {conv}", conv.outputs()),
            Self::Paired(conv) => write!(f, "pairs of {} channels, {conv}", conv.outputs()),
            Self::MaxPool(pool) => write!(f, "max pool {pool}"),
            Self::AvgPool(pool) => write!(f, "mean pool {pool}"),
            Self::Upsample => f.write_str("doubling"),
            Self::Add { relu: false } => f.write_str("sum"),
            Self::Add { relu: true } => f.write_str("sum, ReLU"),
        }
    }
}
