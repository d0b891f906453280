//! The backends that a request allows, best first, and the description of the one that runs.

use std::fmt;

use faceloc_cpu::Isa;
use faceloc_cuda::{Card, Choice, Driver, Version};
use faceloc_tensor::BackendError;

use crate::{Device, Error, Kernels, Precision};

/// What a [`Detector`](crate::Detector) runs on, and why it does not run on something faster.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Backend {
    /// [`Device::Cpu`] or [`Device::Cuda`].
    pub device: Device,
    /// The card's name, or `CPU`.
    pub device_name: String,
    /// The kernels in use.
    pub kernels: Kernels,
    /// [`Precision::F32`] or [`Precision::F16`].
    pub precision: Precision,
    /// What was passed over or has failed, in order.
    pub skipped: Vec<Skipped>,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.device {
            Device::Cpu => write!(f, "the CPU ({}, {})", self.kernels, self.precision),
            device => write!(f, "{} ({device}, {}, {})", self.device_name, self.kernels, self.precision),
        }
    }
}

/// A faster backend that is not in use.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Skipped {
    /// Such as `cuda`, or `cuda:0 sm90`.
    pub what: String,
    /// Why not.
    pub reason: String,
    /// What would change that, if anything would.
    pub fix: Option<String>,
}

/// What the user asked for.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub device: Device,
    pub kernels: Option<Kernels>,
    pub precision: Precision,
    pub threads: usize,
    /// In bytes.
    pub gpu_memory: Option<usize>,
}

/// A tier on a card.
#[derive(Clone)]
pub struct GpuOption {
    pub card: Card,
    pub choice: Choice,
}

/// The kernels that a backend calls by this name.
pub fn kernels(name: &str) -> Kernels {
    name.parse().expect("every backend's name is one of the kernels")
}

impl Request {
    fn named_isa(&self) -> Option<Isa> {
        Isa::ALL.into_iter().find(|isa| Some(kernels(isa.name())) == self.kernels)
    }

    /// The CPU kernels to use, also for the self-test.
    pub fn isa(&self) -> Isa {
        self.named_isa().or(Isa::ALL.into_iter().find(|isa| isa.is_available())).unwrap_or(Isa::Portable)
    }

    pub fn allows_gpu(&self) -> bool {
        self.device != Device::Cpu && self.named_isa().is_none()
    }

    pub fn allows_cpu(&self) -> bool {
        !matches!(self.device, Device::Cuda(_)) && (self.kernels.is_none() || self.named_isa().is_some())
    }

    pub fn check(&self) -> Result<(), Error> {
        match self.kernels {
            Some(kernels) if !self.allows_cpu() && !self.allows_gpu() => {
                Err(Error::InvalidInput(format!("the {kernels} kernels do not run on the device {}", self.device)))
            }
            _ => Ok(()),
        }
    }

    /// The tiers to try, card by card, with those that the card or driver rules out.
    pub fn gpu_options(&self, driver: &Driver) -> Result<Vec<GpuOption>, BackendError> {
        let mut cards = driver.cards.clone()?;
        if let Device::Cuda(ordinal) = self.device {
            let list: Vec<String> = cards.iter().map(|card| format!("cuda:{} ({})", card.ordinal, card.name)).collect();
            cards.retain(|card| card.ordinal == ordinal);
            if cards.is_empty() {
                return Err(BackendError::new(format!(
                    "there is no cuda:{ordinal}; the devices are {}",
                    list.join(", ")
                )));
            }
        }
        let precision = match (self.precision, self.kernels) {
            (Precision::F32, _) => faceloc_cuda::Precision::F32,
            // Naming tensor-core kernels is asking for f16.
            (Precision::F16, _) | (_, Some(Kernels::Sm75)) => faceloc_cuda::Precision::F16,
            (Precision::Auto, _) => faceloc_cuda::Precision::Auto,
        };
        let options = cards.iter().flat_map(|card| {
            let choices = faceloc_cuda::choices(card, driver.version.unwrap_or(Version(0, 0)), precision);
            choices.into_iter().map(|choice| GpuOption { card: card.clone(), choice })
        });
        Ok(options
            .filter(|option| self.kernels.is_none_or(|named| named == kernels(option.choice.tier.name())))
            .collect())
    }
}

impl GpuOption {
    pub fn name(&self) -> String {
        format!("cuda:{} {}", self.card.ordinal, self.choice.tier.name())
    }

    pub fn describe(&self) -> Backend {
        Backend {
            device: Device::Cuda(self.card.ordinal),
            device_name: self.card.name.clone(),
            kernels: kernels(self.choice.tier.name()),
            precision: if self.choice.half { Precision::F16 } else { Precision::F32 },
            skipped: Vec::new(),
        }
    }
}
