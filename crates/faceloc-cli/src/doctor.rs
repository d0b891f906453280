//! `faceloc doctor`: the library's report, as text or JSON.

use anyhow::Result;
use faceloc::internal::runtime::doctor::{DriverReport, Finding, ModelReport, Report, examine};

use crate::Outcome;
use crate::args::DoctorArgs;
use crate::terminal::{self, printable};

pub fn run(args: &DoctorArgs) -> Result<Outcome> {
    // Each problem has its place in the report, so none is logged as well.
    log::set_max_level(log::LevelFilter::Error);
    let report = examine(&args.model.settings());
    terminal::print(&if args.json {
        terminal::json(&report)?
    } else {
        text(&report)
    })?;
    Ok(Outcome::Fine)
}

fn line(label: &str, text: &str) -> String {
    format!("{label:21} {}", printable(text))
}

fn finding(label: &str, finding: &Finding) -> String {
    let verdict = line(
        label,
        &format!("{}{}", if finding.ok { "" } else { "no: " }, finding.detail),
    );
    finding.fix.iter().fold(verdict, |verdict, fix| {
        format!("{verdict}\n{}", line("", &format!("fix: {fix}")))
    })
}

/// Where a model runs, then for each card the tiers that passed, and each that failed.
fn model_lines(model: &ModelReport) -> Vec<String> {
    let mut lines = vec![finding(&format!("  {}", model.name), &model.verdict)];
    for card in &model.cards {
        let (passed, failed): (Vec<_>, Vec<_>) =
            card.tiers.iter().partition(|tier| tier.verdict.ok);
        let passed: Vec<&str> = passed.iter().map(|tier| &*tier.kernels).collect();
        if !passed.is_empty() {
            lines.push(line(
                &format!("    {}", card.device),
                &format!("passed on {}", passed.join(", ")),
            ));
        }
        lines.extend(failed.iter().map(|tier| {
            finding(
                &format!("    {} {}", card.device, tier.kernels),
                &tier.verdict,
            )
        }));
    }
    lines
}

fn text(report: &Report) -> String {
    let cpu = &report.cpu;
    let mut lines = vec![
        line("faceloc", report.version),
        line(
            "CPU",
            &format!(
                "{}, {} cores: {}",
                cpu.architecture,
                cpu.cores,
                cpu.features.join(" ")
            ),
        ),
        line("CPU kernels", &cpu.kernels.join(", ")),
    ];
    match &report.driver {
        None => lines.push(line(
            "NVIDIA driver",
            "not installed. It is all that an NVIDIA card needs: no CUDA toolkit, no cuDNN",
        )),
        Some(DriverReport {
            library,
            cuda_version,
            status,
        }) => {
            let library = library.as_deref().unwrap_or("installed");
            let version = cuda_version.as_deref().unwrap_or("unknown");
            lines.extend([
                line(
                    "NVIDIA driver",
                    &format!("{library}, CUDA version {version}"),
                ),
                finding("", status),
            ]);
        }
    }
    lines.push(line(
        "CUDA_VISIBLE_DEVICES",
        &report
            .cuda_visible_devices
            .as_ref()
            .map_or("not set".into(), |value| format!("{value:?}")),
    ));
    for card in &report.cards {
        lines.push(line(
            &card.device,
            &format!(
                "{}, compute capability {}, {} MB",
                card.name, card.compute_capability, card.memory_mb
            ),
        ));
        lines.extend(card.tiers.iter().map(|tier| {
            finding(
                &format!("  {} {}", tier.kernels, tier.precision),
                &tier.verdict,
            )
        }));
    }
    lines.extend([
        finding("cuDNN (optional)", &report.cudnn),
        finding("Weights", &report.weights),
        finding("auto picks", &report.auto.verdict),
    ]);
    lines.push(line("Installed models", &report.models.len().to_string()));
    lines.extend(report.models.iter().flat_map(model_lines));
    lines.join("\n")
}
