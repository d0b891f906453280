//! The kinds of live source, and how each is told from its name.

use std::ffi::OsString;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::file_kind::ending;
use crate::relay::TrustStore;

const SCHEMES: [&str; 10] = [
    "rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "rtp", "udp", "tcp", "srt",
];

/// The keys in an address's query whose values are never shown.
const SECRET_KEYS: [&str; 6] = ["password", "passphrase", "passwd", "pass", "pwd", "token"];

/// Where a live stream comes from.
pub struct LiveSource {
    pub(super) kind: SourceKind,
    pub(super) trust: TrustStore,
}

pub enum SourceKind {
    Stdin,
    Pipe(PathBuf),
    /// A video file, which is played at its own pace.
    File(PathBuf),
    Address(String),
    /// An SDP file, which says where RTP arrives and how it is coded.
    Sdp(PathBuf),
    Camera {
        /// The user's name for the camera.
        name: PathBuf,
        /// ffmpeg's name for it.
        device: OsString,
    },
}

/// Whether a path is really the address of a stream, such as `rtsp://camera/main`.
pub fn is_address(path: &Path) -> bool {
    let Some((scheme, _)) = path.to_str().and_then(|text| text.split_once("://")) else {
        return false;
    };
    SCHEMES.contains(&scheme.to_ascii_lowercase().as_str())
}

impl LiveSource {
    /// Tells the kind of a source, and does not open it yet.
    ///
    /// `names` must hold one name: a camera's, an address, a path, or `-` for standard input. The
    /// certificates in the file `certificate` are trusted beside the system's.
    pub fn new(names: &[PathBuf], certificate: Option<&Path>) -> Result<Self> {
        let trust = match certificate {
            Some(path) => TrustStore::with_file(path).map_err(|source| Error::CertificateFile {
                path: path.into(),
                source,
            })?,
            None => TrustStore::default(),
        };
        let [name] = names else {
            return Err(Error::NotOneSource);
        };
        let kind = SourceKind::of(name)?;
        Ok(Self { kind, trust })
    }

    /// Whether the source is an ordinary video file, which is played at its own pace.
    pub fn is_file(&self) -> bool {
        matches!(self.kind, SourceKind::File(_))
    }

    /// The source's name for rows and messages, without any password.
    pub fn name(&self) -> PathBuf {
        match &self.kind {
            SourceKind::Stdin => "-".into(),
            SourceKind::Address(address) => self.without_password(address).into(),
            SourceKind::Pipe(name)
            | SourceKind::File(name)
            | SourceKind::Sdp(name)
            | SourceKind::Camera { name, .. } => name.clone(),
        }
    }

    /// Masks the passwords and tokens of the source's address in a text. Pass every error and
    /// warning of the stream through this, since ffmpeg quotes the address.
    pub fn without_password(&self, text: &str) -> String {
        let mut text = text.to_string();
        let SourceKind::Address(address) = &self.kind else {
            return text;
        };
        if let Some(password) = password_before_host(address) {
            text = text.replace(&format!(":{password}@"), ":***@");
        }
        for parameter in address.split(['?', '&']).skip(1) {
            if let Some((key, _)) = parameter.split_once('=')
                && SECRET_KEYS.contains(&key.to_ascii_lowercase().as_str())
            {
                text = text.replace(parameter, &format!("{key}=***"));
            }
        }
        text
    }

    /// Whether the source can die without any sign, as a connection can.
    pub(super) fn is_on_network(&self) -> bool {
        matches!(self.kind, SourceKind::Address(_) | SourceKind::Sdp(_))
    }
}

impl SourceKind {
    fn of(name: &Path) -> Result<Self> {
        let text = name.to_str().unwrap_or_default();
        if text == "-" {
            if io::stdin().is_terminal() {
                return Err(Error::StdinIsTerminal);
            }
            return Ok(Self::Stdin);
        }
        if let Some((scheme, rest)) = text.split_once("://") {
            if !is_address(name) {
                return Err(Error::UnknownScheme(&SCHEMES));
            }
            let scheme = scheme.to_ascii_lowercase();
            return Ok(Self::Address(format!("{scheme}://{rest}")));
        }
        if let Some(device) = camera_device(text) {
            return Ok(Self::Camera {
                name: name.into(),
                device: device.into(),
            });
        }
        // Asking Windows about a named pipe would use that pipe up.
        if cfg!(windows) && text.to_ascii_lowercase().starts_with(r"\\.\pipe\") {
            return Ok(Self::Pipe(name.into()));
        }
        Self::of_path(name.into())
    }

    fn of_path(path: PathBuf) -> Result<Self> {
        let metadata = match fs::metadata(&path) {
            Ok(metadata) => metadata,
            Err(source) => return Err(Error::CannotOpenSource { path, source }),
        };
        if metadata.is_dir() {
            Err(Error::SourceIsFolder(path))
        } else if metadata.is_file() && ending(&path) == "sdp" {
            Ok(Self::Sdp(path))
        } else if metadata.is_file() {
            Ok(Self::File(path))
        } else if is_device(&metadata) {
            let device = std::path::absolute(&path)?.into();
            Ok(Self::Camera { name: path, device })
        } else {
            Ok(Self::Pipe(path))
        }
    }
}

fn password_before_host(address: &str) -> Option<&str> {
    let (_, after_scheme) = address.split_once("://")?;
    let (user, _) = after_scheme.rsplit_once('@')?;
    let (_, password) = user.split_once(':')?;
    Some(password)
}

/// ffmpeg's name for a camera that is given by its number, or on Windows as `video=NAME`.
fn camera_device(name: &str) -> Option<String> {
    let is_number = name.parse::<u8>().is_ok();
    match std::env::consts::OS {
        "windows" => name.starts_with("video=").then(|| name.into()),
        "macos" => is_number.then(|| format!("{name}:none")),
        _ => is_number.then(|| format!("/dev/video{name}")),
    }
}

#[cfg(unix)]
fn is_device(metadata: &fs::Metadata) -> bool {
    use std::os::unix::fs::FileTypeExt;
    metadata.file_type().is_char_device()
}

#[cfg(not(unix))]
fn is_device(_: &fs::Metadata) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(name: &str) -> Result<LiveSource> {
        LiveSource::new(&[name.into()], None)
    }

    #[test]
    fn a_name_has_no_password_and_no_token() {
        let source = source("RTSP://me:p@ss@127.0.0.1/main?Token=abc&channel=2").unwrap();
        let masked = "rtsp://me:***@127.0.0.1/main?Token=***&channel=2";
        assert_eq!(source.name().to_str(), Some(masked));
    }

    #[test]
    fn what_is_no_stream_is_refused() {
        assert!(matches!(source("file://a"), Err(Error::UnknownScheme(_))));
        assert!(matches!(source("."), Err(Error::SourceIsFolder(_))));
        let no_source = LiveSource::new(&[], None);
        assert!(matches!(no_source, Err(Error::NotOneSource)));
    }
}
