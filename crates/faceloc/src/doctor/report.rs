//! The doctor's report, as `faceloc doctor --json` prints it.

use faceloc_tensor::{Diagnosis, Finding};
use serde::Serialize;

/// What this machine can run.
#[derive(Serialize)]
pub struct Report {
    /// faceloc's own version.
    pub version: &'static str,
    /// What the runtimes say of the processor, the drivers and the libraries.
    #[serde(flatten)]
    pub runtimes: Diagnosis,
    /// Each GPU, with all its tiers.
    pub cards: Vec<CardReport>,
    /// Whether the weights that the settings name are there, and load.
    pub weights: Finding,
    /// What `--device auto` picks.
    pub auto: AutoReport,
    /// Each published model that is on this machine.
    pub models: Vec<ModelReport>,
}

/// A GPU.
#[derive(Serialize)]
pub struct CardReport {
    /// What `--device` calls it.
    pub device: String,
    /// Its name among the GPUs of all makers, which `--device` takes too.
    pub gpu: String,
    /// Whether `--device auto` takes it, or why not. This is left out if nothing runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto: Option<Finding>,
    /// The product's name.
    pub name: String,
    /// What else its runtime knows of it, for people.
    #[serde(skip)]
    pub summary: String,
    /// The same facts, for programs.
    #[serde(flatten)]
    pub facts: serde_json::Map<String, serde_json::Value>,
    /// How each of its tiers fared.
    pub tiers: Vec<TierReport>,
}

/// A set of kernels on a GPU.
#[derive(Serialize)]
pub struct TierReport {
    /// What `--kernels` calls it.
    pub kernels: String,
    /// The precision that it runs in.
    pub precision: String,
    /// Whether it passed its self-test, or why it did not.
    #[serde(flatten)]
    pub verdict: Finding,
}

/// The backend that is chosen by default. Its three names are `None` if nothing runs.
#[derive(Serialize)]
pub struct AutoReport {
    /// What `--device` calls it.
    pub device: Option<String>,
    /// What `--kernels` calls it.
    pub kernels: Option<String>,
    /// The precision that it runs in.
    pub precision: Option<String>,
    /// The same in words, or why nothing runs.
    #[serde(flatten)]
    pub verdict: Finding,
}

/// A published set of weights.
#[derive(Serialize)]
pub struct ModelReport {
    /// The name of the set.
    pub name: &'static str,
    /// Where it runs, or why it does not.
    #[serde(flatten)]
    pub verdict: Finding,
    /// Each GPU, with only the tiers that apply to this model.
    pub cards: Vec<CardReport>,
}
