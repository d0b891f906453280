//! What a backend offers: a device that loads graphs, and a loaded graph that runs jobs.

use std::time::Duration;

use crate::{Cells, Graph, Pixels, Plan};

/// An image, and the levels at which it is searched.
#[derive(Clone, Copy, Debug)]
pub struct Job<'a> {
    /// The image before upsampling.
    pub pixels: Pixels<'a>,
    /// The plan made for the size of `pixels` and the layout of the graph's input.
    pub plan: &'a Plan,
}

/// Why a backend cannot start or gave no result, in words for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct BackendError {
    /// What happened.
    pub reason: String,
    /// What the user can do, if anything.
    pub fix: Option<String>,
    /// These images did not fit, and others may. After any other error the backend is not to be trusted.
    pub out_of_memory: bool,
}

impl BackendError {
    /// An error with no known fix.
    pub fn new(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            fix: None,
            out_of_memory: false,
        }
    }

    /// These images did not fit.
    pub fn out_of_memory(reason: impl Into<String>) -> Self {
        Self {
            out_of_memory: true,
            ..Self::new(reason)
        }
    }

    /// Adds what the user can do.
    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self {
            fix: Some(fix.into()),
            ..self
        }
    }
}

/// The time that one part of a run took.
#[derive(Clone, Debug)]
pub struct Stage {
    /// Such as `pyramid` or `layer 2`.
    pub name: String,
    /// The time for all the jobs together.
    pub time: Duration,
}

/// A device: its threads or its context, and its memory. All the graphs that it loads share those.
pub trait Runtime {
    /// A graph on this kind of device.
    type Program: Program;

    /// Packs the weights, and chooses the kernels. The error names what the device cannot run.
    fn load(&self, graph: &Graph) -> Result<Self::Program, BackendError>;
}

/// A graph ready to run, from pixels to the cells of its heads.
pub trait Program: Send + Sync {
    /// For each job, the cells that score above `threshold`, in any order.
    fn run(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Cells>, BackendError>;

    /// Runs the jobs with one stage at a time, and tells what each stage took.
    fn profile(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Stage>, BackendError>;
}
