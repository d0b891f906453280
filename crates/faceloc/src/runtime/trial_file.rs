//! The file of verdicts. Each line is a subject with its verdict, and the last line on a subject
//! counts. Deleting the file loses nothing but the time of new trials.
//!
//! A process holds a lock from before it notes that a trial has begun until it has noted the
//! outcome. So whoever gets the lock and finds a trial begun knows that its process has died. An
//! outcome can be read without the lock.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use faceloc_tensor::BackendError;
use serde::{Deserialize, Serialize};

use super::list::Entry;

const FILE_NAME: &str = "gpu-trials.jsonl";

/// A process that is asked to end in a trial writes this line, which takes back the one before it.
const INTERRUPTED: &[u8] = b"\"interrupted\"\n";

/// Another process's trial that takes longer than this has hung.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// Where the verdicts are kept, if there is a place for them.
#[derive(Clone, Debug, Default)]
pub struct TrialFile(Option<PathBuf>);

/// The verdicts, while this process holds their lock.
pub struct Record {
    /// The lock is on a file of its own, since on Windows a locked file cannot be read.
    lock: File,
    file: File,
    path: PathBuf,
    verdicts: HashMap<String, Verdict>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Begun,
    Passed,
    Unused(Vec<PassedOver>),
}

/// A device or a runtime that is not used.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PassedOver {
    pub what: String,
    pub reason: String,
    pub fix: Option<String>,
    /// Whether something has gone wrong, of which each run should warn.
    pub is_fault: bool,
}

#[derive(Deserialize, Serialize)]
struct Line {
    subject: String,
    verdict: Verdict,
}

impl PassedOver {
    pub fn new(what: impl Into<String>, error: BackendError, is_fault: bool) -> Self {
        Self {
            what: what.into(),
            reason: error.reason,
            fix: error.fix,
            is_fault,
        }
    }

    pub fn error(&self) -> BackendError {
        BackendError {
            fix: self.fix.clone(),
            ..BackendError::new(&self.reason)
        }
    }
}

impl TrialFile {
    pub fn in_cache(folder: Option<PathBuf>) -> Self {
        Self(folder.map(|folder| folder.join(FILE_NAME)))
    }

    /// How a subject's trial has ended, if it has. This waits for no other process, and needs no
    /// right to write.
    pub(super) fn outcome(&self, subject: &str) -> Option<Verdict> {
        let verdict = read_verdicts(self.0.as_ref()?).ok()?.remove(subject)?;
        (!matches!(verdict, Verdict::Begun)).then_some(verdict)
    }

    /// Waits for the lock, and reads the verdicts.
    pub(super) fn open(&self) -> Result<Record, BackendError> {
        let Some(path) = self.0.clone() else {
            return Err(unkept("there is no cache folder"));
        };
        Record::open(path.clone()).map_err(|error| match error.kind() {
            io::ErrorKind::TimedOut => {
                BackendError::new("another process is in a trial that does not end")
                    .fix("end that process, or name the GPU with --device gpu")
            }
            _ => unkept(format!("{}: {error}", path.display())),
        })
    }
}

/// A line that was cut short, or that a later release wrote in its own way, is passed over.
fn read_verdicts(path: &Path) -> io::Result<HashMap<String, Verdict>> {
    let mut lines: Vec<Line> = Vec::new();
    for text in fs::read(path)?.split_inclusive(|&byte| byte == b'\n') {
        if text == INTERRUPTED {
            lines.pop_if(|last| matches!(last.verdict, Verdict::Begun));
        }
        lines.extend(serde_json::from_slice(text).ok());
    }
    let pairs = lines.into_iter().map(|line| (line.subject, line.verdict));
    Ok(pairs.collect())
}

impl Record {
    fn open(path: PathBuf) -> io::Result<Self> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        let open = |path: &Path| {
            File::options()
                .read(true)
                .append(true)
                .create(true)
                .open(path)
        };
        let file = open(&path)?;
        let lock = open(&path.with_extension("lock"))?;
        wait_for(&lock)?;
        Ok(Self {
            verdicts: read_verdicts(&path)?,
            lock,
            file,
            path,
        })
    }

    pub fn verdict(&self, subject: &str) -> Option<&Verdict> {
        self.verdicts.get(subject)
    }

    /// The verdict is on the disk when this returns, since a driver can take the whole machine
    /// down.
    pub fn note(&mut self, subject: &str, verdict: Verdict) -> Result<(), BackendError> {
        let subject = subject.into();
        // The first line break ends any line that was cut short.
        let line = format!("\n{}\n", serde_json::json!(Line { subject, verdict }));
        let written = self
            .file
            .write_all(line.as_bytes())
            .and_then(|()| self.file.sync_data());
        written.map_err(|error| unkept(format!("{}: {error}", self.path.display())))
    }

    /// Runs some `work` of a runtime that may crash the process, unless it has done that before.
    pub fn guard<T>(
        &mut self,
        entry: &Entry,
        subject: &str,
        work: impl FnOnce() -> T,
    ) -> Result<T, BackendError> {
        self.check_no_crash(subject)?;
        self.note(subject, Verdict::Begun)?;
        let writer = entry.runtime.zip(self.file.try_clone().ok());
        let last_words = writer.map(|(runtime, file)| runtime.leave_last_words(file, INTERRUPTED));
        let result = work();
        drop(last_words);
        self.note(subject, Verdict::Passed)?;
        Ok(result)
    }

    pub fn check_no_crash(&self, subject: &str) -> Result<(), BackendError> {
        if !matches!(self.verdict(subject), Some(Verdict::Begun)) {
            return Ok(());
        }
        let reason = "an earlier trial of it did not end, so its driver may have crashed";
        Err(BackendError::new(reason).fix(format!(
            "update the graphics driver, or {}",
            self.how_to_retry()
        )))
    }

    pub fn how_to_retry(&self) -> String {
        format!("delete {} for a new trial", self.path.display())
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        // Closing would not be enough if the process has forked meanwhile.
        let _ = self.lock.unlock();
    }
}

fn wait_for(lock: &File) -> io::Result<()> {
    let deadline = Instant::now() + LONGEST_WAIT;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                thread::sleep(POLL_INTERVAL)
            }
            Err(TryLockError::WouldBlock) => return Err(io::ErrorKind::TimedOut.into()),
        }
    }
}

/// Without the file, a trial that crashes would do so in every run.
fn unkept(cause: impl std::fmt::Display) -> BackendError {
    BackendError::new(format!(
        "it is not tried, since the verdict cannot be kept ({cause})"
    ))
    .fix("name it with --device gpu, or set XDG_CACHE_HOME to a folder that can be written")
}
