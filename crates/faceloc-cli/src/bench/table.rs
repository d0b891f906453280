//! The benchmark's report as text.

use super::Report;
use super::measure::Measured;
use crate::terminal::printable;

/// A number with about three digits that matter.
fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().position(|&least| value >= least).unwrap_or(3);
    format!("{value:.decimals$}")
}

fn label(backend: &Measured) -> String {
    format!("{} {} {}", backend.device, backend.kernels, backend.precision)
}

/// Rows of cells, each column as wide as its widest.
fn columns(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = rows.into_iter().collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let line = |row: &Vec<String>| {
        row.iter().enumerate().map(|(column, cell)| format!("  {cell:0$}", width(column))).collect::<String>()
    };
    rows.iter().map(|row| line(row).trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

fn cells(header: &str) -> Vec<String> {
    header.split('|').map(Into::into).collect()
}

pub fn table(Report { version, threads, backends }: &Report) -> String {
    let mut parts =
        vec![format!("faceloc {version}, {threads} threads: pixels in memory to boxes, upsample 0, medians")];
    for (index, first) in backends[0].sizes.iter().enumerate() {
        let rows = backends.iter().map(|backend| {
            let size = &backend.sizes[index];
            let batches: Vec<String> = size
                .batches
                .iter()
                .map(|batch| format!("{} ({})", figure(batch.images_per_second), batch.images))
                .collect();
            vec![
                label(backend),
                figure(size.latency_ms),
                format!("{}x", figure(first.latency_ms / size.latency_ms)),
                size.peak_memory_mb.map_or("-".into(), figure),
                format!("{} {}", size.boxes.len(), if size.boxes_agree == Some(true) { "agree" } else { "differ" }),
                batches.join(", "),
            ]
        });
        let header = cells("backend|one image, ms|speed|peak MB|boxes|images a second (batch)");
        parts.push(format!("{}x{}\n{}", first.width, first.height, columns(std::iter::once(header).chain(rows))));
    }

    let middle = (backends[0].sizes.len() - 1) / 2;
    let stages = backends.iter().map(|backend| {
        let stages: Vec<String> =
            backend.sizes[middle].stages.iter().map(|stage| format!("{} {}", stage.name, figure(stage.ms))).collect();
        vec![label(backend), stages.join(", ")]
    });
    let size = &backends[0].sizes[middle];
    parts.push(format!("Stages at {}x{}, ms for each image\n{}", size.width, size.height, columns(stages)));

    let rest = backends.iter().map(|backend| {
        let mixed = format!("{} ({})", figure(backend.mixed.megapixels_per_second), backend.mixed.images);
        vec![label(backend), figure(backend.context_ms), figure(backend.cold_start_ms), mixed, printable(&backend.name)]
    });
    let header =
        cells("backend|CUDA context, ms|then to first result, ms|mixed sizes, megapixels a second (batch)|device");
    parts.push(format!("Start, and a batch of mixed sizes\n{}", columns(std::iter::once(header).chain(rest))));
    parts.join("\n\n")
}
