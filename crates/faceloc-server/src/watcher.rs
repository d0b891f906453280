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

/// A pause is this many times as long as the look for changes before it, so a large folder costs
/// little time. The search of new photos does not count, since it is not repeated.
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
        let needs_refresh = folder.needs_refresh();
        pause = (PAUSE_FACTOR * started.elapsed()).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        if !needs_refresh {
            last_error = None;
            continue;
        }
        let error = folder.refresh(&mut FailureLog).err();
        let error = error.map(|error| error.to_string());
        if let Some(cause) = &error
            && error != last_error
            && !stop.is_cancelled()
        {
            log::warn!("the known people stay as they were: {cause}");
        }
        last_error = error;
    }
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
