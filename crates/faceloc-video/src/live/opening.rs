//! How ffmpeg is told to read each kind of live source.

use std::fs::File;
use std::path::Path;
use std::process::Stdio;

use super::source::{LiveSource, SourceKind};
use crate::error::{Error, Result};
use crate::ffmpeg::{FfmpegCommand, LogLevel, file_url};
use crate::file::{VideoFile, VideoTrack};
use crate::options::DecodeOptions;
use crate::relay::{self, RelayFailures};

/// The protocols that an address may lead to. So a server cannot make ffmpeg open a file, and TLS
/// is left to the relay.
const NETWORK_PROTOCOLS: [&str; 8] = ["http", "tcp", "udp", "rtp", "srtp", "rtmp", "srt", "crypto"];

/// The formats of streams, and those of the sound and subtitles that HLS keeps apart.
const NETWORK_FORMATS: [&str; 9] = [
    "rtsp", "rtp", "hls", "live_flv", "aac", "mp3", "ac3", "eac3", "webvtt",
];

/// Without these options ffmpeg first studies seconds of a stream, and then decodes several frames
/// at a time.
const LOW_LATENCY: &str = "-analyzeduration 1 -fpsprobesize 0 -thread_type slice";

/// A command line that reads a live source, and has its video track mapped to the next output.
pub struct LiveInput {
    pub command: FfmpegCommand,
    pub stdin: Stdio,
    /// Only a file's track can be looked into beforehand.
    pub track: Option<VideoTrack>,
}

impl LiveInput {
    /// An address may start a relay, which reports to `failures`.
    pub fn open(
        source: &LiveSource,
        options: DecodeOptions,
        failures: &RelayFailures,
    ) -> Result<Self> {
        let command = FfmpegCommand::new(LogLevel::Info)
            .args(LOW_LATENCY)
            .decoding(options);
        let mut stdin = Stdio::null();
        let command = match &source.kind {
            SourceKind::File(path) => return Self::of_file(path, options),
            SourceKind::Stdin => {
                stdin = Stdio::inherit();
                add_stdin(command)
            }
            SourceKind::Pipe(path) => {
                stdin = File::open(path)?.into();
                add_stdin(command)
            }
            SourceKind::Address(address) => {
                let command = command.allowing(&NETWORK_PROTOCOLS, &NETWORK_FORMATS);
                relay::add_input(command, address, &source.trust, failures)?
            }
            SourceKind::Sdp(path) => command
                .allowing(&["file", "udp", "rtp", "srtp"], &["sdp"])
                .args("-f sdp")
                .input(file_url(path)?),
            SourceKind::Camera { device, .. } => {
                command.args(camera_options(device.as_ref())?).input(device)
            }
        };
        Ok(Self {
            // The capital V passes over cover pictures.
            command: command.args("-map 0:V:0"),
            stdin,
            track: None,
        })
    }

    fn of_file(path: &Path, options: DecodeOptions) -> Result<Self> {
        let track = VideoFile::open(path, options)?.shown_track()?;
        // With `-re`, ffmpeg reads no faster than the video plays.
        let command = FfmpegCommand::new(LogLevel::Info).args("-re -thread_type slice");
        Ok(Self {
            command: track.add_to(command)?,
            stdin: Stdio::null(),
            track: Some(track),
        })
    }
}

fn add_stdin(command: FfmpegCommand) -> FfmpegCommand {
    command.allowing(&["pipe"], &["png_pipe"]).input("pipe:0")
}

fn camera_options(device: &Path) -> Result<&'static str> {
    match std::env::consts::OS {
        "windows" => Ok("-f dshow"),
        // ffmpeg's default rate is one that most cameras lack.
        "macos" => Ok("-f avfoundation -framerate 30"),
        _ if device.exists() => Ok("-f v4l2"),
        _ => Err(Error::NoCamera(device.into())),
    }
}
