//! How long a worker spends on its measurements.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::args::BenchArgs;

/// About how many measurements a worker makes for each size.
const FOR_EACH_SIZE: f64 = 5.0;

/// What takes no longer than this many seconds is never left out.
const QUICK: f64 = 0.3;

pub struct Timer {
    /// How long each measurement is repeated.
    pub seconds: f64,
    /// What would end after this is left out.
    end: Option<Instant>,
}

impl Timer {
    pub fn new(args: &BenchArgs) -> Self {
        let within = args
            .within
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let share = within.map_or(0.5, |within| {
            within.as_secs_f64() / (FOR_EACH_SIZE * (args.sizes.len() + 1) as f64)
        });
        Self {
            seconds: args.seconds.unwrap_or(share),
            end: within.and_then(|within| Instant::now().checked_add(within)),
        }
    }

    pub fn has_time_for(&self, seconds: f64) -> bool {
        seconds <= QUICK
            || self.end.is_none_or(|end| {
                end.saturating_duration_since(Instant::now()).as_secs_f64() >= seconds
            })
    }

    /// The median seconds of `work`. It runs at least `least` times, unless it is slow and time is limited.
    pub fn median<T>(
        &self,
        least: usize,
        mut work: impl FnMut() -> Result<T, faceloc::Error>,
    ) -> Result<f64> {
        let start = Instant::now();
        let mut times = Vec::new();
        let is_slow = |time: &Duration| self.end.is_some() && time.as_secs_f64() > 2.0 * QUICK;
        while (times.len() < least && !times.last().is_some_and(is_slow))
            || start.elapsed().as_secs_f64() < self.seconds
        {
            let start = Instant::now();
            work()?;
            times.push(start.elapsed());
        }
        times.sort();
        Ok(times[(times.len() - 1) / 2].as_secs_f64())
    }
}
