//! `faceloc doctor`: the library's report, as text or JSON.

use anyhow::Result;
use faceloc::runtime::doctor::{DriverReport, Finding, Report, examine};

use crate::Outcome;
use crate::args::DoctorArgs;
use crate::terminal::{self, printable};

pub fn run(args: &DoctorArgs) -> Result<Outcome> {
    // Each problem has its place in the report, so none is logged as well.
    log::set_max_level(log::LevelFilter::Error);
    let report = examine(&args.model.settings());
    terminal::print(&if args.json { terminal::json(&report)? } else { text(&report) })?;
    Ok(Outcome::Fine)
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
