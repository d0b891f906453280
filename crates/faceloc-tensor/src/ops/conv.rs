//! Convolutions: dense, depthwise, and in pairs of channels.

use std::fmt;

use ndarray::{Array3, Array4, ArrayView3};

use super::activation::Activation;
use super::axis::Axis;
use crate::size::Size;

/// Cross-correlation with zero padding, a bias and an activation.
#[derive(Clone, Debug)]
pub struct Conv {
    /// The filters, indexed by output channel, input channel, row and column.
    pub weights: Array4<f32>,
    /// One bias for each output channel.
    pub bias: Vec<f32>,
    /// How the filters slide down.
    pub rows: Axis,
    /// How the filters slide across.
    pub columns: Axis,
    /// What becomes of negative sums.
    pub activation: Activation,
}

impl Conv {
    /// The filters of an [`Op::Depthwise`](crate::Op::Depthwise) that only scales and shifts each
    /// channel, as a BatchNorm does.
    pub fn scale_and_shift(scale: Vec<f32>, shift: Vec<f32>, activation: Activation) -> Self {
        let shape = (scale.len(), 1, 1, 1);
        let point = Axis::new(1, 1, 0);
        Self {
            weights: Array4::from_shape_vec(shape, scale).expect("it has this many weights"),
            bias: shift,
            rows: point,
            columns: point,
            activation,
        }
    }

    /// One layer with this one's filters and then those of `other`, if the two are alike in all
    /// else.
    pub fn side_by_side(&self, other: &Self) -> Option<Self> {
        if self.rows != other.rows || self.columns != other.columns {
            return None;
        }
        let filters = [self.weights.view(), other.weights.view()];
        Some(Self {
            weights: ndarray::concatenate(ndarray::Axis(0), &filters).ok()?,
            bias: [&self.bias[..], &other.bias].concat(),
            rows: self.rows,
            columns: self.columns,
            activation: self.activation.beside(&other.activation)?,
        })
    }

    /// Fails unless the weights, the biases and the axes describe one layer.
    pub(super) fn check(&self) -> Result<(), String> {
        self.rows.check()?;
        self.columns.check()?;
        let expected = (
            self.bias.len(),
            self.inputs(),
            self.rows.kernel,
            self.columns.kernel,
        );
        if self.weights.dim() != expected || self.weights.is_empty() {
            return Err(format!(
                "its weights have the shape {:?}, which does not fit its biases and its window",
                self.weights.shape()
            ));
        }
        if let Activation::Prelu(slopes) = &self.activation
            && slopes.len() != self.outputs()
        {
            return Err("its PReLU does not have one slope for each channel".into());
        }
        Ok(())
    }

    /// Whether the result has the size of the input.
    pub fn keeps_size(&self) -> bool {
        let keeps_side = |axis: Axis| axis.stride == 1 && axis.kernel == 2 * axis.pad + 1;
        keeps_side(self.rows) && keeps_side(self.columns)
    }

    /// The number of output channels.
    pub fn outputs(&self) -> usize {
        self.weights.dim().0
    }

    /// The number of input channels.
    pub fn inputs(&self) -> usize {
        self.weights.dim().1
    }

    /// A weight, or zero outside the filters, so that kernels can round their blocks up.
    pub fn weight(&self, output: usize, input: usize, row: usize, column: usize) -> f32 {
        self.weights
            .get([output, input, row, column])
            .copied()
            .unwrap_or(0.0)
    }

    /// The biases, followed by zeros up to `channels`.
    pub fn padded_bias(&self, channels: usize) -> Vec<f32> {
        (0..channels)
            .map(|channel| self.bias.get(channel).copied().unwrap_or(0.0))
            .collect()
    }

    /// Whether no weight and no bias is NaN or infinite.
    pub fn is_finite(&self) -> bool {
        // With no early exit, the loop is made of whole vectors.
        self.weights
            .fold(true, |all, weight| all & weight.is_finite())
            && self.bias.iter().all(|bias| bias.is_finite())
    }

    /// Whether the layer's sums are its results.
    pub fn is_linear(&self) -> bool {
        self.activation == Activation::None
    }

    /// Whether the layer ends in a ReLU.
    pub fn has_relu(&self) -> bool {
        self.activation == Activation::Relu
    }

    /// Kernel, stride and padding, if both axes have the same.
    pub fn square(&self) -> Option<(usize, usize, usize)> {
        (self.rows == self.columns).then_some((self.rows.kernel, self.rows.stride, self.rows.pad))
    }

    /// The size of the output for an input of this size.
    pub fn output(&self, input: Size) -> Size {
        Size {
            width: self.columns.output(input.width),
            height: self.rows.output(input.height),
        }
    }

    pub(super) fn dense_reference(&self, input: ArrayView3<'_, f32>) -> Array3<f32> {
        self.reference(input, |_| 0)
    }

    pub(super) fn depthwise_reference(&self, input: ArrayView3<'_, f32>) -> Array3<f32> {
        self.reference(input, |output| output)
    }

    pub(super) fn paired_reference(&self, input: ArrayView3<'_, f32>) -> Array3<f32> {
        self.reference(input, |output| output - output % 2)
    }

    /// Sums in `f64`. `first_input` gives the input channel at which an output's filter starts.
    fn reference(
        &self,
        input: ArrayView3<'_, f32>,
        first_input: fn(usize) -> usize,
    ) -> Array3<f32> {
        let (_, height, width) = input.dim();
        let size = self.output(Size::new(width, height));
        Array3::from_shape_fn(
            (self.outputs(), size.height, size.width),
            |(output, y, x)| {
                let mut sum = f64::from(self.bias[output]);
                for (row, y) in self.rows.taps(y, height) {
                    for (column, x) in self.columns.taps(x, width) {
                        for channel in 0..self.inputs() {
                            let value = input[[first_input(output) + channel, y, x]];
                            sum += f64::from(self.weights[[output, channel, row, column]])
                                * f64::from(value);
                        }
                    }
                }
                self.activation.apply(sum as f32, output)
            },
        )
    }
}

/// Prints the geometry and the activation.
impl fmt::Display for Conv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rows, columns, .. } = self;
        write!(f, "{}x{}", columns.kernel, rows.kernel)?;
        write!(f, ", stride {}x{}", columns.stride, rows.stride)?;
        write!(f, ", padding {}x{}", columns.pad, rows.pad)?;
        self.activation.fmt(f)
    }
}
