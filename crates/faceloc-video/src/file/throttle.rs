//! Keeps the work on a video within the number of cores that it was given.
//!
//! ffmpeg decodes and encodes in processes of its own, beside the search. All of them wait for the
//! reader of frames, so that reader pauses whenever together they have used more than their share.
//! Only Linux tells another process's time in a simple way, so other systems have no throttle.

use std::process::Child;
use std::thread;
use std::time::{Duration, Instant};

/// At most this much time that was left unused can be made up for later.
const LONGEST_CREDIT: Duration = Duration::from_millis(50);

/// The unit of the times in `/proc/PID/stat`.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// In that file, this many fields lie between the process's name and its times.
const FIELDS_BEFORE_TIMES: usize = 11;

/// The times are those in user mode and in the kernel, of the process and of its ended children.
const TIME_FIELDS: usize = 4;

pub struct CpuThrottle {
    /// `None` if there is no limit.
    cores: Option<u32>,
    /// The names in `/proc` of the processes that share the cores.
    processes: Vec<String>,
    /// Their processor time at the last pause.
    used: Duration,
    /// When the allowed cores would have done that much work.
    due: Instant,
}

impl CpuThrottle {
    /// A throttle for this process, where 0 `threads` stands for all cores.
    pub fn new(threads: usize) -> Self {
        let is_limited = cfg!(target_os = "linux")
            && threads > 0
            && thread::available_parallelism().is_ok_and(|cores| threads < cores.get());
        let mut throttle = Self {
            cores: is_limited.then_some(threads as u32),
            processes: vec!["self".into()],
            used: Duration::ZERO,
            due: Instant::now(),
        };
        if is_limited {
            throttle.used = throttle.total_time();
        }
        throttle
    }

    /// Counts another process's time too.
    pub fn include(&mut self, child: &Child) {
        self.processes.push(child.id().to_string());
    }

    /// Pauses until the allowed cores could have done all the work so far.
    pub fn wait(&mut self) {
        let Some(cores) = self.cores else {
            return;
        };
        let used = self.total_time();
        self.due += used.saturating_sub(self.used) / cores;
        self.used = self.used.max(used);

        let now = Instant::now();
        thread::sleep(self.due.saturating_duration_since(now));
        self.due = self.due.max(now.checked_sub(LONGEST_CREDIT).unwrap_or(now));
    }

    fn total_time(&self) -> Duration {
        let time_of = |process: &String| {
            let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
            processor_time(&stat)
        };
        self.processes.iter().filter_map(time_of).sum()
    }
}

/// Reads the processor time of a process and of its ended children from the text of its `stat`.
fn processor_time(stat: &str) -> Option<Duration> {
    // The name is in brackets, and may hold spaces and brackets itself.
    let (_, after_name) = stat.rsplit_once(')')?;
    let times = after_name.split_whitespace().skip(FIELDS_BEFORE_TIMES);
    let mut total = Duration::ZERO;
    for ticks in times.take(TIME_FIELDS) {
        total += CLOCK_TICK * ticks.parse::<u32>().ok()?;
    }
    Some(total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_four_times_are_added_whatever_the_name_is() {
        let stat = "7 (a) b) S 1 7 7 0 -1 4194304 90 0 0 0 100 20 3 4 20 0 1 0";
        assert_eq!(processor_time(stat), Some(Duration::from_millis(1270)));
    }
}
