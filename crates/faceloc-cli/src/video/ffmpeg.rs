//! Starts ffmpeg, and listens to what it says.

use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::Path;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::kinds::READ_FORMATS;

const MISSING: &str = "video needs the ffmpeg program, which is not on the PATH; install it with `sudo apt install ffmpeg`, \
                       `brew install ffmpeg` or `winget install ffmpeg`";

const MOST_LINE_BYTES: u64 = 4096;
const MOST_ERRORS: usize = 3;

/// Some of ffmpeg's errors, and what they mean to a user.
const MEANINGS: [(&str, &str); 5] = [
    ("max pixel count", "its frames are past the limit of pixels; --max-pixels raises it"),
    ("not on whitelist", "this is not a video file that faceloc reads; playlists are never followed"),
    ("moov atom not found", "the video is cut short before its index, without which no frame can be read"),
    ("matches no streams", "it has no pictures"),
    ("Unknown encoder", "this ffmpeg cannot write H.264 (or VP9 for .webm); install a full build"),
];

/// What the user allows a run.
#[derive(Clone, Copy)]
pub struct Limits {
    pub max_pixels: u64,
    /// 0 is all cores.
    pub threads: usize,
    pub ignore_orientation: bool,
}

/// A command line in the making.
pub struct Ffmpeg {
    command: Command,
}

/// Dropping it ends the process.
pub struct Running {
    pub child: Child,
    listener: Option<JoinHandle<Said>>,
    input_format: Receiver<String>,
}

/// The little that is kept of ffmpeg's log.
#[derive(Default)]
pub struct Said {
    errors: Vec<String>,
    has_failed_to_write: bool,
    /// What its `showinfo` filter printed of a frame's format and colours.
    pub facts: String,
}

fn start(command: &mut Command) -> Result<Child> {
    // These would make it write a log file, or colour its lines.
    match command.env_remove("FFREPORT").env("AV_LOG_FORCE_NOCOLOR", "1").spawn() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!(MISSING),
        started => started.context("cannot start ffmpeg"),
    }
}

/// Its name changed in ffmpeg 5.1.
fn frame_rate_option() -> Result<&'static str> {
    static OPTION: OnceLock<&str> = OnceLock::new();
    if let Some(option) = OPTION.get() {
        return Ok(option);
    }
    let mut command = Command::new("ffmpeg");
    command.args(["-h", "long"]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let help = start(&mut command)?.wait_with_output()?.stdout;
    Ok(OPTION.get_or_init(|| if String::from_utf8_lossy(&help).contains("-fps_mode") { "-fps_mode" } else { "-vsync" }))
}

/// A path as ffmpeg has to be given it, to take it for neither an option nor an address.
fn local(path: &Path) -> io::Result<OsString> {
    Ok(["file:".as_ref(), std::path::absolute(path)?.as_os_str()].into_iter().collect())
}

impl Ffmpeg {
    /// Fails if there is no ffmpeg.
    pub fn check() -> Result<()> {
        frame_rate_option().map(drop)
    }

    /// `level` is that of its log.
    pub(super) fn new(level: &str) -> Self {
        Self { command: Command::new("ffmpeg") }
            .with(&format!("-nostdin -hide_banner -nostats -loglevel level+{level}"))
    }

    /// Adds options of ours, which hold no text of the user's.
    pub(super) fn with(mut self, options: &str) -> Self {
        self.command.args(options.split_whitespace());
        self
    }

    pub(super) fn reading(self, path: &Path, limits: Limits) -> Result<Self> {
        ensure!(path.metadata()?.is_file(), "this is a pipe or a device, not a file; --live reads those");
        Ok(self.within(limits).allowing("file", "").input(local(path)?))
    }

    pub(super) fn within(self, Limits { max_pixels, threads, ignore_orientation }: Limits) -> Self {
        // Decoders count their padding too. The limit itself is checked on the frames.
        let max_pixels = max_pixels.saturating_mul(2).clamp(1 << 20, i32::MAX as u64);
        let turning = if ignore_orientation { "-noautorotate" } else { "" };
        self.with(&format!("-threads {threads} -filter_threads 1 -max_pixels {max_pixels} {turning}"))
    }

    /// The next input may use only these protocols, and these formats beside the usual ones. Each of those starts with a comma.
    pub(super) fn allowing(self, protocols: &str, formats: &str) -> Self {
        self.with(&format!("-protocol_whitelist {protocols} -format_whitelist {READ_FORMATS}{formats}"))
    }

    pub(super) fn input(mut self, name: impl AsRef<OsStr>) -> Self {
        self.command.arg("-i").arg(name);
        self
    }

    /// Has the next output neither drop nor repeat a frame.
    pub(super) fn with_every_frame(self) -> Result<Self> {
        Ok(self.with(&format!("{} passthrough", frame_rate_option()?)))
    }

    pub(super) fn writing(mut self, path: &Path) -> Result<Self> {
        self.command.arg("-y").arg(local(path)?);
        Ok(self)
    }

    pub(super) fn start(mut self, stdin: Stdio, stdout: Stdio) -> Result<Running> {
        let child = start(self.command.stdin(stdin).stdout(stdout).stderr(Stdio::piped()))?;
        let (to_running, input_format) = mpsc::channel();
        let mut running = Running { child, listener: None, input_format };
        let log = running.child.stderr.take().expect("it was asked for");
        running.listener =
            Some(thread::Builder::new().spawn(move || listen(log, to_running)).context("cannot start a thread")?);
        Ok(running)
    }
}

fn listen(log: ChildStderr, input_format: Sender<String>) -> Said {
    let mut input_format = Some(input_format);
    let (mut said, mut log, mut line) = (Said::default(), BufReader::new(log), Vec::new());
    while (&mut log).take(MOST_LINE_BYTES).read_until(b'\n', &mut line).is_ok_and(|len| len > 0) {
        let text = String::from_utf8_lossy(&line);
        if let Some((_, rest)) = text.split_once("[info] Input #0, ")
            && let Some(to_running) = input_format.take()
        {
            let _ = to_running.send(rest.split(',').next().unwrap_or_default().into());
        }
        said.note(text.trim_end());
        line.clear();
    }
    said
}

impl Said {
    fn note(&mut self, line: &str) {
        let has_facts =
            line.starts_with("[Parsed_showinfo") && (line.contains(" fmt:") || line.contains(" color_space:"));
        if has_facts && self.facts.len() < MOST_LINE_BYTES as usize {
            self.facts += &format!("{line} ");
        }
        let is_damage = line.contains("[warning] ") && line.contains("corrupt");
        let levels = ["[error] ", "[fatal] ", if is_damage { "[warning] " } else { "[panic] " }];
        let Some((source, error)) = levels.into_iter().find_map(|level| line.split_once(level)) else { return };
        self.has_failed_to_write |=
            ["Error writing", "Error closing", "write_frame"].iter().any(|words| error.contains(words));
        // Frames that share a time are no damage. Our own pipes would complain of them.
        let is_ours = source.contains("[nut @") || source.contains("[null @");
        // It says this at the end of any HTTP stream that named no length.
        let is_end = error.ends_with(&format!("should be {}", u64::MAX));
        if !is_ours && !is_end && self.errors.len() < MOST_ERRORS {
            // It names the file as we gave it, and so does our message.
            let error = error.strip_prefix("file:").and_then(|rest| rest.rsplit(": ").next()).unwrap_or(error);
            self.errors.push(error.into());
        }
    }

    /// Drops what it says at the end of every MJPEG in parts, even of its own. A damaged frame has other words.
    pub fn without_mjpeg_end(mut self) -> Self {
        self.errors.retain(|error| !error.ends_with("Invalid data found when processing input"));
        self
    }

    pub fn complaint_of_writing(&self) -> Option<String> {
        self.has_failed_to_write.then(|| self.complaint()).flatten()
    }

    /// The first thing that went wrong.
    pub fn complaint(&self) -> Option<String> {
        let meaning = MEANINGS.iter().find(|(words, _)| self.errors.iter().any(|error| error.contains(words)));
        meaning
            .map(|(_, meaning)| meaning.to_string())
            .or_else(|| Some(format!("ffmpeg says: {}", self.errors.first()?)))
    }
}

impl Running {
    /// Waits for it to end, and fails if it did.
    pub fn finish(&mut self) -> Result<Said> {
        let status = self.child.wait()?;
        let said = self.listener.take().and_then(|listener| listener.join().ok()).unwrap_or_default();
        ensure!(status.code().is_some(), "ffmpeg was stopped ({status})");
        ensure!(status.success(), said.complaint().unwrap_or_else(|| format!("ffmpeg failed ({status})")));
        Ok(said)
    }

    /// What it has taken its input for, which it logs as `info` before the first frame. It can be asked once.
    pub fn input_format(&self) -> Option<String> {
        self.input_format.recv_timeout(Duration::from_secs(1)).ok()
    }

    /// Whether it has ended because of what was in its input.
    pub fn has_given_up(&mut self) -> bool {
        const TOO_MANY_ERRORS: i32 = 69;
        const INVALID_DATA: i32 = 183;
        self.child.wait().is_ok_and(|status| matches!(status.code(), Some(TOO_MANY_ERRORS | INVALID_DATA)))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
