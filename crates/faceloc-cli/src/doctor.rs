//! `faceloc doctor`: what this machine can run, and the fix for what it cannot. It never downloads.

use std::path::Path;

use anyhow::Result;
use faceloc::internal::{self, Mmod};
use faceloc::{Backend, Skipped};
use faceloc_cpu::Isa;
use faceloc_cuda::{Card, Driver, Gpu};
use serde::Serialize;

use crate::Outcome;
use crate::args::DoctorArgs;
use crate::terminal::{self, printable};

#[derive(Serialize)]
struct Report {
    version: &'static str,
    cpu: Cpu,
    /// `None` without a driver.
    driver: Option<DriverReport>,
    cuda_visible_devices: Option<String>,
    cards: Vec<CardReport>,
    cudnn: Finding,
    weights: Finding,
    auto: Auto,
}

#[derive(Serialize)]
struct Cpu {
    architecture: &'static str,
    cores: usize,
    features: Vec<&'static str>,
    kernels: Vec<&'static str>,
}

#[derive(Serialize)]
struct DriverReport {
    library: Option<String>,
    cuda_version: Option<String>,
    status: Finding,
}

#[derive(Serialize)]
struct CardReport {
    device: String,
    name: String,
    compute_capability: String,
    memory_mb: usize,
    tiers: Vec<Tier>,
}

#[derive(Serialize)]
struct Tier {
    kernels: String,
    precision: String,
    #[serde(flatten)]
    verdict: Finding,
}

#[derive(Serialize)]
struct Auto {
    device: Option<String>,
    kernels: Option<String>,
    precision: Option<String>,
    #[serde(flatten)]
    verdict: Finding,
}

#[derive(Serialize)]
struct Finding {
    ok: bool,
    detail: String,
    fix: Option<String>,
}

impl Finding {
    fn good(detail: impl ToString) -> Self {
        Self { ok: true, detail: detail.to_string(), fix: None }
    }

    fn bad(detail: impl ToString, fix: Option<String>) -> Self {
        Self { ok: false, detail: detail.to_string(), fix }
    }
}

pub fn run(args: &DoctorArgs) -> Result<Outcome> {
    // Each problem has its place in the report, so none is logged as well.
    log::set_max_level(log::LevelFilter::Error);
    let report = examine(&args.weights);
    terminal::print(&if args.json { terminal::json(&report)? } else { text(&report) })?;
    Ok(Outcome::Fine)
}

/// The report of `faceloc doctor --json`.
pub fn doctor_json(weights: &Path) -> serde_json::Result<String> {
    serde_json::to_string(&examine(weights))
}

fn examine(weights: &Path) -> Report {
    let (model, weights) = examine_weights(weights);
    let driver = Driver::probe();
    let cards = driver.iter().flat_map(|driver| driver.cards.iter().flatten());
    let _contexts: Vec<_> = cards.clone().map(Gpu::hold_context).collect();
    let auto = internal::automatic(&model);
    let field = |get: fn(&Backend) -> String| auto.as_ref().ok().map(get);
    Report {
        version: env!("CARGO_PKG_VERSION"),
        cpu: Cpu {
            architecture: std::env::consts::ARCH,
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            features: faceloc_cpu::features(),
            kernels: Isa::ALL.into_iter().filter(|isa| isa.is_available()).map(Isa::name).collect(),
        },
        cuda_visible_devices: std::env::var_os("CUDA_VISIBLE_DEVICES").map(|value| value.to_string_lossy().into()),
        cards: cards.map(|card| examine_card(card, &model)).collect(),
        driver: driver.as_ref().map(|driver| DriverReport {
            library: driver.library.clone(),
            cuda_version: driver.version.map(|version| version.to_string()),
            status: driver
                .cards
                .as_ref()
                .map_or_else(|error| Finding::bad(error, error.fix.clone()), |_| Finding::good("it starts")),
        }),
        cudnn: faceloc_cuda::cudnn_version()
            .map_or_else(|error| Finding::bad(&error, error.fix.clone()), Finding::good),
        weights,
        auto: Auto {
            device: field(|backend| backend.device.to_string()),
            kernels: field(|backend| backend.kernels.to_string()),
            precision: field(|backend| backend.precision.to_string()),
            verdict: auto.as_ref().map_or_else(|error| Finding::bad(error, None), Finding::good),
        },
    }
}

/// The model to test the kernels with: the user's, or a stand-in of the face network's shape.
fn examine_weights(weights: &Path) -> (Mmod, Finding) {
    if let Some(set) = internal::named(weights).filter(|set| set.find().is_none()) {
        let fix = format!("run `faceloc models fetch {}`, or let the first detection fetch them", set.name);
        return (
            internal::stand_in_model(),
            Finding::bad(format!("the {} weights are not on this machine", set.name), Some(fix)),
        );
    }
    match internal::load(weights) {
        Ok(weights) => (weights.model, Finding::good(weights.path.display())),
        Err(error) => (internal::stand_in_model(), Finding::bad(error, None)),
    }
}

fn examine_card(card: &Card, model: &Mmod) -> CardReport {
    let tier = |(backend, failure): (Backend, Option<Skipped>)| Tier {
        kernels: backend.kernels.to_string(),
        precision: backend.precision.to_string(),
        verdict: failure
            .map_or(Finding::good("passed its self-test"), |failure| Finding::bad(failure.reason, failure.fix)),
    };
    CardReport {
        device: format!("cuda:{}", card.ordinal),
        name: card.name.clone(),
        compute_capability: card.compute.to_string(),
        memory_mb: card.memory >> 20,
        tiers: internal::try_each_tier(model, card.ordinal).into_iter().map(tier).collect(),
    }
}

fn text(report: &Report) -> String {
    let line = |label: &str, text: &str| format!("{label:22}{}", printable(text));
    let finding = |label: &str, finding: &Finding| {
        let verdict = line(label, &format!("{}{}", if finding.ok { "" } else { "no: " }, finding.detail));
        finding.fix.iter().fold(verdict, |verdict, fix| format!("{verdict}\n{}", line("", &format!("fix: {fix}"))))
    };
    let cpu = &report.cpu;
    let mut lines = vec![
        line("faceloc", report.version),
        line("CPU", &format!("{}, {} cores: {}", cpu.architecture, cpu.cores, cpu.features.join(" "))),
        line("CPU kernels", &cpu.kernels.join(", ")),
    ];
    match &report.driver {
        None => lines.push(line(
            "NVIDIA driver",
            "not installed. It is all that an NVIDIA card needs: no CUDA toolkit, no cuDNN",
        )),
        Some(DriverReport { library, cuda_version, status }) => {
            let (library, version) =
                (library.as_deref().unwrap_or("installed"), cuda_version.as_deref().unwrap_or("unknown"));
            lines.extend([line("NVIDIA driver", &format!("{library}, CUDA version {version}")), finding("", status)]);
        }
    }
    lines.push(line(
        "CUDA_VISIBLE_DEVICES",
        &report.cuda_visible_devices.as_ref().map_or("not set".into(), |value| format!("{value:?}")),
    ));
    for card in &report.cards {
        lines.push(line(
            &card.device,
            &format!("{}, compute capability {}, {} MB", card.name, card.compute_capability, card.memory_mb),
        ));
        lines.extend(
            card.tiers.iter().map(|tier| finding(&format!("  {} {}", tier.kernels, tier.precision), &tier.verdict)),
        );
    }
    lines.extend([
        finding("cuDNN (optional)", &report.cudnn),
        finding("Weights", &report.weights),
        finding("auto picks", &report.auto.verdict),
    ]);
    lines.join("\n")
}
