//! What `--live` can be given, and how ffmpeg opens each.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};

use super::ffmpeg::{Ffmpeg, Limits, local};
use super::file::Video;
use super::kinds::ending;
use super::pictures::Pictures;
use super::relay::{self, Failures, Trust};

const SCHEMES: [&str; 10] = [
    "rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "rtp", "udp", "tcp", "srt",
];

const SECRET_KEYS: [&str; 6] = ["password", "passphrase", "passwd", "pass", "pwd", "token"];

/// What those lead to. A server cannot have ffmpeg open a file, and TLS is left to our relay.
const NETWORK_PROTOCOLS: &str = "http,tcp,udp,rtp,srtp,rtmp,srt,crypto";

/// Those of streams, and of the sound and subtitles that HLS keeps apart.
const NETWORK_FORMATS: &str = ",rtsp,rtp,hls,live_flv,aac,mp3,ac3,eac3,webvtt";

/// ffmpeg would first look at seconds of the stream, and then decode several frames at a time.
const AT_ONCE: &str = "-analyzeduration 1 -fpsprobesize 0 -thread_type slice";

pub struct Stream {
    pub(super) source: Source,
    trust: Trust,
}

pub(super) enum Source {
    Stdin,
    Pipe(PathBuf),
    /// It is played at its own pace.
    File(PathBuf),
    Address(String),
    /// An SDP file, which says where RTP arrives and how it is coded.
    Session(PathBuf),
    /// As the user named it, and as ffmpeg does.
    Camera(PathBuf, OsString),
}

/// An ffmpeg that reads a stream, and has its pictures for the next output.
pub(super) struct Opened {
    pub ffmpeg: Ffmpeg,
    pub stdin: Stdio,
    /// Only a file can be looked into beforehand.
    pub pictures: Option<Pictures>,
    pub failures: Failures,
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
    let scheme = path
        .to_str()
        .and_then(|text| text.split_once("://"))
        .map(|(scheme, _)| scheme);
    scheme.is_some_and(|scheme| {
        SCHEMES
            .iter()
            .any(|known| scheme.eq_ignore_ascii_case(known))
    })
}

impl Source {
    fn named(sources: &[PathBuf]) -> Result<Self> {
        let [source] = sources else {
            bail!("--live takes one source: a camera, a stream's address, or - for a pipe")
        };
        let text = source.to_str().unwrap_or_default();
        if text == "-" {
            ensure!(
                !io::stdin().is_terminal(),
                "--live - needs a video on standard input"
            );
            return Ok(Self::Stdin);
        }
        if let Some((scheme, rest)) = text.split_once("://") {
            ensure!(
                is_address(source),
                "a stream's address starts with one of {}",
                SCHEMES.join(", ")
            );
            return Ok(Self::Address(format!(
                "{}://{rest}",
                scheme.to_ascii_lowercase()
            )));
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
        let metadata = fs::metadata(source)
            .with_context(|| format!("cannot open {}{hint}", source.display()))?;
        ensure!(
            !metadata.is_dir(),
            "{}: this is a folder, which is searched without --live",
            source.display()
        );
        Ok(match metadata {
            _ if metadata.is_file() && ending(source) == "sdp" => Self::Session(source.clone()),
            _ if metadata.is_file() => Self::File(source.clone()),
            _ if is_device(&metadata) => {
                Self::Camera(source.clone(), std::path::absolute(source)?.into())
            }
            _ => Self::Pipe(source.clone()),
        })
    }
}

impl Stream {
    /// `certificate` is a file of certificates that are trusted beside the system's.
    pub fn named(sources: &[PathBuf], certificate: Option<&Path>) -> Result<Self> {
        let trust = match certificate {
            Some(path) => Trust::with_file(path)
                .with_context(|| format!("--certificate {}", path.display()))?,
            None => Trust::default(),
        };
        Ok(Self {
            source: Source::named(sources)?,
            trust,
        })
    }

    pub fn is_file(&self) -> bool {
        matches!(self.source, Source::File(_))
    }

    /// What rows and messages call it.
    pub fn name(&self) -> PathBuf {
        match &self.source {
            Source::Stdin => "-".into(),
            Source::Address(address) => self.without_password(address).into(),
            Source::Pipe(path)
            | Source::File(path)
            | Source::Session(path)
            | Source::Camera(path, _) => path.clone(),
        }
    }

    pub fn without_password(&self, text: &str) -> String {
        let Source::Address(address) = &self.source else {
            return text.into();
        };
        let before_host = || {
            address
                .split_once("://")?
                .1
                .rsplit_once('@')?
                .0
                .split_once(':')
        };
        let mut text = before_host().map_or(text.into(), |(_, password)| {
            text.replace(&format!(":{password}@"), ":***@")
        });
        for (key, secret) in address
            .split(['?', '&'])
            .skip(1)
            .filter_map(|pair| pair.split_once('='))
        {
            if SECRET_KEYS
                .iter()
                .any(|known| key.eq_ignore_ascii_case(known))
            {
                text = text.replace(&format!("{key}={secret}"), &format!("{key}=***"));
            }
        }
        text
    }

    pub(super) fn open(&self, limits: Limits) -> Result<Opened> {
        let failures = Failures::default();
        let ffmpeg = Ffmpeg::new("info");
        let from_pipe = |ffmpeg: Ffmpeg| {
            ffmpeg
                .with(AT_ONCE)
                .within(limits)
                .allowing("pipe", ",png_pipe")
                .input("pipe:0")
        };
        let (ffmpeg, stdin) = match &self.source {
            Source::Stdin => (from_pipe(ffmpeg), Stdio::inherit()),
            Source::Pipe(path) => (from_pipe(ffmpeg), File::open(path)?.into()),
            Source::File(path) => {
                let pictures = Video::open(path, limits)?.shown_pictures()?;
                let ffmpeg = pictures.read_by(ffmpeg.with("-re -thread_type slice"))?;
                return Ok(Opened {
                    ffmpeg,
                    stdin: Stdio::null(),
                    pictures: Some(pictures),
                    failures,
                });
            }
            Source::Address(address) => {
                let ffmpeg = ffmpeg
                    .with(AT_ONCE)
                    .within(limits)
                    .allowing(NETWORK_PROTOCOLS, NETWORK_FORMATS);
                (
                    relay::open(ffmpeg, address, &self.trust, &failures)?,
                    Stdio::null(),
                )
            }
            Source::Session(path) => {
                let ffmpeg = ffmpeg
                    .with(AT_ONCE)
                    .within(limits)
                    .allowing("file,udp,rtp,srtp", ",sdp");
                (ffmpeg.with("-f sdp").input(local(path)?), Stdio::null())
            }
            Source::Camera(_, device) => {
                let options = camera_options(device.as_ref())?;
                (
                    ffmpeg
                        .with(AT_ONCE)
                        .within(limits)
                        .with(options)
                        .input(device),
                    Stdio::null(),
                )
            }
        };
        // The capital V passes over cover pictures.
        Ok(Opened {
            ffmpeg: ffmpeg.with("-map 0:V:0"),
            stdin,
            pictures: None,
            failures,
        })
    }
}

fn camera_options(device: &Path) -> Result<&'static str> {
    Ok(match std::env::consts::OS {
        "windows" => "-f dshow",
        // Its default rate is one that most cameras lack.
        "macos" => "-f avfoundation -framerate 30",
        _ => {
            ensure!(
                device.exists(),
                "there is no camera at {}",
                device.display()
            );
            "-f v4l2"
        }
    })
}
