//! The choices that users name, beside those of a model and of a device.

use strum::{Display, EnumString, VariantNames};

use crate::error::Error;

/// One of dlib's two landmark models. Its name is `5` or `68`, and face_recognition's `small` and
/// `large` are read too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(parse_err_ty = Error, parse_err_fn = unknown_landmarks)]
#[non_exhaustive]
pub enum Landmarks {
    /// 5 points: the outer and inner corners of the person's left eye, those of the right, and the
    /// base of the nose.
    #[default]
    #[strum(to_string = "5", serialize = "small")]
    Small,
    /// 68 points: jaw, eyebrows, nose, eyes and lips. This model's training data forbids commercial
    /// use.
    #[strum(to_string = "68", serialize = "large")]
    Large,
}

impl Landmarks {
    /// How many points a face gets.
    pub fn points(self) -> usize {
        match self {
            Self::Small => 5,
            Self::Large => 68,
        }
    }
}

/// The arithmetic of the network. f32 gives dlib's boxes, f16 at least 99% of them, and bf16 97%.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", parse_err_ty = Error, parse_err_fn = unknown_precision)]
#[non_exhaustive]
pub enum Precision {
    /// f16 on NVIDIA's tensor cores. On AMD's recent processors, ONNX encoders take bf16, and so do
    /// YuNet and SCRFD unless their faces go to an encoder. Only the command and Python do the same
    /// on a Xeon with AMX. The `wgpu` kernels take f16 for those networks. All else is f32.
    #[default]
    Auto,
    /// f32 everywhere.
    F32,
    /// f16 on every GPU that has it, and f32 elsewhere.
    F16,
    /// bf16 on a processor that is faster in it, also for dlib's networks, and f32 on any other. A
    /// GPU runs as it does with `Auto`. On Linux this asks for AMX, which affects the whole
    /// process.
    Bf16,
}

impl Precision {
    /// What a device is asked for, where `None` leaves the choice to it.
    pub(crate) fn for_tiers(self) -> Option<faceloc_tensor::Precision> {
        match self {
            Self::Auto => None,
            Self::F32 => Some(faceloc_tensor::Precision::F32),
            Self::F16 => Some(faceloc_tensor::Precision::F16),
            Self::Bf16 => Some(faceloc_tensor::Precision::Bf16),
        }
    }

    /// The public name of the precision that a tier runs in.
    pub(crate) fn of_tier(precision: faceloc_tensor::Precision) -> Self {
        match precision {
            faceloc_tensor::Precision::F32 => Self::F32,
            faceloc_tensor::Precision::F16 => Self::F16,
            faceloc_tensor::Precision::Bf16 => Self::Bf16,
        }
    }
}

/// The error for a `text` that is none of the `names` of `what`.
pub(crate) fn unknown_name(text: &str, what: &str, names: &[&str]) -> Error {
    Error::InvalidInput(format!(
        "{text:?} is not one of the {what}: {}",
        names.join(", ")
    ))
}

fn unknown_landmarks(text: &str) -> Error {
    unknown_name(text, "landmark models", &["5", "68", "small", "large"])
}

fn unknown_precision(text: &str) -> Error {
    unknown_name(text, "precisions", Precision::VARIANTS)
}
