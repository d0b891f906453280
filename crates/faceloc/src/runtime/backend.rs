//! The public description of what runs.

use std::fmt;

use faceloc_cpu::Isa;
use faceloc_tensor::BackendError;

use super::list::{Device, Kernels};
use crate::names::Precision;

/// What a [`Detector`](crate::Detector) runs on, and why it does not run on something faster.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Backend {
    /// The device in use, which is never [`Device::Auto`].
    pub device: Device,
    /// The card's name, or `CPU`.
    pub device_name: String,
    /// The kernels in use.
    pub kernels: Kernels,
    /// The precision in use, which is never [`Precision::Auto`].
    pub precision: Precision,
    /// What was passed over or has failed, in order.
    pub skipped: Vec<Skipped>,
}

impl Backend {
    pub(super) fn cpu(isa: Isa) -> Self {
        Self {
            device: Device::Cpu,
            device_name: "CPU".into(),
            kernels: isa.name().parse().unwrap_or(Kernels::Portable),
            precision: Precision::F32,
            skipped: Vec::new(),
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            device,
            device_name,
            kernels,
            precision,
            ..
        } = self;
        if *device == Device::Cpu {
            return write!(f, "the CPU ({kernels}, {precision})");
        }
        write!(f, "{device_name} ({device}, {kernels}, {precision})")
    }
}

/// A faster backend that is not in use.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Skipped {
    /// The name of a runtime, or of a device followed by that of its kernels.
    pub what: String,
    /// Why it is not in use.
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
