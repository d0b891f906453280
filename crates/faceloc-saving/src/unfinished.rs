//! A file that is not whole yet. It has no name, or a hidden one, and its writer holds its lock.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use crate::sharing;

/// A hidden name is this prefix and some random letters and digits.
const PREFIX: &str = ".faceloc-unfinished-";
const RANDOM_LETTERS: usize = 6;

pub struct Unfinished {
    file: File,
    /// The file's name, if it has one. Dropping this removes the file.
    hidden_path: Option<TempPath>,
}

impl Unfinished {
    /// Makes a file without a name, or one with a hidden name if the file system has no others.
    pub fn in_folder(folder: &Path) -> io::Result<Self> {
        let Some(file) = nameless::create(folder) else {
            return Ok(Self::named(folder)?.0);
        };
        sharing::hold(&file);
        Ok(Self {
            file,
            hidden_path: None,
        })
    }

    /// Makes a file with a hidden name, and returns its path too.
    pub fn named(folder: &Path) -> io::Result<(Self, PathBuf)> {
        loop {
            let (file, hidden_path) =
                with_hidden_name(folder, |path| File::create_new(path))?.into_parts();
            sharing::hold(&file);
            // Another run can have cleared it in the moment before it was locked.
            if hidden_path.try_exists()? {
                let path = hidden_path.to_path_buf();
                let hidden_path = Some(hidden_path);
                return Ok((Self { file, hidden_path }, path));
            }
        }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Gives the file the name `target`, and replaces any other file of that name.
    pub fn rename(self, target: &Path) -> io::Result<File> {
        let hidden_path = match self.hidden_path {
            Some(path) => path,
            None => {
                let link = |path: &Path| nameless::link(&self.file, path);
                with_hidden_name(folder_of(target), link)?.into_temp_path()
            }
        };
        rename_hidden(hidden_path, target)?;
        Ok(self.file)
    }
}

/// Gives a file a second, hidden name.
pub fn hidden_link(file: &Path) -> io::Result<TempPath> {
    Ok(with_hidden_name(folder_of(file), |path| fs::hard_link(file, path))?.into_temp_path())
}

/// Gives a file the name `target` in place of its hidden one.
pub fn rename_hidden(mut hidden_path: TempPath, target: &Path) -> io::Result<()> {
    // `TempPath::persist` would fail on the long paths of Windows.
    sharing::replace(&hidden_path, target)?;
    hidden_path.disable_cleanup(true);
    Ok(())
}

pub fn has_hidden_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let Some(random) = name.strip_prefix(PREFIX.as_bytes()) else {
        return false;
    };
    random.len() == RANDOM_LETTERS && random.iter().all(u8::is_ascii_alphanumeric)
}

/// The folder that a file is in, which for a bare name is the current one.
pub fn folder_of(file: &Path) -> &Path {
    match file.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

/// Calls `make` with hidden names in `folder`, until it finds one that is free.
fn with_hidden_name<T>(
    folder: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new()
        .prefix(PREFIX)
        .rand_bytes(RANDOM_LETTERS)
        .make_in(folder, make)
}

/// Linux can make a file without a name on most local file systems, and name it later through
/// `/proc`.
#[cfg(target_os = "linux")]
mod nameless {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    /// Everybody may read and write a new file, as far as the user's umask allows.
    const MODE: Mode = Mode::from_raw_mode(0o666);

    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, MODE).ok()?);
        path_in_proc(&file).exists().then_some(file)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        let own_path = path_in_proc(file);
        rustix::fs::linkat(CWD, own_path, CWD, path, AtFlags::SYMLINK_FOLLOW)?;
        Ok(())
    }

    fn path_in_proc(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
