//! What this machine can run, for `faceloc doctor` and `faceloc bench`.

use std::sync::Arc;

use faceloc_tensor::{
    BackendError, DeviceInfo, Diagnosis, Graph, KernelChoice, NoDevices, OpenDevice,
};

use super::backend::Backend;
use super::candidate::{TierOnDevice, allowed_devices, candidates};
use super::devices::Devices;
use super::list::{Device, Entry, RUNTIMES};
use super::loaded::Loaded;
use super::request::Request;
use crate::names::Precision;

/// A GPU, and how each of its tiers fared with a graph.
pub struct DeviceVerdicts {
    pub device: Device,
    pub info: DeviceInfo,
    pub tiers: Vec<TierVerdict>,
}

pub struct TierVerdict {
    pub backend: Backend,
    /// Whether the tier has kernels for the graph on this device. Only then was it tested.
    pub applies: bool,
    pub result: Result<(), BackendError>,
}

/// What each runtime of this build says of itself. The CPU's comes first.
pub fn diagnoses() -> Vec<Diagnosis> {
    let runtimes = cpu_first().filter_map(|entry| entry.runtime);
    runtimes.map(|runtime| runtime.diagnose()).collect()
}

/// Every backend that supports a graph on this machine and that the request allows, in each
/// precision that it has. The CPU's come first. None of them is tested.
pub fn usable(request: Request, graph: &Graph) -> Vec<Backend> {
    let is_allowed = |entry: &&Entry| request.runtimes().any(|other| other.name == entry.name);
    let mut backends = Vec::new();
    for entry in cpu_first().filter(is_allowed) {
        for precision in [Precision::F16, Precision::F32, Precision::Bf16] {
            let found = candidates(
                entry,
                Request {
                    precision,
                    ..request
                },
            )
            .unwrap_or_default();
            let supporting = found
                .iter()
                .filter(|candidate| candidate.supports(graph).is_ok());
            let described = supporting.map(TierOnDevice::describe);
            backends.extend(described.filter(|backend| backend.precision == precision));
        }
    }
    backends.retain(|backend| [Precision::Auto, backend.precision].contains(&request.precision));
    backends
}

/// Why there is no GPU to run on, if there is none.
pub fn why_no_gpu() -> Option<String> {
    let mut reasons = Vec::new();
    for entry in gpu_runtimes() {
        let (NoDevices::NotInstalled(error) | NoDevices::Broken(error)) =
            allowed_devices(entry, Device::Auto).err()?;
        reasons.push(error.reason);
    }
    Some(reasons.join(", and "))
}

/// Opens the GPUs that a request allows, and keeps their drivers' contexts until the result is
/// dropped. Opening them again meanwhile takes no time.
pub fn hold_gpus(request: Request) -> Vec<Box<dyn OpenDevice>> {
    let options = request.device_options();
    let mut held = Vec::new();
    for entry in request.runtimes().filter(|entry| !entry.is_cpu()) {
        let devices = allowed_devices(entry, request.device).unwrap_or_default();
        held.extend(
            devices
                .iter()
                .filter_map(|device| device.open(&options).ok()),
        );
    }
    held
}

/// Loads and tests a graph on each tier of each GPU that the request allows.
pub fn test_gpus(request: Request, graph: &Graph) -> Vec<DeviceVerdicts> {
    let mut verdicts = Vec::new();
    for entry in request.runtimes().filter(|entry| !entry.is_cpu()) {
        let found = candidates(entry, request).unwrap_or_default();
        for tiers in found.chunk_by(|first, second| first.device == second.device) {
            verdicts.push(test_device(request, graph, tiers));
        }
    }
    verdicts
}

/// `tiers` are those of one device, and there is at least one.
fn test_device(request: Request, graph: &Graph, tiers: &[TierOnDevice]) -> DeviceVerdicts {
    let devices = Devices::new(request);
    let reference = devices
        .cpu()
        .load_for(request.isa(), graph, KernelChoice::Fastest)
        .map(Arc::new);
    let test = |candidate: &TierOnDevice| {
        let device = devices.open(candidate)?;
        Loaded::new(candidate, &device, graph, &reference.clone()?).map(drop)
    };
    let verdict = |candidate: &TierOnDevice| {
        let supported = candidate.supports(graph);
        TierVerdict {
            backend: candidate.describe(),
            applies: supported.is_ok(),
            result: supported.and_then(|()| test(candidate)),
        }
    };
    DeviceVerdicts {
        device: tiers[0].device,
        info: tiers[0].hardware.info(),
        tiers: tiers.iter().map(verdict).collect(),
    }
}

fn gpu_runtimes() -> impl Iterator<Item = &'static Entry> {
    RUNTIMES.iter().filter(|entry| !entry.is_cpu())
}

fn cpu_first() -> impl Iterator<Item = &'static Entry> {
    RUNTIMES
        .iter()
        .filter(|entry| entry.is_cpu())
        .chain(gpu_runtimes())
}
