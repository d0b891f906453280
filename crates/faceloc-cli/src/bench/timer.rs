//! Shares a worker's time among its measurements, and takes them.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::args::BenchArgs;

/// About how many measurements a worker makes for each size.
const MEASUREMENTS_PER_SIZE: f64 = 5.0;

/// How long each measurement is repeated if the flags set no time at all.
const DEFAULT_SECONDS: f64 = 0.5;

/// A measurement that takes no longer than this is never left out.
const QUICK_SECONDS: f64 = 0.3;

/// When there is a deadline, work that takes longer than this is not repeated just to reach a
/// number of runs.
const SLOW_SECONDS: f64 = 2.0 * QUICK_SECONDS;

pub struct Timer {
    /// How long each measurement is repeated.
    pub seconds: f64,
    /// A measurement that would end after this is left out.
    deadline: Option<Instant>,
}

impl Timer {
    pub fn new(args: &BenchArgs) -> Self {
        let budget = args
            .within
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        // The batch of mixed sizes counts as one more size.
        let measurements = MEASUREMENTS_PER_SIZE * (args.sizes.len() + 1) as f64;
        let share = match budget {
            Some(budget) => budget.as_secs_f64() / measurements,
            None => DEFAULT_SECONDS,
        };
        Self {
            seconds: args.seconds.unwrap_or(share),
            deadline: budget.and_then(|budget| Instant::now().checked_add(budget)),
        }
    }

    /// A timer without a deadline.
    pub fn repeating_for(seconds: f64) -> Self {
        Self {
            seconds,
            deadline: None,
        }
    }

    /// Whether a measurement that takes about this many seconds should be made.
    pub fn has_time_for(&self, seconds: f64) -> bool {
        let Some(deadline) = self.deadline else {
            return true;
        };
        let time_left = deadline.saturating_duration_since(Instant::now());
        seconds <= QUICK_SECONDS || seconds <= time_left.as_secs_f64()
    }

    /// Repeats `work` for the time of one measurement, and returns the median run's seconds.
    ///
    /// The work runs at least `least_runs` times, unless it is slow and there is a deadline.
    pub fn median<T>(
        &self,
        least_runs: usize,
        mut work: impl FnMut() -> Result<T, faceloc::Error>,
    ) -> Result<f64> {
        let start = Instant::now();
        let mut times = Vec::new();
        loop {
            let run_start = Instant::now();
            work()?;
            let time = run_start.elapsed();
            times.push(time);

            let is_too_slow = self.deadline.is_some() && time.as_secs_f64() > SLOW_SECONDS;
            let has_enough_runs = times.len() >= least_runs || is_too_slow;
            if has_enough_runs && start.elapsed().as_secs_f64() >= self.seconds {
                break;
            }
        }
        times.sort();
        Ok(times[(times.len() - 1) / 2].as_secs_f64())
    }
}
