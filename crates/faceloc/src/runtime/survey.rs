//! What this machine can run, for `faceloc doctor` and `faceloc bench`.

use std::sync::Arc;

use faceloc_tensor::{
    BackendError, DeviceInfo, Diagnosis, Graph, KernelChoice, NoDevices, OpenDevice, Standing,
};

use super::backend::Backend;
use super::candidate::{TierOnDevice, candidates};
use super::devices::Devices;
use super::list::{Device, Entry, RUNTIMES};
use super::loaded::Loaded;
use super::numbering::{Listed, allowed_devices};
use super::request::Request;
use super::trial_file::TrialFile;
use super::trials;
use crate::names::Precision;

/// A GPU, and how each of its tiers fared with a graph.
pub struct DeviceVerdicts {
    /// What the first runtime that reaches it calls it.
    pub device: Device,
    /// What it is called among all GPUs.
    pub as_gpu: Device,
    /// What that first runtime knows of it.
    pub info: DeviceInfo,
    /// The tiers of all the runtimes that reach it.
    pub tiers: Vec<TierVerdict>,
}

pub struct TierVerdict {
    pub backend: Backend,
    /// Whether the tier has kernels for the graph on this device. Only then was it tested.
    pub applies: bool,
    pub result: Result<(), BackendError>,
}

/// What each runtime of this build says of itself. The CPU's comes first.
pub fn diagnoses(file: &TrialFile) -> Vec<Diagnosis> {
    let diagnose = |entry: &Entry| {
        let runtime = entry.runtime?;
        let diagnosis = trials::guard_listing(entry, file, || runtime.diagnose());
        Some(diagnosis.unwrap_or_else(|error| runtime.diagnose_unstarted(error)))
    };
    cpu_first().filter_map(diagnose).collect()
}

/// Every backend that supports a graph on this machine and that the request allows, in each
/// precision that it has. The CPU's come first. None of them is tested, but none is known to crash.
pub fn usable(request: Request, graph: &Graph, file: &TrialFile) -> Vec<Backend> {
    let is_allowed = |entry: &&Entry| request.runtimes().any(|other| other.name == entry.name);
    let is_worth_starting =
        |entry: &&Entry| !request.is_auto() || !matches!(entry.standing(), Standing::NoGpu(_));
    // A GPU that is asked for by name is not held to its trials.
    let no_file = TrialFile::default();
    let file = if request.is_auto() { file } else { &no_file };
    let mut backends = Vec::new();
    for entry in cpu_first().filter(is_allowed).filter(is_worth_starting) {
        for precision in [Precision::F16, Precision::F32, Precision::Bf16] {
            let request = Request {
                precision,
                ..request
            };
            let list = || candidates(entry, request).unwrap_or_default();
            let found = trials::guard_listing(entry, file, list).unwrap_or_default();
            let supporting = found.iter().filter(|candidate| {
                let info = candidate.hardware.info();
                candidate.supports(graph).is_ok()
                    && trials::check_no_crash(entry, &info, file).is_ok()
            });
            let described = supporting.map(TierOnDevice::describe);
            backends.extend(described.filter(|backend| backend.precision == precision));
        }
    }
    backends.retain(|backend| [Precision::Auto, backend.precision].contains(&request.precision));
    backends
}

/// Why there is no GPU to run on, if there is none.
pub fn why_no_gpu(file: &TrialFile) -> Option<String> {
    let reasons: Option<Vec<String>> = gpu_runtimes()
        .map(|entry| why_no_gpu_of(entry, file))
        .collect();
    Some(reasons?.join(", and "))
}

fn why_no_gpu_of(entry: &Entry, file: &TrialFile) -> Option<String> {
    if let Standing::NoGpu(error) = entry.standing() {
        return Some(error.reason);
    }
    let listed = trials::guard_listing(entry, file, || allowed_devices(entry, Device::Auto));
    match listed.map_err(NoDevices::Broken).flatten() {
        Err(NoDevices::NotInstalled(error) | NoDevices::Broken(error)) => Some(error.reason),
        Ok(all) if all.iter().all(|one| one.hardware.info().is_software) => {
            Some("the graphics drivers offer only software".into())
        }
        Ok(all) => {
            let crash =
                |one: &Listed| trials::check_no_crash(entry, &one.hardware.info(), file).err();
            let crashes: Option<Vec<BackendError>> = all.iter().map(crash).collect();
            Some(crashes?.pop()?.reason)
        }
    }
}

/// Opens the trusted GPUs that a request allows, and keeps their drivers' contexts until the result
/// is dropped. Opening them again meanwhile takes no time.
pub fn hold_gpus(request: Request) -> Vec<Box<dyn OpenDevice>> {
    let options = request.device_options();
    let is_trusted_gpu =
        |entry: &&Entry| !entry.is_cpu() && matches!(entry.standing(), Standing::Trusted);
    let mut held = Vec::new();
    for entry in request.runtimes().filter(is_trusted_gpu) {
        let devices = allowed_devices(entry, request.device).unwrap_or_default();
        held.extend(
            devices
                .iter()
                .filter_map(|one| one.hardware.open(&options).ok()),
        );
    }
    held
}

/// Loads and tests a graph on each tier of each GPU that the request allows.
pub fn test_gpus(request: Request, graph: &Graph, file: &TrialFile) -> Vec<DeviceVerdicts> {
    let mut gpus: Vec<DeviceVerdicts> = Vec::new();
    for entry in request.runtimes().filter(|entry| !entry.is_cpu()) {
        let listed = trials::guard_listing(entry, file, || {
            candidates(entry, request).unwrap_or_default()
        });
        let found = listed.unwrap_or_default();
        for tiers in found.chunk_by(|first, second| first.device == second.device) {
            let TierOnDevice { device, as_gpu, .. } = tiers[0];
            let info = tiers[0].hardware.info();
            if info.is_software {
                continue;
            }
            let tested =
                trials::guard_device(entry, &info, file, || test_tiers(request, graph, tiers));
            let tiers = tested.unwrap_or_else(|error| untested(tiers, &error));
            match gpus.iter_mut().find(|known| known.as_gpu == as_gpu) {
                Some(known) => known.tiers.extend(tiers),
                None => gpus.push(DeviceVerdicts {
                    device,
                    as_gpu,
                    info,
                    tiers,
                }),
            }
        }
    }
    gpus
}

/// `tiers` are those of one device.
fn test_tiers(request: Request, graph: &Graph, tiers: &[TierOnDevice]) -> Vec<TierVerdict> {
    let devices = Devices::new(request, TrialFile::default());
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
    tiers.iter().map(verdict).collect()
}

fn untested(tiers: &[TierOnDevice], error: &BackendError) -> Vec<TierVerdict> {
    let verdict = |candidate: &TierOnDevice| TierVerdict {
        backend: candidate.describe(),
        applies: true,
        result: Err(error.clone()),
    };
    tiers.iter().map(verdict).collect()
}

fn gpu_runtimes() -> impl Iterator<Item = &'static Entry> {
    RUNTIMES.iter().filter(|entry| !entry.is_cpu())
}

fn cpu_first() -> impl Iterator<Item = &'static Entry> {
    std::iter::once(Entry::cpu()).chain(gpu_runtimes())
}
