//! The description of what runs.

use std::fmt;

use faceloc_cpu::Isa;
use faceloc_tensor::BackendError;

use crate::{Device, Kernels, Precision};

/// What a [`Detector`](crate::Detector) runs on, and why it does not run on something faster.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Backend {
    /// [`Device::Cpu`] or [`Device::Cuda`].
    pub device: Device,
    /// The card's name, or `CPU`.
    pub device_name: String,
    /// The kernels in use.
    pub kernels: Kernels,
    /// [`Precision::F32`] or [`Precision::F16`].
    pub precision: Precision,
    /// What was passed over or has failed, in order.
    pub skipped: Vec<Skipped>,
}

impl Backend {
    pub(super) fn cpu(isa: Isa) -> Self {
        let device = Device::Cpu;
        let precision = Precision::F32;
        Self {
            device,
            device_name: "CPU".into(),
            kernels: kernels(isa.name()),
            precision,
            skipped: Vec::new(),
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.device {
            Device::Cpu => write!(f, "the CPU ({}, {})", self.kernels, self.precision),
            device => write!(
                f,
                "{} ({device}, {}, {})",
                self.device_name, self.kernels, self.precision
            ),
        }
    }
}

/// A faster backend that is not in use.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Skipped {
    /// Such as `cuda`, or `cuda:0 sm90`.
    pub what: String,
    /// Why not.
    pub reason: String,
    /// What would change that, if anything would.
    pub fix: Option<String>,
}

impl Skipped {
    pub(super) fn new(what: impl Into<String>, error: &BackendError) -> Self {
        Self {
            what: what.into(),
            reason: error.reason.clone(),
            fix: error.fix.clone(),
        }
    }
}

/// The kernels that a backend calls by this name.
pub(super) fn kernels(name: &str) -> Kernels {
    name.parse()
        .expect("every backend's name is one of the kernels")
}
