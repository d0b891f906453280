//! What this machine can run, and the fix for what it cannot. It never downloads.

mod report;

use faceloc_cpu::Isa;
use faceloc_cuda::{Card, Driver};
use faceloc_tensor::{Graph, Runtime};
pub use report::{Auto, CardReport, Cpu, DriverReport, Finding, ModelReport, Report, Tier};

use super::choice::{GpuOption, gpu_options};
use super::gpu::OpenCards;
use super::{Backend, Fallback, Request, fork, hold_context};
use crate::Device;
use crate::settings::Settings;
use crate::weights::{self, WeightSet};

/// Only the model and the weights of the settings count.
pub fn examine(settings: &Settings) -> Report {
    let (graph, weights) = examine_weights(settings);
    let driver = fork::probe();
    let cards = driver
        .iter()
        .flat_map(|driver| driver.cards.iter().flatten());
    let _contexts: Vec<_> = cards
        .clone()
        .map(|card| hold_context(Device::Cuda(card.ordinal)))
        .collect();
    let auto = Fallback::new(graph.clone(), request(Device::Auto), OpenCards::default())
        .map(|fallback| fallback.describe());
    let field = |get: fn(&Backend) -> String| auto.as_ref().ok().map(get);
    Report {
        version: env!("CARGO_PKG_VERSION"),
        cpu: Cpu {
            architecture: std::env::consts::ARCH,
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            features: faceloc_cpu::features(),
            kernels: Isa::ALL
                .into_iter()
                .filter(|isa| isa.is_available())
                .map(Isa::name)
                .collect(),
        },
        cuda_visible_devices: std::env::var_os("CUDA_VISIBLE_DEVICES")
            .map(|value| value.to_string_lossy().into()),
        cards: cards
            .clone()
            .map(|card| examine_card(card, driver.as_ref(), &graph, |_| true))
            .collect(),
        models: weights::sets()
            .iter()
            .filter_map(|set| examine_model(set, driver.as_ref()))
            .collect(),
        driver: driver.as_ref().map(|driver| DriverReport {
            library: driver.library.clone(),
            cuda_version: driver.version.map(|version| version.to_string()),
            status: driver.cards.as_ref().map_or_else(
                |error| Finding::bad(error, error.fix.clone()),
                |_| Finding::good("it starts"),
            ),
        }),
        cudnn: examine_cudnn(cards.clone().next().is_some()),
        weights,
        auto: Auto {
            device: field(|backend| backend.device.to_string()),
            kernels: field(|backend| backend.kernels.to_string()),
            precision: field(|backend| backend.precision.to_string()),
            verdict: auto
                .as_ref()
                .map_or_else(|error| Finding::bad(error, None), Finding::good),
        },
    }
}

fn examine_cudnn(has_a_card: bool) -> Finding {
    match faceloc_cuda::cudnn_version() {
        Ok(version) => Finding::good(version),
        Err(error) if has_a_card => Finding::bad(&error, error.fix.clone()),
        Err(_) => Finding::bad("not needed, since no NVIDIA card is in use", None),
    }
}

fn request(device: Device) -> Request {
    Request::on(
        device,
        &Settings {
            threads: 1,
            ..Settings::default()
        },
    )
}

/// The graph to test the kernels with: the user's, or a stand-in of the published shape.
fn examine_weights(settings: &Settings) -> (Graph, Finding) {
    if let Some(set) = weights::chosen_set(settings).filter(|set| set.find().is_none()) {
        let fix = format!(
            "run `faceloc models fetch {}`, or let the first detection fetch them",
            set.name
        );
        let missing = Finding::bad(
            format!("the {} weights are not on this machine", set.name),
            Some(fix),
        );
        return ((set.model.kind().stand_in)(), missing);
    }
    match weights::load(settings) {
        Ok(weights) => (
            weights.model.graph().clone(),
            Finding::good(weights.path.display()),
        ),
        Err(error) => (
            (settings.model.unwrap_or_default().kind().stand_in)(),
            Finding::bad(error, None),
        ),
    }
}

/// Returns `None` if the set is not on this machine.
fn examine_model(set: &'static WeightSet, driver: Option<&Driver>) -> Option<ModelReport> {
    let (path, bytes) = set.find()?;
    let without_cards = |verdict| {
        Some(ModelReport {
            name: &set.name,
            verdict,
            cards: Vec::new(),
        })
    };
    let graph = match weights::graph_of(set, &path, &bytes) {
        Ok(Some(graph)) => graph,
        Ok(None) => return without_cards(Finding::good("loads, and runs on the CPU")),
        Err(error) => return without_cards(Finding::bad(error, None)),
    };
    let verdict = match Fallback::new(graph.clone(), request(Device::Auto), OpenCards::default()) {
        Ok(fallback) => Finding::good(format!("loads, and runs on {}", fallback.describe())),
        Err(error) => Finding::bad(error, None),
    };
    let applies = |option: &GpuOption| faceloc_cuda::check(&option.choice, &graph).is_ok();
    let cards = driver
        .iter()
        .flat_map(|driver| driver.cards.iter().flatten());
    let cards = cards
        .map(|card| examine_card(card, driver, &graph, applies))
        .collect();
    Some(ModelReport {
        name: &set.name,
        verdict,
        cards,
    })
}

/// Tests the tiers that are `wanted`.
fn examine_card(
    card: &Card,
    driver: Option<&Driver>,
    graph: &Graph,
    wanted: impl Fn(&GpuOption) -> bool,
) -> CardReport {
    let request = request(Device::Cuda(card.ordinal));
    let options = driver
        .and_then(|driver| gpu_options(request, driver).ok())
        .unwrap_or_default();
    let cpu = faceloc_cpu::Cpu::new(request.isa(), 1).load(graph);
    let mut cards = OpenCards::default();
    let tier = |option: &GpuOption| {
        let tested = cpu
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|cpu| cards.try_tier(option, graph, request, cpu));
        let verdict = match tested {
            Ok(_) => Finding::good("passed its self-test"),
            Err(error) => Finding::bad(error.reason, error.fix),
        };
        let Backend {
            kernels, precision, ..
        } = option.describe();
        Tier {
            kernels: kernels.to_string(),
            precision: precision.to_string(),
            verdict,
        }
    };
    CardReport {
        device: format!("cuda:{}", card.ordinal),
        name: card.name.clone(),
        compute_capability: card.compute.to_string(),
        memory_mb: card.memory >> 20,
        tiers: options
            .iter()
            .filter(|option| wanted(option))
            .map(tier)
            .collect(),
    }
}
