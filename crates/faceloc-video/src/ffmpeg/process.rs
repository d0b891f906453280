//! A running ffmpeg.

use std::io::ErrorKind;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use super::log::{FfmpegLog, LogEvent};
use crate::error::{Error, Result};

/// The exit code with which ffmpeg gives up on an input with too many errors.
const TOO_MANY_ERRORS: i32 = 69;

/// The exit code for invalid data. Windows keeps all 32 bits of it, and other systems the lowest 8.
const INVALID_DATA: [i32; 2] = [-1_094_995_529, 183];

/// A running ffmpeg, whose log is read on a thread of its own. Dropping it ends the process.
pub struct FfmpegProcess {
    child: Child,
    log_reader: Option<JoinHandle<FfmpegLog>>,
}

pub fn spawn(command: &mut Command) -> Result<Child> {
    // The user's environment could make ffmpeg write a log file, or colour its lines.
    command.env_remove("FFREPORT");
    command.env("AV_LOG_FORCE_NOCOLOR", "1");
    command.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => Error::FfmpegMissing,
        _ => Error::CannotStartFfmpeg(error),
    })
}

impl FfmpegProcess {
    pub(super) fn start(command: &mut Command) -> Result<(Self, Receiver<LogEvent>)> {
        let mut process = Self {
            child: spawn(command.stderr(Stdio::piped()))?,
            log_reader: None,
        };
        let stderr = process.child.stderr.take().expect("stderr is piped");
        let (sender, events) = mpsc::channel();
        let log_reader = thread::Builder::new().spawn(move || FfmpegLog::read(stderr, &sender));
        process.log_reader = Some(log_reader.map_err(Error::CannotStartThread)?);
        Ok((process, events))
    }

    pub fn child(&self) -> &Child {
        &self.child
    }

    /// Hands over the pipe to a process that was started with one.
    pub fn take_stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().expect("stdin is piped")
    }

    /// Hands over the pipe from a process that was started with one.
    pub fn take_stdout(&mut self) -> ChildStdout {
        self.child.stdout.take().expect("stdout is piped")
    }

    /// Waits for the process to end, and fails if it failed.
    pub fn finish(&mut self) -> Result<FfmpegLog> {
        let status = self.child.wait()?;
        let log = match self.log_reader.take() {
            Some(log_reader) => log_reader.join().unwrap_or_default(),
            None => FfmpegLog::default(),
        };
        if status.code().is_none() {
            return Err(Error::FfmpegStopped(status));
        }
        if !status.success() {
            return Err(log.error_or(Error::FfmpegFailed(status)));
        }
        Ok(log)
    }

    /// Waits for a decoder whose frames have ended. Returns a warning if they were only a part of
    /// the video. A video without any frame is an error.
    pub fn finish_decoding(&mut self, had_frames: bool, is_mjpeg: bool) -> Result<Option<String>> {
        let complaint = match self.finish() {
            Ok(log) if !had_frames => return Err(log.error_or(Error::NoFrames)),
            Ok(log) if is_mjpeg => log.without_mjpeg_end().complaint(),
            Ok(log) => log.complaint(),
            // ffmpeg gives up on some damaged files, after all the frames that they have.
            Err(error) if had_frames && self.has_given_up() => Some(error.to_string()),
            Err(error) => return Err(error),
        };
        let warning = "the video is cut short or damaged; using what is there";
        Ok(complaint.map(|complaint| format!("{warning} ({complaint})")))
    }

    /// Whether the process has ended because of what was in its input.
    fn has_given_up(&mut self) -> bool {
        let code = self.child.wait().ok().and_then(|status| status.code());
        code.is_some_and(|code| code == TOO_MANY_ERRORS || INVALID_DATA.contains(&code))
    }
}

impl Drop for FfmpegProcess {
    fn drop(&mut self) {
        // These fail only if the process has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
