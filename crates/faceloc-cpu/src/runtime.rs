//! The processor as an entry in the list of runtimes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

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

static MAY_ASK_FOR_AMX: AtomicBool = AtomicBool::new(false);

/// Lets faceloc take AMX by itself. Linux has to be asked for that, and then refuses small signal
/// stacks to the whole process. So only a program that knows its own process calls this.
pub fn allow_amx() {
    MAY_ASK_FOR_AMX.store(true, Ordering::Relaxed);
}

/// Whether a request that does not name an instruction set allows it.
fn is_offered(isa: Isa, request: TierRequest<'_>) -> bool {
    if isa.precision() == Precision::F32 {
        return isa.is_available();
    }
    let may_take_unasked = isa != Isa::Amx || MAY_ASK_FOR_AMX.load(Ordering::Relaxed);
    wants_bf16(request, may_take_unasked) && isa.is_faster_than_f32()
}

fn wants_bf16(request: TierRequest<'_>, may_take_unasked: bool) -> bool {
    match request.precision {
        Some(precision) => precision == Precision::Bf16,
        None => may_take_unasked && !request.is_exact,
    }
}

fn refusal(isa: Isa, request: TierRequest<'_>) -> Option<BackendError> {
    if !isa.is_available() {
        return Some(isa.lacking());
    }
    let is_ruled_out = isa.precision() == Precision::Bf16
        && request
            .precision
            .is_some_and(|asked| asked != Precision::Bf16);
    is_ruled_out.then(|| BackendError::new("computes in bf16, and another precision was asked for"))
}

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

    /// An instruction set that is asked for by name is always listed, if need be with its refusal.
    fn tiers(&self, request: TierRequest<'_>) -> Vec<Tier> {
        let is_listed = |isa: &Isa| is_offered(*isa, request) || request.name == Some(isa.name());
        let tier = |isa: Isa| Tier {
            name: isa.name(),
            precision: isa.precision(),
            refusal: refusal(isa, request),
            is_baseline: isa == Isa::Portable,
            is_named: request.name == Some(isa.name()),
        };
        Isa::ALL.into_iter().filter(is_listed).map(tier).collect()
    }

    /// Every op has a general kernel in both schedules, so every graph runs. The system is asked for
    /// AMX only now, so a process that runs on a GPU never asks.
    fn supports(&self, tier: &Tier, _: &Graph) -> Result<(), BackendError> {
        if let Some(refusal) = &tier.refusal {
            return Err(refusal.clone());
        }
        Isa::named(tier.name).map_or(Ok(()), Isa::ask_the_system)
    }

    fn open(&self, options: &DeviceOptions) -> Result<Box<dyn OpenDevice>, BackendError> {
        Ok(Box::new(Cpu::new(options.threads)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offered(precision: Option<Precision>, is_exact: bool) -> Vec<&'static str> {
        let request = TierRequest {
            precision,
            is_exact,
            name: None,
        };
        let tiers = Processor.tiers(request).into_iter();
        tiers
            .filter(|tier| tier.precision == Precision::Bf16)
            .map(|tier| tier.name)
            .collect()
    }

    #[test]
    fn bf16_is_taken_unasked_only_for_a_graph_that_need_not_be_exact() {
        let request = |precision, is_exact| TierRequest {
            precision,
            is_exact,
            name: None,
        };
        assert!(wants_bf16(request(None, false), true));
        assert!(!wants_bf16(request(None, true), true));
        assert!(!wants_bf16(request(None, false), false));
        assert!(!wants_bf16(request(Some(Precision::F32), false), true));
        assert!(wants_bf16(request(Some(Precision::Bf16), true), false));
    }

    #[test]
    fn a_library_offers_amx_only_if_bf16_is_asked_for() {
        assert!(!offered(None, false).contains(&"amx"));
        let asked = offered(Some(Precision::Bf16), true);
        assert_eq!(asked.contains(&"amx"), Isa::Amx.is_available());
    }
}
