//! Builds ffmpeg's command line.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::Receiver;

use super::log::{FfmpegLog, LogEvent};
use super::process::{FfmpegProcess, spawn};
use crate::error::{Error, Result};
use crate::options::DecodeOptions;

const PROGRAM: &str = "ffmpeg";

/// ffmpeg's names for the formats that it may always read. None of them can refer to another file
/// or to an address, as playlists, manifests and scripts do.
const SAFE_FORMATS: &str = "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,mxf,dv,nut,ivf,\
                            yuv4mpegpipe,h264,hevc,m4v,rm,wtv,dhav,ifv,mjpeg,mpjpeg,jpeg_pipe,\
                            gif,apng";

/// The bounds of the limit on pixels that ffmpeg's decoders are given.
const LEAST_DECODER_PIXELS: u64 = 1 << 20;
const MOST_DECODER_PIXELS: u64 = i32::MAX as u64;

/// The least severe lines that ffmpeg is to log.
#[derive(Clone, Copy)]
pub enum LogLevel {
    Error,
    Warning,
    Info,
}

/// A command line in the making. Order matters: an option applies to the next input or output.
pub struct FfmpegCommand {
    command: Command,
}

/// Fails if ffmpeg cannot be started, so that a run can say so once and not for every video.
pub fn check_ffmpeg() -> Result<()> {
    is_at_least_5_1()?;
    Ok(())
}

/// Whether ffmpeg's scaler gets the colours right from one kind of YUV to another. Before release
/// 5.1 it can miss a frame's full range, which it does not on the way to RGB.
pub fn keeps_colors_in_yuv() -> Result<bool> {
    is_at_least_5_1()
}

/// A path in the form that ffmpeg takes for neither an option nor an address.
pub fn file_url(path: &Path) -> io::Result<OsString> {
    let mut url = OsString::from("file:");
    url.push(std::path::absolute(path)?);
    Ok(url)
}

/// Builds have all kinds of version strings, so this looks for an option that came with 5.1.
fn is_at_least_5_1() -> Result<bool> {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    if let Some(&answer) = ANSWER.get() {
        return Ok(answer);
    }
    let mut command = Command::new(PROGRAM);
    command
        .args(["-h", "long"])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let help = spawn(&mut command)?.wait_with_output()?.stdout;
    let has_option = String::from_utf8_lossy(&help).contains("-fps_mode");
    Ok(*ANSWER.get_or_init(|| has_option))
}

impl FfmpegCommand {
    pub fn new(level: LogLevel) -> Self {
        let level = match level {
            LogLevel::Error => "error",
            LogLevel::Warning => "warning",
            LogLevel::Info => "info",
        };
        let command = Command::new(PROGRAM);
        Self { command }
            .args("-nostdin -hide_banner -nostats")
            .option("-loglevel", &format!("repeat+level+{level}"))
    }

    /// Adds arguments, which are split at spaces. They must hold no text of the user's.
    pub fn args(mut self, arguments: &str) -> Self {
        self.command.args(arguments.split_whitespace());
        self
    }

    /// Adds an option whose value may hold any text.
    pub fn option(mut self, name: &str, value: &str) -> Self {
        self.command.args([name, value]);
        self
    }

    /// Sends all of ffmpeg's HTTP through a proxy.
    pub fn through_proxy(mut self, proxy: &str) -> Self {
        self.command.env("http_proxy", proxy).env_remove("no_proxy");
        self
    }

    /// Sets how the next input is decoded.
    pub fn decoding(self, options: DecodeOptions) -> Self {
        // Decoders count their padding too, so they get twice the limit. The limit itself is
        // checked on the frames.
        let max_pixels = options.max_pixels.saturating_mul(2);
        let max_pixels = max_pixels.clamp(LEAST_DECODER_PIXELS, MOST_DECODER_PIXELS);
        let command = self
            .threads(options.threads)
            .option("-max_pixels", &max_pixels.to_string());
        if options.ignore_orientation {
            return command.args("-noautorotate");
        }
        command
    }

    /// Sets the threads of the next decoder or encoder, where 0 is all cores. Filters get one.
    pub fn threads(self, count: usize) -> Self {
        self.args(&format!("-threads {count} -filter_threads 1"))
    }

    /// Allows the next input only these protocols, and these formats beside the safe ones.
    pub fn allowing(self, protocols: &[&str], more_formats: &[&str]) -> Self {
        let formats = [&[SAFE_FORMATS], more_formats].concat();
        self.option("-protocol_whitelist", &protocols.join(","))
            .option("-format_whitelist", &formats.join(","))
    }

    pub fn input(mut self, name: impl AsRef<OsStr>) -> Self {
        self.command.arg("-i").arg(name);
        self
    }

    /// Adds an ordinary file as the next input.
    pub fn input_file(self, path: &Path, options: DecodeOptions) -> Result<Self> {
        if !path.metadata()?.is_file() {
            return Err(Error::NotAFile);
        }
        let url = file_url(path)?;
        Ok(self.decoding(options).allowing(&["file"], &[]).input(url))
    }

    /// Makes the next output neither drop nor repeat a frame.
    pub fn with_every_frame(self) -> Result<Self> {
        let name = if is_at_least_5_1()? {
            "-fps_mode"
        } else {
            "-vsync"
        };
        Ok(self.option(name, "passthrough"))
    }

    /// Ends an output's options with the file that it replaces.
    pub fn output_file(mut self, path: &Path) -> Result<Self> {
        self.command.arg("-y").arg(file_url(path)?);
        Ok(self)
    }

    pub fn start(self, stdin: Stdio, stdout: Stdio) -> Result<FfmpegProcess> {
        let (process, _events) = self.start_with_events(stdin, stdout)?;
        Ok(process)
    }

    /// Starts ffmpeg, and also returns what its log tells while it runs.
    pub fn start_with_events(
        mut self,
        stdin: Stdio,
        stdout: Stdio,
    ) -> Result<(FfmpegProcess, Receiver<LogEvent>)> {
        FfmpegProcess::start(self.command.stdin(stdin).stdout(stdout))
    }

    /// Runs ffmpeg to its end, without pipes.
    pub fn run(self) -> Result<FfmpegLog> {
        self.start(Stdio::null(), Stdio::null())?.finish()
    }
}
