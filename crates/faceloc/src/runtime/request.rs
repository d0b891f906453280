//! What the user allows to run, and within which limits.

use faceloc_cpu::Isa;
use faceloc_tensor::DeviceOptions;

use super::list::{Decoder, Device, Entry, Kernels, RUNTIMES};
use crate::Model;
use crate::error::Error;
use crate::names::Precision;

/// The settings that bear on the choice of a backend.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub device: Device,
    pub kernels: Option<Kernels>,
    pub precision: Precision,
    /// Whether a processor stays in f32 unless bf16 is asked for.
    pub is_exact: bool,
    /// Whether a processor searches only where a screen proposes faces.
    pub is_screened: bool,
    pub decoder: Option<Decoder>,
    pub threads: usize,
    /// The most bytes of a GPU's memory to take.
    pub gpu_memory: Option<usize>,
}

impl Request {
    /// The request on the device that `FACELOC_DEVICE` names, if it names one.
    pub fn with_device_from_environment(self) -> Result<Self, Error> {
        let name = std::env::var_os("FACELOC_DEVICE").unwrap_or_default();
        if name.is_empty() {
            return Ok(self);
        }
        let device = name
            .to_string_lossy()
            .parse()
            .map_err(|error| Error::InvalidInput(format!("FACELOC_DEVICE: {error}")))?;
        let on_device = Self { device, ..self };
        // Kernels that are named outright overrule a default that would exclude them.
        Ok(if on_device.allows_any() {
            on_device
        } else {
            self
        })
    }

    /// Refuses kernels that do not run on the device that is named with them.
    pub fn check(&self) -> Result<(), Error> {
        if let Some(kernels) = self.kernels
            && !self.allows_any()
        {
            return Err(Error::InvalidInput(format!(
                "the {kernels} kernels do not run on the device {}",
                self.device
            )));
        }
        Ok(())
    }

    /// The request without anything that it insists on, if a fork has spoiled a runtime that it
    /// allows. The CPU then takes over, with a warning.
    pub fn relaxed_after_fork(self) -> Self {
        let mut runtimes = self.runtimes().filter_map(|entry| entry.runtime);
        if !runtimes.any(|runtime| runtime.is_spoiled_by_fork()) {
            return self;
        }
        Self {
            device: Device::Auto,
            kernels: None,
            decoder: None,
            ..self
        }
    }

    /// The request for a detector of some kind. One whose faces go to an encoder stays exact, since
    /// the embedding of a small face changes when its keypoints shift by a fraction of a pixel.
    pub fn for_detector(self, model: Model, has_encoder: bool) -> Self {
        Self {
            is_exact: model.family().is_exact || has_encoder,
            ..self
        }
    }

    /// The request for a detector that searches behind a screen, which a processor does in f32.
    pub fn for_screening(self) -> Self {
        let precision = match self.precision {
            Precision::Bf16 => Precision::Auto,
            other => other,
        };
        Self {
            precision,
            is_screened: true,
            ..self
        }
    }

    /// The request for an encoder, which decodes no file. A sensitive one cannot bear all tiers.
    pub fn for_encoder(self, is_sensitive: bool) -> Self {
        let plain = Self {
            is_exact: is_sensitive,
            decoder: None,
            ..self
        };
        if !is_sensitive {
            return plain;
        }
        // Left to itself, a device takes f16 only where that is close enough for such an encoder.
        let precision = match self.precision {
            Precision::F16 => Precision::Auto,
            other => other,
        };
        Self {
            kernels: self.kernels.map(Kernels::for_sensitive_encoder),
            precision,
            ..plain
        }
    }

    /// The instruction set of the CPU's work in f32: the one that is named, or else the fastest.
    pub fn isa(&self) -> Isa {
        let named = self.kernels.and_then(|kernels| Isa::named(kernels.into()));
        match named {
            Some(isa) if isa.precision() == faceloc_tensor::Precision::F32 => isa,
            _ => Isa::fastest_in_f32(),
        }
    }

    /// The runtimes that neither the device nor the kernels rule out, in the order of the list.
    pub(super) fn runtimes(self) -> impl Iterator<Item = &'static Entry> {
        RUNTIMES.iter().filter(move |entry| {
            let has_kernels = self
                .kernels
                .is_none_or(|kernels| entry.kernels.contains(&kernels));
            entry.may_have(self.device) && has_kernels
        })
    }

    /// Whether the choice of a device is left to faceloc.
    pub(super) fn is_auto(&self) -> bool {
        self.device == Device::Auto && self.kernels.is_none()
    }

    pub(super) fn allows_gpu(&self) -> bool {
        self.runtimes().any(|entry| !entry.is_cpu())
    }

    pub(super) fn allows_cpu(&self) -> bool {
        self.runtimes().any(Entry::is_cpu)
    }

    fn allows_any(&self) -> bool {
        self.runtimes().next().is_some()
    }

    pub(super) fn device_options(&self) -> DeviceOptions {
        DeviceOptions {
            threads: self.threads,
            memory: self.gpu_memory,
            jpeg_library: self.decoder.and_then(Decoder::library),
        }
    }
}
