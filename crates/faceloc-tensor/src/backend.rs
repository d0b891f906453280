//! The one call that a backend answers.

use std::time::Duration;

use crate::{Pixels, Plan};

/// An image, and where its pyramid lies on the canvas.
#[derive(Clone, Copy, Debug)]
pub struct Job<'a> {
    /// The image before upsampling.
    pub pixels: Pixels<'a>,
    /// The plan made for the size of `pixels`.
    pub plan: &'a Plan,
}

/// A cell of the score map that is above the threshold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Candidate {
    /// Column in the score map.
    pub x: u32,
    /// Row in the score map.
    pub y: u32,
    /// Output channel of the last layer.
    pub channel: u32,
    /// The network's output.
    pub score: f32,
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
        Self { reason: reason.into(), fix: None, out_of_memory: false }
    }

    /// Adds what the user can do.
    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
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

/// Runs one network: upsampling, pyramid, convolutions and the search for candidates.
pub trait Backend: Send + Sync {
    /// For each job, the cells that score above `threshold`, in any order.
    fn run(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Vec<Candidate>>, BackendError>;

    /// Runs the jobs with one stage at a time, and tells what each stage took.
    fn profile(&self, jobs: &[Job<'_>], threshold: f32) -> Result<Vec<Stage>, BackendError>;
}
