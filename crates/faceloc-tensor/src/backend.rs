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

/// Why a backend gave no result, in words for the user.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BackendError {
    /// These images did not fit; others may.
    #[error("{0}")]
    OutOfMemory(String),
    /// The backend cannot be trusted with any more work.
    #[error("{0}")]
    Failed(String),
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
