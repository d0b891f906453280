//! `faceloc bench`: every backend that this machine runs, each in a process of its own, so that its start and its
//! memory are its own too.

mod measure;
mod table;
mod timer;

use std::ffi::OsString;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use faceloc::Backend;
use faceloc::internal::doctor;
use measure::Measured;

use crate::args::{BenchArgs, ModelArgs};
use crate::{Outcome, terminal};

/// What a run aims for, unless it is told how long to measure, and what each backend's process takes beside its share.
const SECONDS: f64 = 18.0;
const SECONDS_TO_START: f64 = 1.0;

#[derive(serde::Serialize)]
struct Report {
    version: &'static str,
    threads: usize,
    /// Why no GPU was timed, if none was.
    no_gpu: Option<String>,
    /// The first is what the boxes of all are compared with.
    backends: Vec<Measured>,
}

pub fn run(args: &BenchArgs, this: &[OsString]) -> Result<Outcome> {
    ensure!(
        (0.0..=600.0).contains(&args.seconds.unwrap_or(0.0)),
        "--seconds has to be from 0 to 600"
    );
    if args.worker {
        terminal::print(&terminal::json(&measure::measure(args)?)?)?;
        return Ok(Outcome::Fine);
    }
    // What would fail for every backend fails here, once.
    measure::photo(args)?;
    let settings = args.engine.settings();
    let candidates = doctor::usable_backends(&settings)?;
    let mut backends = Vec::new();
    let share = (SECONDS / candidates.len() as f64 - SECONDS_TO_START).max(0.5);
    for backend @ Backend {
        device,
        kernels,
        precision,
        ..
    } in &candidates
    {
        log::info!("timing {kernels} in {precision} on {device}");
        match in_worker(args, this, backend, share) {
            Ok(measured) => backends.push(measured),
            Err(error) => log::warn!("{kernels} is left out: {error}"),
        }
    }
    let outcome = if backends.len() == candidates.len() {
        Outcome::Fine
    } else {
        Outcome::SomeFailed
    };
    let reference = backends
        .first()
        .context("no such backend runs here; `faceloc doctor` tells why")?
        .clone();
    for backend in &mut backends {
        backend.compare_with(&reference);
    }
    let report = Report {
        version: env!("CARGO_PKG_VERSION"),
        threads: settings.threads(),
        no_gpu: why_no_gpu(&backends),
        backends,
    };
    terminal::print(&if args.json {
        terminal::json(&report)?
    } else {
        table::table(&report)
    })?;
    Ok(outcome)
}

fn why_no_gpu(backends: &[Measured]) -> Option<String> {
    let has_none = backends.iter().all(|backend| backend.device == "cpu");
    has_none
        .then(|| doctor::why_no_gpu().unwrap_or("the flags leave it out, or it has failed".into()))
}

/// `share` is the seconds that it has, unless the flags say how long to measure.
fn in_worker(
    args: &BenchArgs,
    this: &[OsString],
    backend: &Backend,
    share: f64,
) -> Result<Measured> {
    let Backend {
        device,
        kernels,
        precision,
        ..
    } = backend;
    let sizes: Vec<String> = args
        .sizes
        .iter()
        .map(|(width, height)| format!("{width}x{height}"))
        .collect();
    let ModelArgs { model, weights } = &args.engine.model;
    let weights = weights.as_ref().map(|weights| {
        ["--weights=".as_ref(), weights.as_os_str()]
            .into_iter()
            .collect::<OsString>()
    });
    let output = Command::new(&this[0])
        .args(&this[1..])
        .args(["bench", "--worker", "--quiet"])
        .args([
            format!("--device={device}"),
            format!("--kernels={kernels}"),
            format!("--precision={precision}"),
        ])
        .args([
            format!("--cpus={}", args.engine.cpus),
            args.seconds.map_or(format!("--within={share}"), |seconds| {
                format!("--seconds={seconds}")
            }),
            format!("--sizes={}", sizes.join(",")),
        ])
        .args(
            args.engine
                .gpu_memory
                .map(|megabytes| format!("--gpu-memory={megabytes}")),
        )
        .args(model.map(|model| format!("--model={model}")))
        .args(weights)
        .arg("--")
        .args(&args.image)
        .stdin(Stdio::null())
        .output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
            .trim()
            .trim_start_matches("faceloc: error: ")
    );
    Ok(serde_json::from_slice(&output.stdout)?)
}
