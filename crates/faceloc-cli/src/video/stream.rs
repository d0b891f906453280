//! What `--live` can be given, and how ffmpeg opens each.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};

use super::ffmpeg::{Ffmpeg, Limits};

const SCHEMES: [&str; 10] = ["rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "rtp", "udp", "tcp", "srt"];

const SECRET_KEYS: [&str; 6] = ["password", "passphrase", "passwd", "pass", "pwd", "token"];

/// What those lead to. A server cannot have ffmpeg open a file.
const NETWORK_PROTOCOLS: &str = "http,https,httpproxy,tls,tcp,udp,rtp,srtp,rtmp,rtmps,srt,crypto";
const NETWORK_FORMATS: &str = ",rtsp,rtp,hls,live_flv";

/// ffmpeg would first look at seconds of the stream, and then decode several frames at a time.
const AT_ONCE: &str = "-analyzeduration 1 -fpsprobesize 0 -thread_type slice";

pub enum Stream {
    Stdin,
    Pipe(PathBuf),
    /// It is played at its own pace.
    File(PathBuf),
    Address(String),
    /// As the user named it, and as ffmpeg does.
    Camera(PathBuf, OsString),
}

#[cfg(unix)]
fn is_device(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::FileTypeExt::is_char_device(&metadata.file_type())
}

#[cfg(not(unix))]
fn is_device(_: &fs::Metadata) -> bool {
    false
}

/// ffmpeg's name for a camera that is not given by a path.
fn camera(name: &str) -> Option<String> {
    let is_number = name.parse::<u8>().is_ok();
    match std::env::consts::OS {
        "windows" => name.starts_with("video=").then(|| name.into()),
        "macos" => is_number.then(|| format!("{name}:none")),
        _ => is_number.then(|| format!("/dev/video{name}")),
    }
}

pub fn is_address(path: &Path) -> bool {
    let scheme = path.to_str().and_then(|text| text.split_once("://")).map(|(scheme, _)| scheme);
    scheme.is_some_and(|scheme| SCHEMES.iter().any(|known| scheme.eq_ignore_ascii_case(known)))
}

impl Stream {
    pub fn named(sources: &[PathBuf]) -> Result<Self> {
        let [source] = sources else { bail!("--live takes one source: a camera, a stream's address, or - for a pipe") };
        let text = source.to_str().unwrap_or_default();
        if text == "-" {
            ensure!(!io::stdin().is_terminal(), "--live - needs a video on standard input");
            return Ok(Self::Stdin);
        }
        if let Some((scheme, rest)) = text.split_once("://") {
            ensure!(is_address(source), "a stream's address starts with one of {}", SCHEMES.join(", "));
            return Ok(Self::Address(format!("{}://{rest}", scheme.to_ascii_lowercase())));
        }
        if let Some(device) = camera(text) {
            return Ok(Self::Camera(source.clone(), device.into()));
        }
        // To look at such a pipe would use it up.
        if cfg!(windows) && text.to_ascii_lowercase().starts_with(r"\\.\pipe\") {
            return Ok(Self::Pipe(source.clone()));
        }
        let listing = "; a camera is video=NAME, and `ffmpeg -list_devices true -f dshow -i none` lists the names";
        let hint = if cfg!(windows) { listing } else { "" };
        let metadata = fs::metadata(source).with_context(|| format!("cannot open {}{hint}", source.display()))?;
        ensure!(!metadata.is_dir(), "{}: this is a folder, which is searched without --live", source.display());
        Ok(match metadata {
            _ if metadata.is_file() => Self::File(source.clone()),
            _ if is_device(&metadata) => Self::Camera(source.clone(), std::path::absolute(source)?.into()),
            _ => Self::Pipe(source.clone()),
        })
    }

    /// What rows and messages call it.
    pub fn name(&self) -> PathBuf {
        match self {
            Self::Stdin => "-".into(),
            Self::Address(address) => self.without_password(address).into(),
            Self::Pipe(path) | Self::File(path) | Self::Camera(path, _) => path.clone(),
        }
    }

    pub fn without_password(&self, text: &str) -> String {
        let Self::Address(address) = self else { return text.into() };
        let before_host = || address.split_once("://")?.1.rsplit_once('@')?.0.split_once(':');
        let mut text =
            before_host().map_or(text.into(), |(_, password)| text.replace(&format!(":{password}@"), ":***@"));
        for (key, secret) in address.split(['?', '&']).skip(1).filter_map(|pair| pair.split_once('=')) {
            if SECRET_KEYS.iter().any(|known| key.eq_ignore_ascii_case(known)) {
                text = text.replace(&format!("{key}={secret}"), &format!("{key}=***"));
            }
        }
        text
    }

    /// An ffmpeg that reads it, and its standard input.
    pub(super) fn open(&self, limits: Limits) -> Result<(Ffmpeg, Stdio)> {
        let ffmpeg = Ffmpeg::new("info");
        let from_pipe =
            |ffmpeg: Ffmpeg| ffmpeg.with(AT_ONCE).within(limits).allowing("pipe", ",png_pipe").input("pipe:0");
        Ok(match self {
            Self::Stdin => (from_pipe(ffmpeg), Stdio::inherit()),
            Self::Pipe(path) => (from_pipe(ffmpeg), File::open(path)?.into()),
            Self::File(path) => (ffmpeg.with("-re -thread_type slice").reading(path, limits)?, Stdio::null()),
            Self::Address(address) => {
                // Over UDP, frames are torn wherever a packet is lost.
                let ffmpeg = ffmpeg.with(if address.starts_with("rtsp") { "-rtsp_flags prefer_tcp" } else { "" });
                let ffmpeg = ffmpeg.with(AT_ONCE).within(limits).allowing(NETWORK_PROTOCOLS, NETWORK_FORMATS);
                (ffmpeg.input(address), Stdio::null())
            }
            Self::Camera(_, device) => {
                let options = camera_options(device.as_ref())?;
                (ffmpeg.with(AT_ONCE).within(limits).with(options).input(device), Stdio::null())
            }
        })
    }
}

fn camera_options(device: &Path) -> Result<&'static str> {
    Ok(match std::env::consts::OS {
        "windows" => "-f dshow",
        // Its default rate is one that most cameras lack.
        "macos" => "-f avfoundation -framerate 30",
        _ => {
            ensure!(device.exists(), "there is no camera at {}", device.display());
            "-f v4l2"
        }
    })
}
