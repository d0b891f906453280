//! Helpers for paths, mostly where systems differ in what a name means.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

/// The characters that no name on Windows can hold.
const FORBIDDEN_ON_WINDOWS: [char; 7] = ['<', '>', ':', '"', '|', '?', '*'];

/// The names of Windows's devices, other than its numbered ports.
const WINDOWS_DEVICES: [&str; 6] = ["con", "prn", "aux", "nul", "conin$", "conout$"];

/// A [`Path::canonicalize`] that also works where Windows's own call does not.
pub trait RealPath {
    /// The full path of an existing file or folder, with its links resolved.
    fn real(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    // Windows cannot resolve a path on some RAM disks and mounted clouds, and wine cannot resolve a
    // long one. Then as much of the path is resolved as can be, and the rest is kept.
    fn real(&self) -> io::Result<PathBuf> {
        match self.canonicalize() {
            Err(_) if cfg!(windows) && self.exists() => {
                let full = std::path::absolute(self)?;
                match (full.parent(), full.file_name()) {
                    (Some(folder), Some(name)) => Ok(folder.real()?.join(name)),
                    _ => Ok(full),
                }
            }
            real => real,
        }
    }
}

/// The full path of a file, with the links resolved in the path of its folder.
///
/// That gives each entry of a folder one path, even if the entry is a link or is missing. Folders
/// that do not exist keep their names.
pub fn with_real_folder(file: &Path) -> io::Result<PathBuf> {
    let file = std::path::absolute(file)?;
    let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else {
        return file.real();
    };
    let folder = match folder.real() {
        Err(error) if is_missing(&error) => with_real_folder(folder)?,
        real => real?,
    };
    Ok(folder.join(name))
}

/// Whether an error says that nothing exists at a path.
pub fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// A path in lower case on the systems that usually ignore case, for telling whether two new files
/// would collide.
pub fn case_folded(path: &Path) -> PathBuf {
    match path.to_str() {
        Some(text) if cfg!(any(windows, target_os = "macos")) => text.to_lowercase().into(),
        _ => path.into(),
    }
}

/// A path in lower case on Windows alone, for telling whether two existing files are one.
///
/// A Mac's disks may tell cases apart, so there the path is left as it is.
pub fn case_folded_on_windows(path: &Path) -> PathBuf {
    if cfg!(windows) {
        case_folded(path)
    } else {
        path.into()
    }
}

/// Whether Windows would take a name for a device, or drop the dots and spaces at its end. Other
/// systems can put such names on its disks.
fn is_reserved_on_windows(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_ascii_lowercase();
    let before_dot = name.split('.').next().unwrap_or_default();
    let stem = before_dot.trim_end_matches(' ');
    let is_port = matches!(
        stem.as_bytes(),
        [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']
    );
    is_port || WINDOWS_DEVICES.contains(&stem) || name.ends_with(['.', ' '])
}

/// The path that opens the entry `name` of a folder.
///
/// A name that Windows reserves can only be opened by the long form of its path, with `\\?\`.
pub fn entry_path(folder: &Path, name: &OsStr) -> PathBuf {
    if cfg!(windows)
        && is_reserved_on_windows(name)
        && let Ok(long_form) = Path::new(".").join(folder).real()
    {
        return long_form.join(name);
    }
    folder.join(name)
}

/// A name like `name` for a new file, which every program on this system can open.
pub fn portable_name(name: &OsStr) -> OsString {
    let text = name.to_string_lossy();
    let needs_changing =
        cfg!(windows) && (is_reserved_on_windows(name) || text.contains(FORBIDDEN_ON_WINDOWS));
    if !needs_changing {
        return name.into();
    }
    let end = if text.ends_with(['.', ' ']) { "_" } else { "" };
    format!("_{}{end}", text.replace(FORBIDDEN_ON_WINDOWS, "_")).into()
}

/// Whether a path leads to something other than an ordinary file: a terminal, a pipe, another
/// device, or a folder.
pub fn is_special(path: &Path) -> bool {
    if cfg!(windows) && is_windows_device(path) {
        return true;
    }
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

fn is_windows_device(path: &Path) -> bool {
    let Ok(full) = std::path::absolute(path) else {
        return false;
    };
    let device = full.to_str().and_then(|full| full.strip_prefix(r"\\.\"));
    // With a colon, it is a file on a drive.
    device.is_some_and(|device| !device.contains(':'))
}

/// Whether a path is `-`, which stands for standard input or output.
pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// The deepest folder that two paths share.
pub fn common_folder(first: PathBuf, second: PathBuf) -> PathBuf {
    first
        .components()
        .zip(second.components())
        .take_while(|(ours, theirs)| ours == theirs)
        .map(|(part, _)| part)
        .collect()
}

/// A relative path made of the names in `path`, which stays below whatever it is joined to.
pub fn made_relative(path: &Path) -> PathBuf {
    let mut relative = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => relative.push(portable_name(name)),
            Component::Prefix(drive) => {
                let drive = drive.as_os_str().to_string_lossy();
                relative.push(drive.replace(['\\', '?', ':'], ""));
            }
            Component::RootDir | Component::CurDir | Component::ParentDir => {}
        }
    }
    relative
}

/// The text of one part of a path, if it is a name with `*` or `?` in it.
pub fn wildcard_pattern(part: Component<'_>) -> Option<&str> {
    let Component::Normal(name) = part else {
        return None;
    };
    let name = name.to_str()?;
    name.contains(['*', '?']).then_some(name)
}

/// Whether any name in a path has `*` or `?` in it.
pub fn has_wildcards(path: &Path) -> bool {
    path.components()
        .any(|part| wildcard_pattern(part).is_some())
}

/// The path with these bytes.
#[cfg(unix)]
pub fn from_bytes(bytes: Vec<u8>) -> PathBuf {
    use std::os::unix::ffi::OsStringExt;
    OsString::from_vec(bytes).into()
}

/// The path with these bytes, as far as they are UTF-8.
#[cfg(not(unix))]
pub fn from_bytes(bytes: Vec<u8>) -> PathBuf {
    String::from_utf8_lossy(&bytes).into_owned().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_is_made_relative_cannot_lead_upward() {
        assert_eq!(made_relative("/a/../b/./c".as_ref()), Path::new("a/b/c"));
    }

    #[test]
    fn a_common_folder_is_made_of_whole_names() {
        let common = common_folder("/a/bc/d".into(), "/a/b/d".into());
        assert_eq!(common, Path::new("/a"));
    }

    #[test]
    fn windows_reserves_its_devices_with_any_ending() {
        for name in ["NUL", "con .jpg", "com1.tar.gz", "photo.", "photo "] {
            assert!(is_reserved_on_windows(name.as_ref()), "{name}");
        }
        for name in ["console.jpg", "com0", "a.nul"] {
            assert!(!is_reserved_on_windows(name.as_ref()), "{name}");
        }
    }

    #[test]
    fn missing_folders_keep_their_names() {
        let folder = tempfile::tempdir().unwrap();
        let found = with_real_folder(&folder.path().join("not/there.txt")).unwrap();
        assert_eq!(found, folder.path().real().unwrap().join("not/there.txt"));
    }
}
