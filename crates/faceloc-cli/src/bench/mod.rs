//! `faceloc bench`: every backend that this machine runs, each in a process of its own, so that its start and its
//! memory are its own too.

mod measure;
mod table;

use std::ffi::OsString;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use faceloc::{Device, Kernels, Precision, internal};
use faceloc_cpu::Isa;
use faceloc_cuda::{Driver, Gpu, Tier, Version};
use measure::Measured;

use crate::args::{BenchArgs, EngineArgs};
use crate::{Outcome, terminal};

#[derive(serde::Serialize)]
struct Report {
    version: &'static str,
    threads: usize,
    /// The first is what the boxes of all are compared with.
    backends: Vec<Measured>,
}

pub fn run(args: &BenchArgs, this: &[OsString]) -> Result<Outcome> {
    ensure!((0.0..=600.0).contains(&args.seconds), "--seconds has to be from 0 to 600");
    if args.worker {
        terminal::print(&terminal::json(&measure::measure(args)?)?)?;
        return Ok(Outcome::Fine);
    }
    // What would fail for every backend fails here, once.
    measure::photo(args)?;
    let model = args.engine.with_weights(|| internal::load(&args.engine.weights))?.model;
    let candidates = candidates(&args.engine, &model);
    let mut backends = Vec::new();
    for &(device, kernels, precision) in &candidates {
        log::info!("timing {kernels} in {precision} on {device}");
        match in_worker(args, this, (device, kernels, precision)) {
            Ok(measured) => backends.push(measured),
            Err(error) => log::warn!("{kernels} is left out: {error}"),
        }
    }
    let outcome = if backends.len() == candidates.len() { Outcome::Fine } else { Outcome::SomeFailed };
    let reference = backends.first().context("no such backend runs here; `faceloc doctor` tells why")?.clone();
    backends.iter_mut().for_each(|backend| backend.compare_with(&reference));
    let report = Report { version: env!("CARGO_PKG_VERSION"), threads: args.engine.threads(), backends };
    terminal::print(&if args.json { terminal::json(&report)? } else { table::table(&report) })?;
    Ok(outcome)
}

/// The backends that apply here and that the flags allow, the best CPU kernels first.
fn candidates(engine: &EngineArgs, model: &internal::Mmod) -> Vec<(Device, Kernels, Precision)> {
    let mut all: Vec<_> =
        Isa::ALL.into_iter().filter(|isa| isa.is_available()).map(|isa| (Device::Cpu, isa.name(), false)).collect();
    let driver = (engine.device != Some(Device::Cpu)).then(Driver::probe).flatten();
    for (driver, card) in driver.iter().flat_map(|driver| driver.cards.iter().flatten().map(move |card| (driver, card)))
    {
        let choices =
            |precision| faceloc_cuda::choices(card, driver.version.unwrap_or(Version(0, 0)), precision).into_iter();
        let half = choices(faceloc_cuda::Precision::F16).filter(|choice| choice.half);
        let full =
            choices(faceloc_cuda::Precision::F32).filter(|choice| matches!(choice.tier, Tier::Sm30 | Tier::Cudnn));
        let usable = half.chain(full).filter(|choice| Gpu::check(choice, &model.network).is_ok());
        all.extend(usable.map(|choice| (Device::Cuda(card.ordinal), choice.tier.name(), choice.half)));
    }
    let named = all.into_iter().filter_map(|(device, name, half)| {
        Some((device, name.parse().ok()?, if half { Precision::F16 } else { Precision::F32 }))
    });
    let allowed = |&(device, kernels, precision): &(Device, Kernels, Precision)| {
        engine.device.is_none_or(|wanted| [Device::Auto, device].contains(&wanted))
            && engine.kernels.is_none_or(|wanted| wanted == kernels)
            && [Precision::Auto, precision].contains(&engine.precision)
    };
    named.filter(allowed).collect()
}

fn in_worker(
    args: &BenchArgs,
    this: &[OsString],
    (device, kernels, precision): (Device, Kernels, Precision),
) -> Result<Measured> {
    let sizes: Vec<String> = args.sizes.iter().map(|(width, height)| format!("{width}x{height}")).collect();
    let mut weights = OsString::from("--weights=");
    weights.push(&args.engine.weights);
    let output = Command::new(&this[0])
        .args(&this[1..])
        .args(["bench", "--worker", "--quiet"])
        .args([format!("--device={device}"), format!("--kernels={kernels}"), format!("--precision={precision}")])
        .args([
            format!("--cpus={}", args.engine.cpus),
            format!("--seconds={}", args.seconds),
            format!("--sizes={}", sizes.join(",")),
        ])
        .args(args.engine.gpu_memory.map(|megabytes| format!("--gpu-memory={megabytes}")))
        .args([weights, "--".into()])
        .args(&args.image)
        .stdin(Stdio::null())
        .output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("faceloc: error: ")
    );
    Ok(serde_json::from_slice(&output.stdout)?)
}
