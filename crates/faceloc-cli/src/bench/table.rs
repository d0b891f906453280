//! The benchmark's report as text: the verdict first, and then one number in each cell. `--json` has the rest.

use std::iter::once;

use super::Report;
use super::measure::{AtSize, Measured};
use crate::terminal::printable;

/// A number with about three digits that matter.
fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0]
        .iter()
        .position(|&least| value >= least)
        .unwrap_or(3);
    format!("{value:.decimals$}")
}

fn label(backend: &Measured) -> String {
    format!(
        "{} {} {}",
        backend.device, backend.kernels, backend.precision
    )
}

fn dimensions(size: &AtSize) -> String {
    format!("{}x{}", size.width, size.height)
}

/// The size that the verdict is for.
fn typical(backend: &Measured) -> &AtSize {
    &backend.sizes[(backend.sizes.len() - 1) / 2]
}

fn best_rate(size: &AtSize) -> f64 {
    size.batches
        .iter()
        .map(|batch| batch.images_per_second)
        .fold(0.0, f64::max)
}

/// `None` where there was no time for a batch.
fn batch_rate(report: &Report, size: &AtSize) -> Option<f64> {
    let is_a_batch = report.threads == 1 || size.batches.iter().any(|batch| batch.images > 1);
    is_a_batch.then(|| best_rate(size))
}

/// A title with its headers, and then each row's name with its cells, which are set to the right.
fn block(
    title: &str,
    headers: Vec<String>,
    rows: impl Iterator<Item = (String, Vec<String>)>,
) -> String {
    let rows = once((title.to_owned(), headers))
        .chain(rows.map(|(name, cells)| (format!("  {name}"), cells)));
    let line = |(name, cells): (String, Vec<String>)| {
        cells.iter().fold(format!("{name:32}"), |line, cell| {
            format!("{line} {cell:>11}")
        })
    };
    rows.map(line).collect::<Vec<_>>().join("\n")
}

fn by_size(title: &str, backends: &[&Measured], cell: impl Fn(&AtSize) -> String) -> String {
    let rows = backends
        .iter()
        .map(|backend| (label(backend), backend.sizes.iter().map(&cell).collect()));
    block(
        title,
        backends[0].sizes.iter().map(dimensions).collect(),
        rows,
    )
}

fn verdict(report: &Report, fastest_first: &[&Measured]) -> String {
    let fastest = fastest_first[0];
    let size = typical(fastest_first[0]);
    let in_a_batch =
        batch_rate(report, size).map(|rate| format!(" and {} a second in a batch", figure(rate)));
    let one_image = format!(
        "{} ms for one {} image",
        figure(size.latency_ms),
        dimensions(size)
    );
    let mut lines = vec![
        format!(
            "faceloc {} with {} threads, from pixels in memory to boxes",
            report.version, report.threads
        ),
        format!(
            "Fastest: {}, with {one_image}{}",
            label(fastest),
            in_a_batch.unwrap_or_default()
        ),
    ];
    if let Some(reason) = &report.no_gpu {
        lines.push(format!(
            "No GPU was timed: {}. `faceloc doctor` tells more.",
            printable(reason)
        ));
    }
    let best_on = |is_cpu: bool| {
        fastest_first
            .iter()
            .find(|backend| (backend.device == "cpu") == is_cpu)
    };
    if let Some((cpu, gpu)) = best_on(true).zip(best_on(false)) {
        let (when, times) =
            match batch_rate(report, typical(gpu)).zip(batch_rate(report, typical(cpu))) {
                Some((on_gpu, on_cpu)) => ("In a batch", on_gpu / on_cpu),
                None => (
                    "For one image",
                    typical(cpu).latency_ms / typical(gpu).latency_ms,
                ),
            };
        lines.push(format!(
            "{when}, the {} is {} times as fast as the CPU.",
            printable(&gpu.name),
            figure(times)
        ));
    }
    lines.join("\n")
}

fn other_figures(backends: &[&Measured]) -> String {
    let row = |backend: &&Measured| {
        let size = typical(backend);
        let agrees = backend
            .sizes
            .iter()
            .all(|size| size.boxes_agree == Some(true));
        let boxes: usize = backend.sizes.iter().map(|size| size.boxes.len()).sum();
        let cells = vec![
            figure(backend.context_ms + backend.cold_start_ms),
            size.peak_memory_mb.map_or("-".into(), figure),
            format!("{boxes} {}", if agrees { "agree" } else { "differ" }),
        ];
        (label(backend), cells)
    };
    block(
        "Start, memory and results",
        ["start, ms", "peak MB", "boxes"].map(Into::into).into(),
        backends.iter().map(row),
    )
}

fn stages(fastest: &Measured) -> Option<String> {
    let size = typical(fastest);
    let rows = size
        .stages
        .iter()
        .map(|stage| (stage.name.clone(), vec![figure(stage.ms)]));
    (!size.stages.is_empty())
        .then(|| block("Stages of the fastest, ms", vec![dimensions(size)], rows))
}

pub fn table(report: &Report) -> String {
    let mut backends: Vec<&Measured> = report.backends.iter().collect();
    backends.sort_by(|a, b| best_rate(typical(b)).total_cmp(&best_rate(typical(a))));
    let batch = |size: &AtSize| batch_rate(report, size).map_or("-".into(), figure);
    let parts = [
        verdict(report, &backends),
        by_size("Milliseconds for one image", &backends, |size| {
            figure(size.latency_ms)
        }),
        by_size("Images a second in a batch", &backends, batch),
        other_figures(&backends),
    ];
    parts
        .into_iter()
        .chain(stages(backends[0]))
        .collect::<Vec<_>>()
        .join("\n\n")
}
