//! `faceloc bench` times every backend that runs on this machine, and then every installed model.
//!
//! Each backend is timed in a worker process, so that the time to start and the peak of memory are
//! that backend's alone.

mod measure;
mod models;
mod report;
mod table;
mod timer;

use std::ffi::OsString;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use faceloc::Backend;
use faceloc::internal::doctor;
use measure::Measured;
use report::Report;

use crate::args::{BenchArgs, ModelArgs};
use crate::{Outcome, terminal};

/// How long the backends aim to take in all, unless `--seconds` is given.
const TOTAL_SECONDS: f64 = 18.0;

/// About how long a worker takes before it begins to measure.
const SECONDS_TO_START: f64 = 1.0;

/// A worker gets at least this long, however many backends there are.
const LEAST_WORKER_SECONDS: f64 = 0.5;

/// The largest value that `--seconds` takes.
const MOST_SECONDS: f64 = 600.0;

/// `this` is the program and the first arguments that start the command again in another process.
pub fn run(args: &BenchArgs, this: &[OsString]) -> Result<Outcome> {
    if let Some(seconds) = args.seconds {
        ensure!(
            (0.0..=MOST_SECONDS).contains(&seconds),
            "--seconds has to be from 0 to {MOST_SECONDS}"
        );
    }
    if args.worker {
        let measured = measure::measure(args)?;
        terminal::print(&terminal::json(&measured)?)?;
        return Ok(Outcome::Fine);
    }
    // A photo that cannot be read would fail in every worker, so report it once, here.
    measure::photo(args)?;

    let settings = args.engine.settings();
    let candidates = doctor::usable_backends(&settings)?;
    let mut backends = measure_each(args, this, &candidates);
    compare_boxes(&mut backends)?;
    let report = Report {
        version: env!("CARGO_PKG_VERSION"),
        threads: settings.threads(),
        no_gpu: why_no_gpu(&backends, &settings),
        backends,
        models: models::measure_models(args)?,
    };
    let text = if args.json {
        terminal::json(&report)?
    } else {
        table::render(&report)
    };
    terminal::print(&text)?;

    if report.backends.len() < candidates.len() {
        return Ok(Outcome::SomeFailed);
    }
    Ok(Outcome::Fine)
}

/// Times one backend after another. A backend that fails is left out with a warning.
fn measure_each(args: &BenchArgs, this: &[OsString], backends: &[Backend]) -> Vec<Measured> {
    let share = TOTAL_SECONDS / backends.len() as f64;
    let budget = (share - SECONDS_TO_START).max(LEAST_WORKER_SECONDS);
    let mut results = Vec::new();
    for backend in backends {
        log::info!(
            "timing {} in {} on {}",
            backend.kernels,
            backend.precision,
            backend.device
        );
        match run_worker(this, &worker_arguments(args, backend, budget)) {
            Ok(measured) => results.push(measured),
            Err(error) => log::warn!("{} is left out: {error}", backend.kernels),
        }
    }
    results
}

/// Notes for each backend whether it finds the same boxes as the first.
fn compare_boxes(backends: &mut [Measured]) -> Result<()> {
    let reference = backends
        .first()
        .context("no such backend runs here; `faceloc doctor` tells why")?
        .clone();
    for backend in backends {
        backend.compare_with(&reference);
    }
    Ok(())
}

fn why_no_gpu(backends: &[Measured], settings: &faceloc::Settings) -> Option<String> {
    if backends.iter().any(|backend| backend.device != "cpu") {
        return None;
    }
    Some(doctor::why_no_gpu(settings).unwrap_or("the flags leave it out, or it has failed".into()))
}

/// The arguments of a worker, which has `budget` seconds in all unless `--seconds` is given.
fn worker_arguments(args: &BenchArgs, backend: &Backend, budget: f64) -> Vec<OsString> {
    let sizes: Vec<String> = args
        .sizes
        .iter()
        .map(|(width, height)| format!("{width}x{height}"))
        .collect();
    let duration = match args.seconds {
        Some(seconds) => format!("--seconds={seconds}"),
        None => format!("--within={budget}"),
    };
    let mut arguments: Vec<OsString> = vec![
        "bench".into(),
        "--worker".into(),
        "--quiet".into(),
        format!("--device={}", backend.device).into(),
        format!("--kernels={}", backend.kernels).into(),
        format!("--precision={}", backend.precision).into(),
        format!("--cpus={}", args.engine.cpus).into(),
        duration.into(),
        format!("--sizes={}", sizes.join(",")).into(),
    ];
    if let Some(megabytes) = args.engine.gpu_memory {
        arguments.push(format!("--gpu-memory={megabytes}").into());
    }
    let ModelArgs { model, weights, .. } = &args.engine.model;
    if let Some((width, height)) = args.engine.model.det_size {
        arguments.push(format!("--det-size={width}x{height}").into());
    }
    if let Some(model) = model {
        arguments.push(format!("--model={model}").into());
    }
    if let Some(weights) = weights {
        let mut flag = OsString::from("--weights=");
        flag.push(weights);
        arguments.push(flag);
    }
    arguments.push("--".into());
    if let Some(image) = &args.image {
        arguments.push(image.into());
    }
    arguments
}

fn run_worker(this: &[OsString], arguments: &[OsString]) -> Result<Measured> {
    let output = Command::new(&this[0])
        .args(&this[1..])
        .args(arguments)
        .stdin(Stdio::null())
        .output()?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        bail!("{}", message.trim().trim_start_matches("faceloc: error: "));
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}
