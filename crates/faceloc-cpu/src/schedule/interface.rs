//! What both schedules are given, and what they give back.

use std::collections::{BTreeMap, TryReserveError};
use std::ops::RangeInclusive;
use std::time::Duration;

use faceloc_tensor::{Cells, Guide, Job, RunOptions};

use super::store::Store;
use super::timing::{Clock, Phase};
use crate::memory::Shortage;
use crate::team::Staff;

/// A graph that is packed for one instruction set, and the order in which its kernels are called.
pub trait Schedule: Send + Sync {
    /// How many images should go through the layers together, if there are that many.
    fn together(&self) -> RangeInclusive<usize>;

    /// Runs from one image to the most of those. What has to be whole in memory goes into `store`.
    fn run(
        &self,
        jobs: &[Job<'_>],
        context: RunContext<'_>,
        store: &mut Store,
    ) -> Result<Vec<Outcome>, RunError>;
}

/// The caller's options for a run, and what the program has decided for it.
#[derive(Clone, Copy)]
pub struct RunContext<'a> {
    pub options: RunOptions<'a>,
    pub staff: Staff<'a>,
    pub clock: Clock,
    /// Leads the search of a single image.
    pub guide: Option<&'a dyn Guide>,
}

impl<'a> RunContext<'a> {
    /// A run that is neither timed nor guided.
    pub fn new(options: RunOptions<'a>, staff: Staff<'a>) -> Self {
        Self {
            options,
            staff,
            clock: Clock::Off,
            guide: None,
        }
    }

    pub fn check_cancelled(&self) -> Result<(), RunError> {
        if self.options.is_cancelled() {
            return Err(RunError::Cancelled);
        }
        Ok(())
    }
}

/// Why a run has not come to its end.
pub enum RunError {
    OutOfMemory,
    Cancelled,
}

impl From<Shortage> for RunError {
    fn from(_: Shortage) -> Self {
        Self::OutOfMemory
    }
}

impl From<TryReserveError> for RunError {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

/// What an image, or a part of one, gave.
#[derive(Default)]
pub struct Outcome {
    pub cells: Cells,
    /// The time of each phase. It is empty unless the run is timed.
    pub times: BTreeMap<Phase, Duration>,
}

impl Outcome {
    pub fn add_time(&mut self, phase: Phase, time: Duration) {
        if !time.is_zero() {
            *self.times.entry(phase).or_default() += time;
        }
    }

    /// Adds what one part gave, while so many `threads` were at work side by side.
    pub fn add_part(
        &mut self,
        Self { cells, times }: Self,
        threads: usize,
    ) -> Result<(), RunError> {
        self.cells.append(cells)?;
        for (phase, time) in times {
            self.add_time(phase, time / threads as u32);
        }
        Ok(())
    }
}
