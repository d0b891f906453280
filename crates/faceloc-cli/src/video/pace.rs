//! Holds the work on a video to `--cpus`.
//!
//! ffmpeg decodes and encodes in processes of its own, beside our search. All of them wait for the reader of frames, so
//! that reader pauses whenever together they have used more than their cores' time.

use std::thread;
use std::time::{Duration, Instant};

/// Time that was left unused can be made up for so long.
const LONGEST_CREDIT: Duration = Duration::from_millis(50);

pub struct Pace {
    /// `None` where there is no limit.
    cores: Option<u32>,
    children: Vec<u32>,
    used: Duration,
    /// When the cores would have done what has been used.
    due: Instant,
}

/// The processor time of a process and of its children that have ended. Only Linux tells it this way.
fn processor_time(process: &str) -> Option<Duration> {
    const TICK: Duration = Duration::from_millis(10);
    let status = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let after_name = status.rsplit_once(')')?.1;
    let ticks: Option<u32> = after_name
        .split_whitespace()
        .skip(11)
        .take(4)
        .map(|ticks| ticks.parse::<u32>().ok())
        .sum();
    Some(TICK * ticks?)
}

impl Pace {
    /// 0 `threads` are all cores.
    pub fn new(threads: usize) -> Self {
        let is_limit =
            threads > 0 && thread::available_parallelism().is_ok_and(|cores| threads < cores.get());
        let cores = (cfg!(target_os = "linux") && is_limit).then_some(threads as u32);
        let used = cores
            .and_then(|_| processor_time("self"))
            .unwrap_or_default();
        Self {
            cores,
            children: Vec::new(),
            used,
            due: Instant::now(),
        }
    }

    pub fn count(&mut self, child: &std::process::Child) {
        self.children.push(child.id());
    }

    pub fn wait(&mut self) {
        let Some(cores) = self.cores else { return };
        let processes = self
            .children
            .iter()
            .map(u32::to_string)
            .chain(["self".into()]);
        let used: Duration = processes
            .filter_map(|process| processor_time(&process))
            .sum();
        self.due += used.saturating_sub(self.used) / cores;
        self.used = self.used.max(used);

        let now = Instant::now();
        thread::sleep(self.due.saturating_duration_since(now));
        self.due = self.due.max(now.checked_sub(LONGEST_CREDIT).unwrap_or(now));
    }
}
