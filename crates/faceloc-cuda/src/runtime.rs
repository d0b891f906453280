//! CUDA as an entry in the list of runtimes.

use std::sync::Arc;

use faceloc_tensor::{
    self as tensor, Device, DeviceInfo, DeviceOptions, Diagnosis, Finding, Graph, KernelChoice,
    Layout, NoDevices, OpenDevice, Program, Runtime, TierRequest,
};
use serde_json::json;

use crate::driver::{Card, Driver, Version, fork};
use crate::kernels::cudnn::cudnn_version;
use crate::kernels::{Choice, Precision, Tier, choices};
use crate::problem::{Problem, Result};
use crate::program;
use crate::queue::{Gpu, Options};

/// The runtime whose devices are NVIDIA's cards.
pub struct CudaRuntime;

/// A card, with the version of the driver that found it.
#[derive(Clone)]
struct CudaDevice {
    card: Card,
    driver: Version,
}

struct OpenCard {
    device: CudaDevice,
    gpu: Gpu,
}

impl Runtime for CudaRuntime {
    fn devices(&self) -> std::result::Result<Vec<Arc<dyn Device>>, NoDevices> {
        let Some(found) = fork::probe() else {
            let absent = Problem::new("no NVIDIA driver is installed");
            return Err(NoDevices::NotInstalled(
                absent.fix("install it, if there is an NVIDIA card"),
            ));
        };
        let driver = found.version.unwrap_or(Version(0, 0));
        let cards = found.cards.map_err(NoDevices::Broken)?;
        let device = |card| Arc::new(CudaDevice { card, driver }) as Arc<dyn Device>;
        Ok(cards.into_iter().map(device).collect())
    }

    fn is_spoiled_by_fork(&self) -> bool {
        fork::spoiled().is_some()
    }

    fn diagnose(&self) -> Diagnosis {
        let driver = fork::probe();
        let mut diagnosis = Diagnosis::default();
        add_driver(&mut diagnosis, driver.as_ref());
        add_visible_devices(&mut diagnosis);
        add_cudnn(
            &mut diagnosis,
            driver.is_some_and(|driver| driver.cards.is_ok()),
        );
        diagnosis
    }
}

fn add_driver(diagnosis: &mut Diagnosis, driver: Option<&Driver>) {
    const LABEL: &str = "NVIDIA driver";
    let Some(driver) = driver else {
        let text = "not installed. It is all that an NVIDIA card needs: no CUDA toolkit, no cuDNN";
        diagnosis.lines.push((LABEL, Finding::good(text)));
        diagnosis.json.insert("driver".into(), json!(null));
        return;
    };
    let version = driver.version.map(|version| version.to_string());
    let status = match &driver.cards {
        Ok(_) => Finding::good("it starts"),
        Err(problem) => problem.clone().into(),
    };
    let facts = json!({ "library": driver.library, "cuda_version": version, "status": status });
    diagnosis.json.insert("driver".into(), facts);

    let library = driver.library.as_deref().unwrap_or("installed");
    let version = version.as_deref().unwrap_or("unknown");
    diagnosis.lines.push((
        LABEL,
        Finding::good(format!("{library}, CUDA version {version}")),
    ));
    diagnosis.lines.push(("", status));
}

fn add_visible_devices(diagnosis: &mut Diagnosis) {
    const VARIABLE: &str = "CUDA_VISIBLE_DEVICES";
    let value = std::env::var_os(VARIABLE).map(|value| value.to_string_lossy().into_owned());
    let text = value
        .as_ref()
        .map_or("not set".into(), |value| format!("{value:?}"));
    diagnosis.lines.push((VARIABLE, Finding::good(text)));
    diagnosis
        .json
        .insert("cuda_visible_devices".into(), json!(value));
}

fn add_cudnn(diagnosis: &mut Diagnosis, has_a_card: bool) {
    let finding = match cudnn_version() {
        Ok(version) => Finding::good(version),
        Err(problem) if has_a_card => problem.into(),
        Err(_) => Finding::bad("not needed, since no NVIDIA card is in use", None),
    };
    diagnosis.json.insert("cudnn".into(), json!(finding));
    diagnosis.lines.push(("cuDNN (optional)", finding));
}

impl CudaDevice {
    /// The choice that a tier of this device stands for, unless the tier is no good for `graph`.
    fn choice(&self, tier: &tensor::Tier, graph: &Graph) -> Result<Choice> {
        if let Some(refusal) = &tier.refusal {
            return Err(refusal.clone());
        }
        // cuDNN can run any graph, but it prepares each layer anew for every shape that it meets,
        // and takes a call for each. That pays only for the few large layers of a pyramid. A card
        // that would try cuDNN first leaves all other graphs to the next tier.
        let is_slow = tier.name == Tier::Cudnn.name() && graph.input().layout != Layout::Pyramid;
        if is_slow && !tier.is_named {
            return Err(Problem::new(
                "is slow for this kind of model, and runs it only if it is asked for",
            ));
        }
        let all = choices(&self.card, self.driver, insisting_on(tier.precision));
        let named = all
            .into_iter()
            .find(|choice| choice.tier.name() == tier.name);
        named.ok_or_else(|| Problem::new(format!("there are no {} kernels", tier.name)))
    }
}

fn insisting_on(precision: tensor::Precision) -> Precision {
    match precision {
        tensor::Precision::F32 => Precision::F32,
        tensor::Precision::F16 => Precision::F16,
        // Only processors have kernels in bf16.
        tensor::Precision::Bf16 => Precision::Auto,
    }
}

impl Device for CudaDevice {
    fn info(&self) -> DeviceInfo {
        let compute = self.card.compute.to_string();
        let megabytes = self.card.memory >> 20;
        DeviceInfo {
            ordinal: self.card.ordinal,
            name: self.card.name.clone(),
            summary: format!("compute capability {compute}, {megabytes} MB"),
            json: serde_json::Map::from_iter([
                ("compute_capability".into(), json!(compute)),
                ("memory_mb".into(), json!(megabytes)),
            ]),
            fix_for_wrong_results: Some("update the NVIDIA driver"),
            bus: Some(self.card.bus.clone()),
            ..DeviceInfo::default()
        }
    }

    fn tiers(&self, request: TierRequest<'_>) -> Vec<tensor::Tier> {
        let precision = match request.precision {
            Some(precision) => insisting_on(precision),
            // Naming these kernels on a card without tensor cores is asking for f16.
            None if request.name == Some(Tier::Sm75.name()) => Precision::F16,
            None => Precision::Auto,
        };
        let tier = |choice: Choice| tensor::Tier {
            name: choice.tier.name(),
            precision: if choice.half {
                tensor::Precision::F16
            } else {
                tensor::Precision::F32
            },
            is_baseline: choice.tier == Tier::Sm30,
            is_named: request.name == Some(choice.tier.name()),
            refusal: choice.refusal,
        };
        choices(&self.card, self.driver, precision)
            .into_iter()
            .map(tier)
            .collect()
    }

    fn supports(&self, tier: &tensor::Tier, graph: &Graph) -> Result<()> {
        program::supports(&self.choice(tier, graph)?, graph)
    }

    fn open(&self, options: &DeviceOptions) -> Result<Box<dyn OpenDevice>> {
        let options = Options {
            memory: options.memory,
            threads: options.threads,
            uses_nvjpeg: options.jpeg_library.is_some(),
            ..Options::default()
        };
        Ok(Box::new(OpenCard {
            device: self.clone(),
            gpu: Gpu::open(&self.card, options)?,
        }))
    }
}

impl OpenDevice for OpenCard {
    fn load(
        &self,
        tier: &tensor::Tier,
        graph: &Graph,
        kernels: KernelChoice,
    ) -> Result<Box<dyn Program>> {
        let choice = self.device.choice(tier, graph)?;
        Ok(Box::new(self.gpu.load(&choice, graph, kernels)?))
    }
}
