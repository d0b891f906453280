//! A loaded graph, and what it is given to run.

use std::time::Duration;

use super::device_input::DeviceInput;
use super::options::RunOptions;
use crate::cells::Cells;
use crate::error::BackendError;
use crate::image::Pixels;
use crate::plan::Plan;

/// A graph ready to run, from pixels to the cells of its heads.
pub trait Program: Send + Sync {
    /// For each job, the cells that score above the threshold, in any order.
    fn run(&self, jobs: &[Job<'_>], options: RunOptions<'_>) -> Result<Vec<Cells>, BackendError>;

    /// Runs the jobs with one stage at a time, and tells what each stage took.
    fn profile(
        &self,
        jobs: &[Job<'_>],
        options: RunOptions<'_>,
    ) -> Result<Vec<Stage>, BackendError>;

    /// The program's further ways to take images, if its device has a memory of its own.
    fn device_input(&self) -> Option<&dyn DeviceInput> {
        None
    }
}

/// An image, and the levels at which it is searched.
#[derive(Clone, Copy, Debug)]
pub struct Job<'a> {
    /// The image before upsampling.
    pub pixels: Pixels<'a>,
    /// The plan made for the size of `pixels` and the layout of the graph's input.
    pub plan: &'a Plan,
}

/// The time that one part of a run took.
#[derive(Clone, Debug)]
pub struct Stage {
    /// The part's name, such as `pyramid` or `layer 2`.
    pub name: String,
    /// The time for all the jobs together.
    pub time: Duration,
}
