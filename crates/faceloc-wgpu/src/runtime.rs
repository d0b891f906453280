//! wgpu as an entry in the list of runtimes.

use std::any::Any;
use std::fs::File;
use std::sync::Arc;

use faceloc_tensor::{
    BackendError, Device, DeviceInfo, DeviceOptions, Diagnosis, Finding, Graph, KernelChoice,
    NoDevices, OpenDevice, Precision, Program, Runtime, Standing, Tier, TierRequest,
};
use serde_json::json;

use crate::Result;
use crate::driver::{Adapter, LastWords, UPDATE_THE_DRIVER, adapters, fork, setup};
use crate::program::Target;
use crate::queue::{self, Card, GpuProgram};
use crate::shaders::Element;

/// The name of the one tier, which comes in two precisions.
const TIER: &str = "wgpu";

/// The runtime whose devices are the GPUs that Vulkan, Metal or DirectX 12 offer.
pub struct WgpuRuntime;

struct WgpuDevice {
    adapter: &'static Adapter,
    ordinal: usize,
}

struct OpenCard(Arc<Card>);

impl Runtime for WgpuRuntime {
    /// A software adapter is listed only on a machine that has no other.
    fn devices(&self) -> std::result::Result<Vec<Arc<dyn Device>>, NoDevices> {
        let all = adapters().map_err(NoDevices::Broken)?;
        let mut usable: Vec<&Adapter> = all
            .iter()
            .filter(|adapter| adapter.refusal.is_none())
            .collect();
        if usable.iter().any(|adapter| !adapter.is_software()) {
            usable.retain(|adapter| !adapter.is_software());
        }
        if usable.is_empty() {
            return Err(NoDevices::NotInstalled(why_no_gpu(all)));
        }
        let device =
            |(ordinal, adapter)| Arc::new(WgpuDevice { adapter, ordinal }) as Arc<dyn Device>;
        Ok(usable.into_iter().enumerate().map(device).collect())
    }

    fn is_spoiled_by_fork(&self) -> bool {
        fork::check().is_err()
    }

    fn standing(&self) -> Standing {
        setup::standing()
    }

    fn diagnose(&self) -> Diagnosis {
        diagnosis(adapters())
    }

    fn diagnose_unstarted(&self, error: BackendError) -> Diagnosis {
        diagnosis(Err(error))
    }

    fn leave_last_words(&self, file: File, words: &'static [u8]) -> Box<dyn Any> {
        Box::new(LastWords::new(file, words))
    }
}

fn diagnosis(listed: Result<&[Adapter]>) -> Diagnosis {
    let mut diagnosis = Diagnosis::default();
    let all = listed.clone().unwrap_or_default();
    let is_gpu = |adapter: &Adapter| adapter.refusal.is_none() && !adapter.is_software();
    let status = match listed {
        Err(error) => error.into(),
        Ok(all) if all.iter().any(is_gpu) => Finding::good("the drivers offer a GPU"),
        Ok(all) => why_no_gpu(all).into(),
    };
    diagnosis.lines.push(("Graphics adapters", status.clone()));
    let mut reports = Vec::new();
    for adapter in all {
        let finding = adapter_finding(adapter);
        let mut facts = facts(adapter);
        facts.insert("name".into(), json!(adapter.info.name));
        facts.insert("status".into(), json!(finding));
        reports.push(facts);
        let detail = format!(
            "{} ({}): {}",
            adapter.info.name,
            summary(adapter),
            finding.detail
        );
        diagnosis.lines.push(("", Finding { detail, ..finding }));
    }
    let report = json!({ "status": status, "adapters": reports });
    diagnosis.json.insert("graphics".into(), report);
    diagnosis
}

/// Some text that changes when the adapter's driver does.
fn driver_version(adapter: &Adapter) -> String {
    let told = adapter.driver();
    if !told.is_empty() {
        return told;
    }
    // Metal tells no version, since its driver is a part of the system.
    format!("{:?}", setup::standing())
}

/// Why none of these adapters is a GPU that can be used.
fn why_no_gpu(all: &[Adapter]) -> BackendError {
    match all.iter().find(|adapter| !adapter.is_software()) {
        Some(Adapter {
            refusal: Some(refusal),
            info,
            ..
        }) => BackendError {
            reason: format!("{} is not used, since {}", info.name, refusal.reason),
            ..refusal.clone()
        },
        _ => setup::why_no_gpu(),
    }
}

fn adapter_finding(adapter: &Adapter) -> Finding {
    match &adapter.refusal {
        Some(refusal) => Finding::bad(
            format!("not used, since {}", refusal.reason),
            refusal.fix.clone(),
        ),
        None if adapter.is_software() => Finding::bad(
            "not used, since it only imitates a GPU on the processor",
            None,
        ),
        None => Finding::good("can be used"),
    }
}

fn summary(adapter: &Adapter) -> String {
    let parts = [
        adapter.kind().into(),
        adapter.interface().into(),
        adapter.driver(),
    ];
    let told: Vec<String> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    told.join(", ")
}

fn facts(adapter: &Adapter) -> serde_json::Map<String, serde_json::Value> {
    serde_json::Map::from_iter([
        ("kind".into(), json!(adapter.kind())),
        ("interface".into(), json!(adapter.interface())),
        ("graphics_driver".into(), json!(adapter.driver())),
        ("f16".into(), json!(adapter.has_f16())),
    ])
}

fn target(tier: &Tier, kernels: KernelChoice) -> Target {
    let element = match tier.precision {
        Precision::F16 => Element::F16,
        Precision::F32 | Precision::Bf16 => Element::F32,
    };
    Target { element, kernels }
}

impl WgpuDevice {
    /// A software adapter is slower than the CPU's own kernels, so it runs only if it is asked for.
    fn refusal(&self, is_named: bool) -> Option<BackendError> {
        if is_named || !self.adapter.is_software() {
            return None;
        }
        let cause = setup::why_no_gpu();
        let name = &self.adapter.info.name;
        let reason = format!("{}, and {name} only imitates a GPU", cause.reason);
        Some(BackendError { reason, ..cause })
    }
}

impl Device for WgpuDevice {
    fn info(&self) -> DeviceInfo {
        let adapter = self.adapter;
        // What follows the point is the number of a function on the card.
        let bus = adapter.info.device_pci_bus_id.split_once('.');
        DeviceInfo {
            ordinal: self.ordinal,
            name: adapter.info.name.clone(),
            summary: summary(adapter),
            json: facts(adapter),
            fix_for_wrong_results: Some(UPDATE_THE_DRIVER),
            bus: bus.map(|(card, _)| card.into()),
            driver: format!("{} {}", adapter.interface(), driver_version(adapter)),
            is_software: adapter.is_software(),
        }
    }

    /// f16 is taken unasked wherever the adapter has it, unless the results are meant to be exact.
    fn tiers(&self, request: TierRequest<'_>) -> Vec<Tier> {
        let wants_f16 = match request.precision {
            Some(Precision::F16) => true,
            Some(Precision::F32) => false,
            Some(Precision::Bf16) | None => !request.is_exact,
        };
        let mut precisions = vec![Precision::F32];
        if wants_f16 && self.adapter.has_f16() {
            precisions.insert(0, Precision::F16);
        }
        let is_named = request.name == Some(TIER);
        let tier = |precision| Tier {
            name: TIER,
            precision,
            refusal: self.refusal(is_named),
            is_baseline: false,
            is_named,
        };
        precisions.into_iter().map(tier).collect()
    }

    fn supports(&self, tier: &Tier, graph: &Graph) -> Result<()> {
        if let Some(refusal) = &tier.refusal {
            return Err(refusal.clone());
        }
        let target = target(tier, KernelChoice::Fastest);
        queue::supports(graph, target, self.adapter.largest_buffer())
    }

    fn open(&self, options: &DeviceOptions) -> Result<Box<dyn OpenDevice>> {
        let card = Card::open(self.adapter.connect()?, options)?;
        Ok(Box::new(OpenCard(card)))
    }
}

impl OpenDevice for OpenCard {
    fn load(&self, tier: &Tier, graph: &Graph, kernels: KernelChoice) -> Result<Box<dyn Program>> {
        if let Some(refusal) = &tier.refusal {
            return Err(refusal.clone());
        }
        Ok(Box::new(GpuProgram::load(
            &self.0,
            graph,
            target(tier, kernels),
        )?))
    }
}
