//! The processor as an entry in the list of runtimes.

use std::sync::Arc;

use faceloc_tensor::{
    BackendError, Device, DeviceInfo, DeviceOptions, Diagnosis, Finding, Graph, NoDevices,
    OpenDevice, Precision, Runtime, Tier, TierRequest,
};
use serde_json::json;

use crate::cpu::Cpu;
use crate::isa::{self, Isa};

/// The runtime whose one device is the processor, and whose tiers are its instruction sets.
pub struct CpuRuntime;

struct Processor;

impl Runtime for CpuRuntime {
    fn devices(&self) -> Result<Vec<Arc<dyn Device>>, NoDevices> {
        Ok(vec![Arc::new(Processor)])
    }

    fn diagnose(&self) -> Diagnosis {
        let architecture = std::env::consts::ARCH;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let features = isa::features();
        let kernels: Vec<&str> = Isa::available().map(Isa::name).collect();
        let summary = format!("{architecture}, {cores} cores: {}", features.join(" "));

        let mut diagnosis = Diagnosis::default();
        diagnosis.lines.push(("CPU", Finding::good(summary)));
        diagnosis
            .lines
            .push(("CPU kernels", Finding::good(kernels.join(", "))));
        let facts = json!({
            "architecture": architecture,
            "cores": cores,
            "features": features,
            "kernels": kernels,
        });
        diagnosis.json.insert("cpu".into(), facts);
        diagnosis
    }
}

impl Device for Processor {
    fn info(&self) -> DeviceInfo {
        DeviceInfo {
            name: "CPU".into(),
            ..DeviceInfo::default()
        }
    }

    /// An instruction set that the processor lacks is left out, unless it was asked for by name.
    fn tiers(&self, request: TierRequest<'_>) -> Vec<Tier> {
        let is_listed = |isa: &Isa| isa.is_available() || request.name == Some(isa.name());
        let tier = |isa: Isa| Tier {
            name: isa.name(),
            precision: Precision::F32,
            refusal: (!isa.is_available()).then(|| isa.lacking()),
            is_baseline: isa == Isa::Portable,
            is_named: request.name == Some(isa.name()),
        };
        Isa::ALL.into_iter().filter(is_listed).map(tier).collect()
    }

    /// Every op has a general kernel in both schedules, so every graph runs.
    fn supports(&self, tier: &Tier, _: &Graph) -> Result<(), BackendError> {
        tier.refusal.clone().map_or(Ok(()), Err)
    }

    fn open(&self, options: &DeviceOptions) -> Result<Box<dyn OpenDevice>, BackendError> {
        Ok(Box::new(Cpu::new(options.threads)))
    }
}
