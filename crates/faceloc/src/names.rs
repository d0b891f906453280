//! The choices that users name, and their names.

use std::fmt;
use std::str::FromStr;

use strum::{Display, EnumString, VariantNames};

use crate::Error;

/// The kind of detector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", parse_err_ty = Error, parse_err_fn = unknown_model)]
#[non_exhaustive]
pub enum Model {
    /// dlib's MMOD network, for dlib's own boxes. It finds faces from about 80 pixels up.
    #[default]
    Cnn,
    /// YuNet, which is faster, finds faces from about 10 pixels up, and gives [keypoints](crate::Face::keypoints).
    Yunet,
}

/// One of dlib's two landmark models. Its name is `5` or `68`, and face_recognition's `small` and `large` are read too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(parse_err_ty = Error, parse_err_fn = unknown_landmarks)]
#[non_exhaustive]
pub enum Landmarks {
    /// 5 points: the outer and inner corners of the person's left eye, those of the right, and the base of the nose.
    #[default]
    #[strum(to_string = "5", serialize = "small")]
    Small,
    /// 68 points: jaw, eyebrows, nose, eyes and lips. This model's training data forbids commercial use.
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

/// The arithmetic of the network. f32 gives dlib's boxes, and f16 at least 99% of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", parse_err_ty = Error, parse_err_fn = unknown_precision)]
#[non_exhaustive]
pub enum Precision {
    /// f16 on tensor cores, and f32 elsewhere.
    #[default]
    Auto,
    /// f32 everywhere.
    F32,
    /// f16 on every GPU that has it, and f32 elsewhere.
    F16,
}

/// A set of kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", parse_err_ty = Error, parse_err_fn = unknown_kernels)]
#[non_exhaustive]
pub enum Kernels {
    /// Any processor.
    Portable,
    /// x86-64 with AVX2 and FMA.
    Avx2,
    /// x86-64 with AVX-512.
    Avx512,
    /// 64-bit Arm.
    Neon,
    /// f32 on any NVIDIA card from Kepler on.
    Sm30,
    /// f16 on the tensor cores of Turing and later.
    Sm75,
    /// f16 on the tensor cores of Ampere and later.
    Sm80,
    /// f16 on Hopper alone.
    Sm90,
    /// cuDNN 9, in f16 or f32.
    Cudnn,
}

/// What decodes JPEG files for [`Detector::face_locations_in_file`](crate::Detector::face_locations_in_file).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", parse_err_ty = Error, parse_err_fn = unknown_decoder)]
#[non_exhaustive]
pub enum Decoder {
    /// The built-in decoder, which gives libjpeg-turbo's pixels. Naming it keeps a GPU from making those itself.
    #[default]
    Cpu,
    /// NVIDIA's nvJPEG, into GPU memory. Its pixels, and so some boxes, differ slightly.
    Nvjpeg,
}

fn unknown(text: &str, what: &str, names: &[&str]) -> Error {
    Error::InvalidInput(format!(
        "{text:?} is not one of the {what}: {}",
        names.join(", ")
    ))
}

fn unknown_model(text: &str) -> Error {
    unknown(text, "models", Model::VARIANTS)
}

fn unknown_landmarks(text: &str) -> Error {
    unknown(text, "landmark models", &["5", "68", "small", "large"])
}

fn unknown_precision(text: &str) -> Error {
    unknown(text, "precisions", Precision::VARIANTS)
}

fn unknown_kernels(text: &str) -> Error {
    unknown(text, "kernels", Kernels::VARIANTS)
}

fn unknown_decoder(text: &str) -> Error {
    unknown(text, "decoders", Decoder::VARIANTS)
}

/// Where the network runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// The best GPU kernels that work, and otherwise the CPU.
    #[default]
    Auto,
    /// The CPU. The NVIDIA driver is not touched.
    Cpu,
    /// The NVIDIA card with this number, and an error if it cannot be used.
    Cuda(usize),
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.pad("auto"),
            Self::Cpu => f.pad("cpu"),
            Self::Cuda(ordinal) => f.pad(&format!("cuda:{ordinal}")),
        }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match (text, text.strip_prefix("cuda:").map(str::parse)) {
            ("auto", _) => Ok(Self::Auto),
            ("cpu", _) => Ok(Self::Cpu),
            ("cuda", _) => Ok(Self::Cuda(0)),
            (_, Some(Ok(ordinal))) => Ok(Self::Cuda(ordinal)),
            _ => Err(unknown(text, "devices", &["auto", "cpu", "cuda", "cuda:N"])),
        }
    }
}
