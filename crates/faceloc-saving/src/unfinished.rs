//! A file that is not whole yet. It has no name, or a hidden one, and its writer holds its lock.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use super::{folder_of, sharing};

/// A hidden name is this prefix and some random letters and digits.
const PREFIX: &str = ".faceloc-unfinished-";
const RANDOM_LETTERS: usize = 6;

pub struct Unfinished {
    file: File,
    /// Dropping it removes the file.
    hidden_path: Option<TempPath>,
}

impl Unfinished {
    /// One without a name, if the file system has such files.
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

    /// One with a hidden name, and its path.
    pub fn named(folder: &Path) -> io::Result<(Self, PathBuf)> {
        loop {
            let (file, hidden_path) =
                with_hidden_name(folder, |path| File::create_new(path))?.into_parts();
            sharing::hold(&file);
            // Another run can have cleared it in the moment before it was locked.
            if hidden_path.try_exists()? {
                let path = hidden_path.to_path_buf();
                return Ok((
                    Self {
                        file,
                        hidden_path: Some(hidden_path),
                    },
                    path,
                ));
            }
        }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Gives it the name `target`, in place of any other file.
    pub fn rename(self, target: &Path) -> io::Result<File> {
        let hidden_path = match self.hidden_path {
            Some(path) => path,
            None => with_hidden_name(folder_of(target), |path| nameless::link(&self.file, path))?
                .into_temp_path(),
        };
        rename_hidden(hidden_path, target)?;
        Ok(self.file)
    }
}

/// A second, hidden name for a file.
pub fn hidden_link(file: &Path) -> io::Result<TempPath> {
    Ok(with_hidden_name(folder_of(file), |path| fs::hard_link(file, path))?.into_temp_path())
}

/// `TempPath::persist` would fail on the long paths of Windows.
pub fn rename_hidden(mut hidden_path: TempPath, target: &Path) -> io::Result<()> {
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

fn with_hidden_name<T>(
    folder: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new()
        .prefix(PREFIX)
        .rand_bytes(RANDOM_LETTERS)
        .make_in(folder, make)
}

/// Linux can make a file without a name on most local file systems, and name it later through `/proc`.
#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::{File, Path, PathBuf, io};

    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        path_in_proc(&file).exists().then_some(file)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(
            CWD,
            path_in_proc(file),
            CWD,
            path,
            AtFlags::SYMLINK_FOLLOW,
        )?)
    }

    fn path_in_proc(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{File, Path, io};

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
