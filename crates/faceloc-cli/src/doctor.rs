//! `faceloc doctor`: the library's report, as text or JSON.

use anyhow::Result;
use faceloc::internal::doctor::{CardReport, Finding, ModelReport, Report, examine};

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

/// The line of a finding, and a second one if it has a fix.
fn finding(label: &str, finding: &Finding) -> String {
    let verdict = if finding.ok { "" } else { "no: " };
    let first_line = line(label, &format!("{verdict}{}", finding.detail));
    match &finding.fix {
        Some(fix) => format!("{first_line}\n{}", line("", &format!("fix: {fix}"))),
        None => first_line,
    }
}

/// What a card is, and how each of its tiers fared.
fn card_lines(card: &CardReport) -> Vec<String> {
    let mut label = card.device.clone();
    if card.gpu != card.device {
        label = format!("{label}, {}", card.gpu);
    }
    let mut lines = vec![line(&label, &format!("{}, {}", card.name, card.summary))];
    for tier in &card.tiers {
        let label = format!("  {} {}", tier.kernels, tier.precision);
        lines.push(finding(&label, &tier.verdict));
    }
    lines.extend(card.auto.iter().map(|auto| finding("  auto", auto)));
    lines
}

/// Where a model runs, then for each card the tiers that passed, each that failed, and why `auto`
/// does not take the card.
fn model_lines(model: &ModelReport) -> Vec<String> {
    let mut lines = vec![finding(&format!("  {}", model.name), &model.verdict)];
    for card in &model.cards {
        let label = format!("    {}", card.device);
        let passed = card.tiers.iter().filter(|tier| tier.verdict.ok);
        let mut names: Vec<&str> = passed.map(|tier| &*tier.kernels).collect();
        names.dedup();
        if !names.is_empty() {
            lines.push(line(&label, &format!("passed on {}", names.join(", "))));
        }
        for tier in card.tiers.iter().filter(|tier| !tier.verdict.ok) {
            lines.push(finding(&format!("{label} {}", tier.kernels), &tier.verdict));
        }
        let unused = card.auto.iter().filter(|auto| !auto.ok);
        lines.extend(unused.map(|auto| finding(&format!("{label} auto"), auto)));
    }
    lines
}

fn text(report: &Report) -> String {
    let mut lines = vec![line("faceloc", report.version)];
    for (label, found) in &report.runtimes.lines {
        lines.push(finding(label, found));
    }
    lines.extend(report.cards.iter().flat_map(card_lines));
    lines.push(finding("Weights", &report.weights));
    lines.push(finding("auto picks", &report.auto.verdict));
    lines.push(line("Installed models", &report.models.len().to_string()));
    lines.extend(report.models.iter().flat_map(model_lines));
    lines.join("\n")
}
