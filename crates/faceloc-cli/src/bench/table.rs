//! The benchmark's report as text: a verdict, and then tables with one number in each cell.
//!
//! The text shows only the main figures, and `--json` has the rest.

use super::measure::{AtSize, Measured};
use super::models::{IMAGE_SIZE, MeasuredModel};
use super::report::Report;
use crate::terminal::printable;

const NAME_WIDTH: usize = 32;
const CELL_WIDTH: usize = 11;

pub fn render(report: &Report) -> String {
    let mut backends: Vec<&Measured> = report.backends.iter().collect();
    let speed = |backend: &Measured| best_rate(typical_size(backend));
    backends.sort_by(|a, b| speed(b).total_cmp(&speed(a)));

    let latency = |size: &AtSize| figure(size.latency_ms);
    let rate = |size: &AtSize| figure_or_dash(batch_rate(report, size));
    let mut parts = vec![
        verdict(report, &backends),
        table_by_size("Milliseconds for one image", &backends, latency),
        table_by_size("Images a second in a batch", &backends, rate),
        overview_table(&backends),
    ];
    let fastest = typical_size(backends[0]);
    if !fastest.stages.is_empty() {
        parts.push(stages_table(fastest));
    }
    let (width, height) = IMAGE_SIZE;
    for (unit, title) in [
        ("image", format!("Detectors, at {width}x{height}")),
        ("face", "Landmarks and encoders".into()),
    ] {
        if report.models.iter().any(|model| model.unit == unit) {
            parts.push(models_table(&title, unit, &report.models));
        }
    }
    parts.join("\n\n")
}

fn verdict(report: &Report, fastest_first: &[&Measured]) -> String {
    let mut lines = vec![
        format!(
            "faceloc {} with {} threads, from pixels in memory to boxes",
            report.version, report.threads
        ),
        fastest_line(report, fastest_first[0]),
    ];
    if let Some(reason) = &report.no_gpu {
        lines.push(format!(
            "No GPU was timed: {}. `faceloc doctor` tells more.",
            printable(reason)
        ));
    }
    let best_cpu = fastest_first.iter().find(|each| each.device == "cpu");
    let best_gpu = fastest_first.iter().find(|each| each.device != "cpu");
    if let Some(cpu) = best_cpu
        && let Some(gpu) = best_gpu
    {
        lines.push(speedup_line(report, cpu, gpu));
    }
    lines.join("\n")
}

fn fastest_line(report: &Report, fastest: &Measured) -> String {
    let size = typical_size(fastest);
    let mut line = format!(
        "Fastest: {}, with {} ms for one {} image",
        label(fastest),
        figure(size.latency_ms),
        dimensions(size)
    );
    if let Some(rate) = batch_rate(report, size) {
        line += &format!(" and {} a second in a batch", figure(rate));
    }
    line
}

/// Compares the GPU with the CPU in a batch if both had time for one, and otherwise on one image.
fn speedup_line(report: &Report, cpu: &Measured, gpu: &Measured) -> String {
    let on_cpu = typical_size(cpu);
    let on_gpu = typical_size(gpu);
    let sentence = |opening: &str, speedup: f64| {
        format!(
            "{opening}, the {} is {} times as fast as the CPU.",
            printable(&gpu.name),
            figure(speedup)
        )
    };
    match (batch_rate(report, on_gpu), batch_rate(report, on_cpu)) {
        (Some(gpu_rate), Some(cpu_rate)) => sentence("In a batch", gpu_rate / cpu_rate),
        _ => sentence("For one image", on_cpu.latency_ms / on_gpu.latency_ms),
    }
}

/// A table with a row for each backend and a column for each size.
fn table_by_size(title: &str, backends: &[&Measured], cell: impl Fn(&AtSize) -> String) -> String {
    let headers: Vec<String> = backends[0].sizes.iter().map(dimensions).collect();
    let mut table = Table::new(title, &headers);
    for backend in backends {
        let cells: Vec<String> = backend.sizes.iter().map(&cell).collect();
        table.add_row(&label(backend), &cells);
    }
    table.text
}

fn overview_table(backends: &[&Measured]) -> String {
    let headers = ["start, ms", "peak MB", "boxes"].map(String::from);
    let mut table = Table::new("Start, memory and results", &headers);
    for backend in backends {
        let sizes = &backend.sizes;
        let boxes: usize = sizes.iter().map(|size| size.boxes.len()).sum();
        let all_agree = sizes.iter().all(|size| size.boxes_agree == Some(true));
        let agreement = if all_agree { "agree" } else { "differ" };
        let cells = [
            figure(backend.context_ms + backend.cold_start_ms),
            figure_or_dash(typical_size(backend).peak_memory_mb),
            format!("{boxes} {agreement}"),
        ];
        table.add_row(&label(backend), &cells);
    }
    table.text
}

fn stages_table(size: &AtSize) -> String {
    let mut table = Table::new("Stages of the fastest, ms", &[dimensions(size)]);
    for stage in &size.stages {
        table.add_row(&stage.name, &[figure(stage.ms)]);
    }
    table.text
}

/// A table of the models that work on one `unit`.
fn models_table(title: &str, unit: &str, models: &[MeasuredModel]) -> String {
    let headers = [
        format!("ms, 1 {unit}"),
        format!("{unit}s/s"),
        "kernels".into(),
    ];
    let mut table = Table::new(title, &headers);
    for model in models.iter().filter(|model| model.unit == unit) {
        let kernels = match &model.backend {
            Some(backend) => format!("{} {}", backend.kernels, backend.precision),
            None => "-".into(),
        };
        let cells = [figure(model.latency_ms), figure(model.per_second), kernels];
        table.add_row(&model.name, &cells);
    }
    table.text
}

/// A line with a title and the columns' headers, and below it indented rows.
struct Table {
    text: String,
}

impl Table {
    fn new(title: &str, headers: &[String]) -> Self {
        let text = Self::line(title, headers);
        Self { text }
    }

    fn add_row(&mut self, name: &str, cells: &[String]) {
        self.text.push('\n');
        self.text += &Self::line(&format!("  {name}"), cells);
    }

    fn line(name: &str, cells: &[String]) -> String {
        let mut line = format!("{name:NAME_WIDTH$}");
        for cell in cells {
            line += &format!(" {cell:>CELL_WIDTH$}");
        }
        line
    }
}

/// The middle one of the sizes that were timed. The verdict and the ranking are for this size.
fn typical_size(backend: &Measured) -> &AtSize {
    &backend.sizes[(backend.sizes.len() - 1) / 2]
}

/// The most images a second that were reached, in a batch or in single calls.
fn best_rate(size: &AtSize) -> f64 {
    size.batches
        .iter()
        .map(|batch| batch.images_per_second)
        .fold(0.0, f64::max)
}

/// The most images a second in a batch, or `None` if there was no time to run a batch.
fn batch_rate(report: &Report, size: &AtSize) -> Option<f64> {
    // With one thread, single calls count as a batch.
    let has_batch = report.threads == 1 || size.batches.iter().any(|batch| batch.images > 1);
    has_batch.then(|| best_rate(size))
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

/// Writes a number with about three significant digits.
fn figure(value: f64) -> String {
    let decimals = match value {
        100.0.. => 0,
        10.0.. => 1,
        1.0.. => 2,
        _ => 3,
    };
    format!("{value:.decimals$}")
}

fn figure_or_dash(value: Option<f64>) -> String {
    value.map_or("-".into(), figure)
}
