//! What the settings and the environment allow to run.

use faceloc_cpu::Isa;

use super::backend::kernels;
use super::fork;
use crate::settings::Settings;
use crate::{Decoder, Device, Error, Kernels, Precision};

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub device: Device,
    pub kernels: Option<Kernels>,
    pub precision: Precision,
    pub decoder: Option<Decoder>,
    pub threads: usize,
    /// In bytes.
    pub gpu_memory: Option<usize>,
}

impl Request {
    /// Refuses kernels that do not run on the device that is named with them.
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let mut request = Self::on(settings.device.unwrap_or_default(), settings);
        if settings.device.is_none()
            && let Some(device) = device_from_environment()?
        {
            // Kernels that are named outright overrule a default that would exclude them.
            request = Some(Self::on(device, settings))
                .filter(Self::allows_any)
                .unwrap_or(request);
        }
        if let Some(kernels) = request.kernels.filter(|_| !request.allows_any()) {
            let device = request.device;
            return Err(Error::InvalidInput(format!(
                "the {kernels} kernels do not run on the device {device}"
            )));
        }
        if settings.cpu_after_fork && request.allows_gpu() && fork::spoiled().is_some() {
            (request.device, request.kernels, request.decoder) = (Device::Auto, None, None);
        }
        Ok(request)
    }

    /// The settings, but for their device.
    pub fn on(device: Device, settings: &Settings) -> Self {
        let Settings {
            kernels,
            precision,
            decoder,
            gpu_memory,
            ..
        } = *settings;
        let gpu_memory = gpu_memory.map(|megabytes| megabytes.saturating_mul(1 << 20));
        Self {
            device,
            kernels,
            precision,
            decoder,
            threads: settings.threads(),
            gpu_memory,
        }
    }

    /// The same for the encoder, which decodes no file and has no kernels in cuDNN's tier.
    pub fn for_encoder(self) -> Self {
        let kernels = self.kernels.map(|named| {
            if named == Kernels::Cudnn {
                Kernels::Sm30
            } else {
                named
            }
        });
        Self {
            kernels,
            decoder: None,
            ..self
        }
    }

    fn named_isa(&self) -> Option<Isa> {
        Isa::ALL
            .into_iter()
            .find(|isa| Some(kernels(isa.name())) == self.kernels)
    }

    /// The CPU kernels to use, also for the self-test.
    pub fn isa(&self) -> Isa {
        self.named_isa()
            .or(Isa::ALL.into_iter().find(|isa| isa.is_available()))
            .unwrap_or(Isa::Portable)
    }

    pub fn allows_gpu(&self) -> bool {
        self.device != Device::Cpu && self.named_isa().is_none()
    }

    pub fn allows_cpu(&self) -> bool {
        !matches!(self.device, Device::Cuda(_))
            && (self.kernels.is_none() || self.named_isa().is_some())
    }

    fn allows_any(&self) -> bool {
        self.allows_cpu() || self.allows_gpu()
    }
}

fn device_from_environment() -> Result<Option<Device>, Error> {
    let Some(name) = std::env::var_os("FACELOC_DEVICE").filter(|name| !name.is_empty()) else {
        return Ok(None);
    };
    name.to_string_lossy()
        .parse()
        .map(Some)
        .map_err(|error| Error::InvalidInput(format!("FACELOC_DEVICE: {error}")))
}
