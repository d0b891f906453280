//! What a layer does to its negative results.

use std::fmt;

/// The function that a convolution applies to each of its sums.
#[derive(Clone, Debug, PartialEq)]
pub enum Activation {
    /// The sums stay as they are.
    None,
    /// Negative sums become zero.
    Relu,
    /// Negative sums are multiplied by a slope, of which each channel has its own.
    Prelu(Vec<f32>),
}

impl Activation {
    /// A ReLU, or nothing.
    pub fn relu_if(relu: bool) -> Self {
        if relu { Self::Relu } else { Self::None }
    }

    /// The least value that a layer gives. Kernels compute a ReLU as the maximum with this.
    pub fn floor(&self) -> f32 {
        match self {
            Self::Relu => 0.0,
            Self::None | Self::Prelu(_) => f32::NEG_INFINITY,
        }
    }

    /// Whether the maximum with [`Activation::floor`] is all that it takes.
    pub fn is_floor(&self) -> bool {
        !matches!(self, Self::Prelu(_))
    }

    /// The slopes of a PReLU, followed by zeros up to `channels`.
    pub fn padded_slopes(&self, channels: usize) -> Option<Vec<f32>> {
        let Self::Prelu(slopes) = self else {
            return None;
        };
        let mut padded = slopes.clone();
        padded.resize(channels, 0.0);
        Some(padded)
    }

    /// The result for one sum in one channel.
    pub fn apply(&self, sum: f32, channel: usize) -> f32 {
        match self {
            Self::Prelu(slopes) if sum < 0.0 => sum * slopes[channel],
            Self::None | Self::Relu | Self::Prelu(_) => sum.max(self.floor()),
        }
    }

    /// The activation of a layer that has this one's channels and then those of `other`.
    pub(super) fn beside(&self, other: &Self) -> Option<Self> {
        if let (Self::Prelu(first), Self::Prelu(second)) = (self, other) {
            return Some(Self::Prelu([&first[..], second].concat()));
        }
        (self == other).then(|| self.clone())
    }
}

/// Prints nothing, or a comma and the name.
impl fmt::Display for Activation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "",
            Self::Relu => ", ReLU",
            Self::Prelu(_) => ", PReLU",
        })
    }
}
