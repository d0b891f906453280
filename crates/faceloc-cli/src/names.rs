//! Paths, and where systems differ in what a name means.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

pub trait RealPath {
    /// The full path of what is there, with its links resolved.
    fn real(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    /// Windows cannot tell it on some RAM disks and mounted clouds, nor wine for a long path. What it can tell is kept.
    fn real(&self) -> io::Result<PathBuf> {
        match self.canonicalize() {
            Err(_) if cfg!(windows) && self.exists() => {
                let full = std::path::absolute(self)?;
                let Some((folder, name)) = full.parent().zip(full.file_name()) else {
                    return Ok(full);
                };
                Ok(folder.real()?.join(name))
            }
            real => real,
        }
    }
}

/// One spelling for all the names that this system takes for the same.
pub fn folded(path: &Path) -> PathBuf {
    match path.to_str() {
        Some(text) if cfg!(any(windows, target_os = "macos")) => text.to_lowercase().into(),
        _ => path.into(),
    }
}

/// The same for telling whether a file has a row. A Mac's disks may tell cases apart, so there no name is changed.
pub fn folded_on_windows(path: &Path) -> PathBuf {
    if cfg!(windows) {
        folded(path)
    } else {
        path.into()
    }
}

/// Whether Windows would take a name for a device, or drop its end. Other systems can put such names on its disks.
fn is_reserved(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_ascii_lowercase();
    let stem = name
        .split('.')
        .next()
        .unwrap_or_default()
        .trim_end_matches(' ');
    let is_port = matches!(
        stem.as_bytes(),
        [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']
    );
    is_port
        || ["con", "prn", "aux", "nul", "conin$", "conout$"].contains(&stem)
        || name.ends_with(['.', ' '])
}

/// The path that opens an entry of a folder. For a name that Windows reserves, that is the long form with `\\?\`.
pub fn entry(folder: &Path, name: &OsStr) -> PathBuf {
    let long_form =
        (cfg!(windows) && is_reserved(name)).then(|| Path::new(".").join(folder).real().ok());
    long_form.flatten().as_deref().unwrap_or(folder).join(name)
}

/// A name for a new file, which every program on this system can open.
pub fn usable(name: &OsStr) -> OsString {
    const FORBIDDEN: [char; 7] = ['<', '>', ':', '"', '|', '?', '*'];
    let text = name.to_string_lossy();
    if !(cfg!(windows) && (is_reserved(name) || text.contains(FORBIDDEN))) {
        return name.into();
    }
    let end = if text.ends_with(['.', ' ']) { "_" } else { "" };
    format!("_{}{end}", text.replace(FORBIDDEN, "_")).into()
}

/// Whether a path leads to a terminal, a pipe or another device, or to a folder.
pub fn is_special(path: &Path) -> bool {
    let is_device = |full: PathBuf| {
        full.to_str()
            .and_then(|full| full.strip_prefix(r"\\.\"))
            .is_some_and(|rest| !rest.contains(':'))
    };
    (cfg!(windows) && std::path::absolute(path).is_ok_and(is_device))
        || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

/// The full path of a file, with the links in its folder's path resolved: one name for each entry of a folder. Folders
/// that are not there keep their names.
pub fn place(file: &Path) -> io::Result<PathBuf> {
    let file = std::path::absolute(file)?;
    let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else {
        return file.real();
    };
    let folder = match folder.real() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            place(folder)
        }
        real => real,
    };
    Ok(folder?.join(name))
}

/// The start of the error for a file that could not be written.
pub fn cannot_save(path: &Path) -> String {
    format!("cannot save {}", path.display())
}

/// The deepest folder that two paths share.
pub fn shared(a: PathBuf, b: PathBuf) -> PathBuf {
    a.components()
        .zip(b.components())
        .take_while(|(a, b)| a == b)
        .map(|(a, _)| a)
        .collect()
}

/// A path that stays below whatever it is joined to.
pub fn contained(path: &Path) -> PathBuf {
    let parts = path.components().filter_map(|part| match part {
        Component::Normal(name) => Some(usable(name)),
        Component::Prefix(drive) => Some(
            drive
                .as_os_str()
                .to_string_lossy()
                .replace(['\\', '?', ':'], "")
                .into(),
        ),
        _ => None,
    });
    parts.collect()
}
