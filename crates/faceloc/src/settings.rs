//! The choices that users name, and their names.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// Declares an enum whose variants parse from, and display as, their names.
macro_rules! named {
    ($(#[$meta:meta])* $name:ident, $what:literal { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_meta])* $variant,)*
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $text,)* })
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                match text {
                    $($text => Ok(Self::$variant),)*
                    _ => Err(Error::InvalidInput(format!("{text:?} is not {}: {}", $what, [$($text),*].join(", ")))),
                }
            }
        }
    };
}

named! {
    /// The kind of detector.
    #[derive(Default)]
    Model, "offered; only the CNN is" {
        /// dlib's MMOD network.
        #[default]
        Cnn = "cnn",
    }
}

named! {
    /// The arithmetic of the network. f32 gives dlib's boxes, and f16 at least 99% of them.
    #[derive(Default)]
    Precision, "one of the precisions" {
        /// f16 on tensor cores, and f32 elsewhere.
        #[default]
        Auto = "auto",
        /// f32 everywhere.
        F32 = "f32",
        /// f16 on every GPU that has it, and f32 elsewhere.
        F16 = "f16",
    }
}

named! {
    /// A set of kernels.
    Kernels, "one of the kernels" {
        /// Any processor.
        Portable = "portable",
        /// x86-64 with AVX2 and FMA.
        Avx2 = "avx2",
        /// x86-64 with AVX-512.
        Avx512 = "avx512",
        /// 64-bit Arm.
        Neon = "neon",
        /// f32 on any NVIDIA card from Kepler on.
        Sm30 = "sm30",
        /// f16 on the tensor cores of Turing and later.
        Sm75 = "sm75",
        /// f16 on the tensor cores of Ampere and later.
        Sm80 = "sm80",
        /// f16 on Hopper alone.
        Sm90 = "sm90",
        /// cuDNN 9, in f16 or f32.
        Cudnn = "cudnn",
    }
}

named! {
    /// What decodes JPEG files for [`Detector::face_locations_in_file`](crate::Detector::face_locations_in_file).
    #[derive(Default)]
    Decoder, "one of the decoders" {
        /// The built-in decoder, which gives libjpeg-turbo's pixels.
        #[default]
        Cpu = "cpu",
        /// NVIDIA's nvJPEG, into GPU memory. Its pixels, and so some boxes, differ slightly.
        Nvjpeg = "nvjpeg",
    }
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
            _ => Err(Error::InvalidInput(format!("{text:?} is not one of the devices: auto, cpu, cuda, cuda:N"))),
        }
    }
}
