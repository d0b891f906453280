//! Notices what the user changes in the folder of people.
//!
//! It looks at the files from time to time, since network shares send no word of a change.

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use faceloc::CancelToken;
use faceloc_people::LiveFolder;
use faceloc_scan::{Observer, Row};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// A pause is this many times as long as the check before it, so a large folder costs little time.
const PAUSE_FACTOR: u32 = 20;

/// The thread that watches. Dropping this ends it.
pub struct Watcher {
    stop: CancelToken,
    thread: Option<JoinHandle<()>>,
}

impl Watcher {
    pub fn start(folder: Arc<LiveFolder>) -> io::Result<Self> {
        let stop = CancelToken::new();
        let own_stop = stop.clone();
        let builder = thread::Builder::new().name("faceloc-watcher".into());
        let thread = builder.spawn(move || own_stop.run(|| watch(&folder, &own_stop)))?;
        Ok(Self {
            stop,
            thread: Some(thread),
        })
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.stop.cancel();
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            let _ = thread.join();
        }
    }
}

fn watch(folder: &LiveFolder, stop: &CancelToken) {
    let mut pause = SHORTEST_PAUSE;
    let mut last_error = None;
    while !stop.is_cancelled() {
        thread::park_timeout(pause);
        let started = Instant::now();
        let refreshed = folder.refresh(&mut FailureLog);
        let one_off_time = refreshed.as_ref().copied().unwrap_or_default();
        pause = pause_after(started.elapsed(), one_off_time);

        let error = refreshed.err().map(|error| error.to_string());
        if let Some(cause) = &error
            && error != last_error
            && !stop.is_cancelled()
        {
            log::warn!("the known people stay as they were: {cause}");
        }
        last_error = error;
    }
}

/// The `one_off_time`, in which new photos were searched, does not delay the next check.
fn pause_after(check_time: Duration, one_off_time: Duration) -> Duration {
    let recurring_time = check_time.saturating_sub(one_off_time);
    (PAUSE_FACTOR * recurring_time).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}

/// Logs the known photos that cannot be read.
struct FailureLog;

impl Observer for FailureLog {
    fn row(&mut self, row: &Row) {
        if let Some(failure) = row.failure() {
            log::warn!("{}: {}", row.origin.path.display(), failure.cause);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_work_that_recurs_lengthens_the_pause() {
        let long = Duration::from_secs(5);
        assert_eq!(pause_after(long, long), SHORTEST_PAUSE);
        assert_eq!(pause_after(long, Duration::ZERO), LONGEST_PAUSE);
    }
}
