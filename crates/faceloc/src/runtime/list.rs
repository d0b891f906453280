//! The ordered list of runtimes, and the names that users call their devices and kernels by.
//!
//! A new runtime is an entry in [`RUNTIMES`] and its names in the enums here.

use std::fmt;
use std::str::FromStr;

use faceloc_tensor::{BackendError, Runtime, Standing};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use crate::error::Error;
use crate::names::unknown_name;

/// A runtime, and the names that belong to it.
#[derive(Clone, Copy)]
pub struct Entry {
    /// What messages call it. The cargo feature that builds it has the same name.
    pub name: &'static str,
    /// The runtime, unless the build has left it out.
    pub runtime: Option<&'static dyn Runtime>,
    /// The public name of its device with some number.
    pub device: fn(usize) -> Device,
    /// The names of its tiers.
    pub kernels: &'static [Kernels],
}

/// The runtimes, in the order in which they are tried.
pub static RUNTIMES: &[Entry] = &[
    Entry {
        name: "cuda",
        #[cfg(feature = "cuda")]
        runtime: Some(&faceloc_cuda::CudaRuntime),
        #[cfg(not(feature = "cuda"))]
        runtime: None,
        device: Device::Cuda,
        kernels: &[
            Kernels::Sm90,
            Kernels::Sm80,
            Kernels::Sm75,
            Kernels::Cudnn,
            Kernels::Sm30,
        ],
    },
    Entry {
        name: "wgpu",
        #[cfg(feature = "wgpu")]
        runtime: Some(&faceloc_wgpu::WgpuRuntime),
        #[cfg(not(feature = "wgpu"))]
        runtime: None,
        device: Device::Gpu,
        kernels: &[Kernels::Wgpu],
    },
    Entry {
        name: "cpu",
        runtime: Some(&faceloc_cpu::CpuRuntime),
        device: |_| Device::Cpu,
        kernels: &[
            Kernels::Amx,
            Kernels::Avx512Bf16,
            Kernels::Avx512,
            Kernels::Avx2,
            Kernels::Neon,
            Kernels::Portable,
        ],
    },
];

/// Where the network runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// The best GPU kernels that work, and otherwise the CPU. A GPU that CUDA does not reach is
    /// taken only once it has beaten the CPU in a trial.
    #[default]
    Auto,
    /// The CPU. No GPU's driver is touched.
    Cpu,
    /// The NVIDIA card with this number. It is an error if that cannot be used.
    Cuda(usize),
    /// The GPU with this number among those of all makers, as `faceloc doctor` lists them. The best
    /// has 0. It needs no trial, and it is an error if it cannot be used.
    Gpu(usize),
}

impl Device {
    /// The device's name without its number, and that number. `Auto` has neither.
    pub(crate) fn address(self) -> Option<(&'static str, usize)> {
        match self {
            Self::Auto => None,
            Self::Cpu => Some(("cpu", 0)),
            Self::Cuda(ordinal) => Some(("cuda", ordinal)),
            Self::Gpu(number) => Some(("gpu", number)),
        }
    }
}

/// A set of kernels.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, IntoStaticStr, VariantNames,
)]
#[strum(serialize_all = "lowercase", parse_err_ty = Error, parse_err_fn = unknown_kernels)]
#[non_exhaustive]
pub enum Kernels {
    /// Runs on any processor.
    Portable,
    /// Runs on x86-64 with AVX2 and FMA.
    Avx2,
    /// Runs on x86-64 with AVX-512.
    Avx512,
    /// Runs on 64-bit Arm.
    Neon,
    /// Computes in f32 on any NVIDIA card from Kepler on.
    Sm30,
    /// Computes in f16 on the tensor cores of Turing and later.
    Sm75,
    /// Computes in f16 on the tensor cores of Ampere and later.
    Sm80,
    /// Computes in f16 on Hopper alone.
    Sm90,
    /// Calls cuDNN 9, in f16 or f32.
    Cudnn,
    /// Multiplies in bf16 on x86-64 with AVX-512 BF16.
    Avx512Bf16,
    /// Multiplies in bf16 on Intel's AMX, under Linux.
    Amx,
    /// Computes in f32 or f16 on a GPU of any maker, through Vulkan, Metal or DirectX 12.
    Wgpu,
}

impl Kernels {
    /// The kernels that dlib's encoder runs on where these are asked for. cuDNN's f16 would round
    /// too much for it.
    pub(crate) fn for_sensitive_encoder(self) -> Self {
        if self == Self::Cudnn {
            Self::Sm30
        } else {
            self
        }
    }
}

/// What decodes JPEG files for
/// [`Detector::face_locations_in_file`](crate::Detector::face_locations_in_file).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", parse_err_ty = Error, parse_err_fn = unknown_decoder)]
#[non_exhaustive]
pub enum Decoder {
    /// The built-in decoder, which gives libjpeg-turbo's pixels. Naming it keeps a GPU from making
    /// those itself.
    #[default]
    Cpu,
    /// NVIDIA's nvJPEG, which decodes into GPU memory. Its pixels, and so some boxes, differ
    /// slightly.
    Nvjpeg,
}

impl Decoder {
    /// The name of the library that a GPU decodes with, if this is one.
    pub(crate) fn library(self) -> Option<&'static str> {
        match self {
            Self::Cpu => None,
            Self::Nvjpeg => Some("nvJPEG"),
        }
    }
}

impl Entry {
    /// Whether this is the processor, which needs no driver and is never missing.
    pub fn is_cpu(&self) -> bool {
        (self.device)(0) == Device::Cpu
    }

    pub fn cpu() -> &'static Self {
        &RUNTIMES[RUNTIMES.len() - 1]
    }

    /// Whether one of its devices can have this name.
    pub fn may_have(&self, device: Device) -> bool {
        match device.address() {
            None => true,
            Some(_) if matches!(device, Device::Gpu(_)) => !self.is_cpu(),
            Some((_, number)) => (self.device)(number) == device,
        }
    }

    pub fn standing(&self) -> Standing {
        match self.runtime {
            Some(runtime) => runtime.standing(),
            None => Standing::NoGpu(self.left_out()),
        }
    }

    /// The account for a build that lacks this runtime.
    pub fn left_out(&self) -> BackendError {
        let reason = format!("this build of faceloc has no {} runtime", self.name);
        BackendError::new(reason).fix(format!("turn on its cargo feature `{}`", self.name))
    }

    /// The runtimes whose GPUs are numbered before this one's.
    pub fn earlier_gpu_runtimes(&self) -> &'static [Self] {
        match RUNTIMES.iter().position(|entry| entry.name == self.name) {
            Some(place) if !self.is_cpu() => &RUNTIMES[..place],
            _ => &[],
        }
    }

    pub fn is_last_gpu_runtime(&self) -> bool {
        self.name == RUNTIMES[RUNTIMES.len() - 2].name
    }

    /// What `--device` calls its devices, without a number.
    fn device_name(&self) -> &'static str {
        (self.device)(0).address().map_or("", |(name, _)| name)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.address() {
            None => f.pad("auto"),
            Some((runtime, _)) if *self == Self::Cpu => f.pad(runtime),
            Some((runtime, ordinal)) => f.pad(&format!("{runtime}:{ordinal}")),
        }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "auto" => return Ok(Self::Auto),
            "cpu" => return Ok(Self::Cpu),
            _ => {}
        }
        let (name, number) = text.split_once(':').unwrap_or((text, "0"));
        for entry in RUNTIMES.iter().filter(|entry| !entry.is_cpu()) {
            if entry.device_name() == name
                && let Ok(ordinal) = number.parse()
            {
                return Ok((entry.device)(ordinal));
            }
        }
        let known = device_names();
        let known: Vec<&str> = known.iter().map(String::as_str).collect();
        Err(unknown_name(text, "devices", &known))
    }
}

/// All that `--kernels` takes.
pub const KERNEL_NAMES: &[&str] = Kernels::VARIANTS;

/// All that `--device` takes, with `N` for a device's number.
pub fn device_names() -> Vec<String> {
    let mut names = vec!["auto".to_owned(), "cpu".to_owned()];
    for entry in RUNTIMES.iter().filter(|entry| !entry.is_cpu()) {
        let name = entry.device_name();
        names.extend([name.to_owned(), format!("{name}:N")]);
    }
    names
}

fn unknown_kernels(text: &str) -> Error {
    unknown_name(text, "kernels", Kernels::VARIANTS)
}

fn unknown_decoder(text: &str) -> Error {
    unknown_name(text, "decoders", Decoder::VARIANTS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_of_kernels_belongs_to_one_runtime() {
        for name in Kernels::VARIANTS {
            let kernels: Kernels = name.parse().unwrap();
            let owners = RUNTIMES
                .iter()
                .filter(|entry| entry.kernels.contains(&kernels));
            assert_eq!(owners.count(), 1, "{name}");
        }
    }

    #[test]
    fn each_runtimes_device_is_read_as_it_is_written() {
        for entry in RUNTIMES {
            let device = (entry.device)(3);
            assert!(entry.may_have(device));
            assert_eq!(device.to_string().parse::<Device>().unwrap(), device);
        }
        assert!("cpu:1".parse::<Device>().is_err());
    }
}
