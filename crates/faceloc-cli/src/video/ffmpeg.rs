//! Starts ffmpeg, and waits for it.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, bail, ensure};

use super::kinds::READ_FORMATS;
use super::log::{News, Said, listen};

const MISSING: &str = "video needs the ffmpeg program, which is not on the PATH; install it with `sudo apt install ffmpeg`, \
                       `brew install ffmpeg` or `winget install ffmpeg`";

/// The exit codes with which it gives up on what is in its input. Windows keeps all 32 bits of the one for invalid
/// data, and other systems the lowest 8.
const TOO_MANY_ERRORS: i32 = 69;
const INVALID_DATA: [i32; 2] = [-1_094_995_529, 183];

/// What the user allows a run.
#[derive(Clone, Copy)]
pub struct Limits {
    pub max_pixels: u64,
    /// 0 is all cores.
    pub threads: usize,
    pub ignore_orientation: bool,
}

impl Limits {
    pub(super) fn check_size(self, width: u64, height: u64) -> io::Result<()> {
        let limit = self.max_pixels;
        if width.saturating_mul(height) <= limit {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "{width}×{height} pixels is past the limit of {limit}; --max-pixels raises it"
        )))
    }
}

/// A command line in the making.
pub struct Ffmpeg {
    command: Command,
}

/// Dropping it ends the process.
pub struct Running {
    pub child: Child,
    listener: Option<JoinHandle<Said>>,
}

fn start(command: &mut Command) -> Result<Child> {
    // These would make it write a log file, or colour its lines.
    match command
        .env_remove("FFREPORT")
        .env("AV_LOG_FORCE_NOCOLOR", "1")
        .spawn()
    {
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
    command
        .args(["-h", "long"])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let help = start(&mut command)?.wait_with_output()?.stdout;
    Ok(OPTION.get_or_init(|| {
        if String::from_utf8_lossy(&help).contains("-fps_mode") {
            "-fps_mode"
        } else {
            "-vsync"
        }
    }))
}

/// A path as ffmpeg has to be given it, to take it for neither an option nor an address.
pub(super) fn local(path: &Path) -> io::Result<OsString> {
    Ok(["file:".as_ref(), std::path::absolute(path)?.as_os_str()]
        .into_iter()
        .collect())
}

impl Ffmpeg {
    /// Fails if there is no ffmpeg.
    pub fn check() -> Result<()> {
        frame_rate_option().map(drop)
    }

    /// `level` is that of its log.
    pub(super) fn new(level: &str) -> Self {
        Self {
            command: Command::new("ffmpeg"),
        }
        .with(&format!(
            "-nostdin -hide_banner -nostats -loglevel repeat+level+{level}"
        ))
    }

    /// Adds options of ours, which hold no text of the user's.
    pub(super) fn with(mut self, options: &str) -> Self {
        self.command.args(options.split_whitespace());
        self
    }

    /// Adds an option whose value may hold any text.
    pub(super) fn with_value(mut self, option: &str, value: &str) -> Self {
        self.command.args([option, value]);
        self
    }

    /// Has all of its HTTP go through a proxy.
    pub(super) fn through_proxy(mut self, proxy: &str) -> Self {
        self.command.env("http_proxy", proxy).env_remove("no_proxy");
        self
    }

    pub(super) fn reading(self, path: &Path, limits: Limits) -> Result<Self> {
        ensure!(
            path.metadata()?.is_file(),
            "this is a pipe or a device, not a file; --live reads those"
        );
        Ok(self.within(limits).allowing("file", "").input(local(path)?))
    }

    pub(super) fn within(
        self,
        Limits {
            max_pixels,
            threads,
            ignore_orientation,
        }: Limits,
    ) -> Self {
        // Decoders count their padding too. The limit itself is checked on the frames.
        let max_pixels = max_pixels.saturating_mul(2).clamp(1 << 20, i32::MAX as u64);
        let turning = if ignore_orientation {
            "-noautorotate"
        } else {
            ""
        };
        self.with(&format!(
            "-threads {threads} -filter_threads 1 -max_pixels {max_pixels} {turning}"
        ))
    }

    /// The next input may use only these protocols, and these formats beside the usual ones. Each of those starts with a comma.
    pub(super) fn allowing(self, protocols: &str, formats: &str) -> Self {
        self.with(&format!(
            "-protocol_whitelist {protocols} -format_whitelist {READ_FORMATS}{formats}"
        ))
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

    pub(super) fn start(self, stdin: Stdio, stdout: Stdio) -> Result<Running> {
        Ok(self.start_with_news(stdin, stdout)?.0)
    }

    pub(super) fn start_with_news(
        mut self,
        stdin: Stdio,
        stdout: Stdio,
    ) -> Result<(Running, Receiver<News>)> {
        let child = start(
            self.command
                .stdin(stdin)
                .stdout(stdout)
                .stderr(Stdio::piped()),
        )?;
        let mut running = Running {
            child,
            listener: None,
        };
        let log = running.child.stderr.take().expect("it was asked for");
        let (sender, news) = mpsc::channel();
        let listener = thread::Builder::new()
            .spawn(move || listen(log, sender))
            .context("cannot start a thread")?;
        running.listener = Some(listener);
        Ok((running, news))
    }

    /// Runs it to its end, without pipes.
    pub(super) fn run(self) -> Result<Said> {
        self.start(Stdio::null(), Stdio::null())?.finish()
    }
}

impl Running {
    /// Waits for it to end, and fails if it did.
    pub fn finish(&mut self) -> Result<Said> {
        let status = self.child.wait()?;
        let said = self
            .listener
            .take()
            .and_then(|listener| listener.join().ok())
            .unwrap_or_default();
        ensure!(status.code().is_some(), "ffmpeg was stopped ({status})");
        ensure!(
            status.success(),
            said.complaint()
                .unwrap_or_else(|| format!("ffmpeg failed ({status})"))
        );
        Ok(said)
    }

    /// Whether it has ended because of what was in its input.
    pub fn has_given_up(&mut self) -> bool {
        let code = self.child.wait().ok().and_then(|status| status.code());
        code.is_some_and(|code| code == TOO_MANY_ERRORS || INVALID_DATA.contains(&code))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
