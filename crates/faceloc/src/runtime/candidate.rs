//! The tiers that a request allows on each device, best first.

use std::sync::Arc;

use faceloc_tensor::{self as tensor, BackendError, Graph, NoDevices, Tier, TierRequest};

use super::backend::Backend;
use super::list::{Device, Entry, Kernels};
use super::numbering::{Listed, allowed_devices};
use super::request::Request;
use crate::names::Precision;

/// The name of a runtime, and one of its devices.
pub type DeviceKey = (&'static str, Device);

/// A tier of kernels on a device, which has not been tried yet.
#[derive(Clone)]
pub struct TierOnDevice {
    /// The device, as its runtime offers it.
    pub hardware: Arc<dyn tensor::Device>,
    /// The name of its runtime.
    pub runtime: &'static str,
    /// The device's public name.
    pub device: Device,
    /// Its name among the GPUs of all runtimes.
    pub as_gpu: Device,
    pub tier: Tier,
    /// The tier's public name.
    pub kernels: Kernels,
}

impl TierOnDevice {
    /// The device and the tier, as messages name them.
    pub fn name(&self) -> String {
        format!("{} {}", self.device, self.kernels)
    }

    /// Tells this device from all others, also from the same card under another runtime.
    pub fn device_key(&self) -> DeviceKey {
        (self.runtime, self.device)
    }

    pub fn is_cpu(&self) -> bool {
        self.device == Device::Cpu
    }

    /// Whether this is the CPU in f32, which all others are tested against.
    pub fn is_reference(&self) -> bool {
        self.is_cpu() && self.tier.precision == tensor::Precision::F32
    }

    pub fn supports(&self, graph: &Graph) -> Result<(), BackendError> {
        self.hardware.supports(&self.tier, graph)
    }

    pub fn describe(&self) -> Backend {
        Backend {
            device: self.device,
            device_name: self.hardware.info().name,
            kernels: self.kernels,
            precision: Precision::of_tier(self.tier.precision),
            skipped: Vec::new(),
        }
    }
}

/// Starts a runtime's driver, and lists the tiers of each of its devices that the request allows.
/// Those that a device or its driver rules out are among them, with their refusals.
pub fn candidates(entry: &Entry, request: Request) -> Result<Vec<TierOnDevice>, NoDevices> {
    let tier_request = TierRequest {
        precision: request.precision.for_tiers(),
        is_exact: request.is_exact,
        name: request.kernels.map(Into::into),
    };
    let mut candidates = Vec::new();
    for Listed {
        hardware,
        device,
        as_gpu,
    } in allowed_devices(entry, request.device)?
    {
        for tier in hardware.tiers(tier_request) {
            let Ok(kernels) = tier.name.parse() else {
                log::warn!(
                    "the {} kernels are not offered, since `Kernels` has no such name",
                    tier.name
                );
                continue;
            };
            if request.kernels.is_none_or(|named| named == kernels) {
                candidates.push(TierOnDevice {
                    hardware: hardware.clone(),
                    runtime: entry.name,
                    device,
                    as_gpu,
                    tier,
                    kernels,
                });
            }
        }
    }
    Ok(candidates)
}
