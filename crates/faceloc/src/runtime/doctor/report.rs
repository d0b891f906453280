//! The doctor's report, as `faceloc doctor --json` prints it.

use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    pub version: &'static str,
    pub cpu: Cpu,
    /// `None` without a driver.
    pub driver: Option<DriverReport>,
    pub cuda_visible_devices: Option<String>,
    pub cards: Vec<CardReport>,
    pub cudnn: Finding,
    pub weights: Finding,
    pub auto: Auto,
    /// Each published model that is on this machine.
    pub models: Vec<ModelReport>,
}

#[derive(Serialize)]
pub struct Cpu {
    pub architecture: &'static str,
    pub cores: usize,
    pub features: Vec<&'static str>,
    pub kernels: Vec<&'static str>,
}

#[derive(Serialize)]
pub struct DriverReport {
    pub library: Option<String>,
    pub cuda_version: Option<String>,
    pub status: Finding,
}

#[derive(Serialize)]
pub struct CardReport {
    pub device: String,
    pub name: String,
    pub compute_capability: String,
    pub memory_mb: usize,
    pub tiers: Vec<Tier>,
}

#[derive(Serialize)]
pub struct Tier {
    pub kernels: String,
    pub precision: String,
    #[serde(flatten)]
    pub verdict: Finding,
}

#[derive(Serialize)]
pub struct Auto {
    pub device: Option<String>,
    pub kernels: Option<String>,
    pub precision: Option<String>,
    #[serde(flatten)]
    pub verdict: Finding,
}

#[derive(Serialize)]
pub struct ModelReport {
    pub name: &'static str,
    /// Where it runs, or why it does not.
    #[serde(flatten)]
    pub verdict: Finding,
    /// With only the tiers that apply to it.
    pub cards: Vec<CardReport>,
}

#[derive(Serialize)]
pub struct Finding {
    pub ok: bool,
    pub detail: String,
    pub fix: Option<String>,
}

impl Finding {
    pub(super) fn good(detail: impl ToString) -> Self {
        Self {
            ok: true,
            detail: detail.to_string(),
            fix: None,
        }
    }

    pub(super) fn bad(detail: impl ToString, fix: Option<String>) -> Self {
        Self {
            ok: false,
            detail: detail.to_string(),
            fix,
        }
    }
}
