//! Files that other programs have open too. Locks elsewhere bind only those who ask. On Windows they keep readers out,
//! so there it is the way in which a file is opened that tells of its writer.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::time::Duration;

/// Windows's errors for a file that another program has open.
const ACCESS_DENIED: i32 = 5;
const SHARING_VIOLATION: i32 = 32;

const OTHERS_MAY_READ: u32 = 1;
const OTHERS_MAY_DELETE: u32 = 4;

/// A virus scanner or an indexer looks at a new file for a moment.
const TRIES: u32 = 20;
const PAUSE: Duration = Duration::from_millis(50);

#[cfg(windows)]
fn sharing(mode: u32) -> fs::OpenOptions {
    let mut options = File::options();
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, mode);
    options
}

#[cfg(not(windows))]
fn sharing(_: u32) -> fs::OpenOptions {
    File::options()
}

fn has_code(error: &io::Error, code: i32) -> bool {
    cfg!(windows) && error.raw_os_error() == Some(code)
}

/// Whether a file has a writer.
pub enum Claim {
    /// Not while this is open.
    Ours(File),
    /// Another program is writing the file.
    Taken,
    /// The file system has no locks.
    Unknown(File),
}

impl Claim {
    fn of(opened: io::Result<File>) -> io::Result<Self> {
        match opened {
            Err(error) if has_code(&error, SHARING_VIOLATION) => Ok(Self::Taken),
            Ok(file) if cfg!(windows) => Ok(Self::Ours(file)),
            Ok(file) => Ok(match file.try_lock() {
                Ok(()) => Self::Ours(file),
                Err(TryLockError::WouldBlock) => Self::Taken,
                Err(TryLockError::Error(_)) => Self::Unknown(file),
            }),
            Err(error) => Err(error),
        }
    }

    /// Opens or makes a file, which others may go on reading. Windows cannot shorten one that is open for appending.
    pub fn to_write(path: &Path) -> io::Result<Self> {
        Self::of(
            sharing(OTHERS_MAY_READ)
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .open(path),
        )
    }

    /// Network file systems lock only what is open for writing.
    pub fn to_remove(path: &Path) -> io::Result<Self> {
        Self::of(sharing(OTHERS_MAY_DELETE).write(true).open(path))
    }
}

/// Makes a new file count as [`Claim::Taken`], though a child process can still write it.
pub fn hold(file: &File) {
    if !cfg!(windows) {
        // A file system without locks is no reason to refuse.
        let _ = file.lock();
    }
}

/// Renames a file, over any other.
pub fn replace(from: &Path, to: &Path) -> io::Result<()> {
    let is_held = |error: &io::Error| {
        has_code(error, SHARING_VIOLATION) || (has_code(error, ACCESS_DENIED) && to.is_file())
    };
    for _ in 0..TRIES {
        match fs::rename(from, to) {
            Err(error) if is_held(&error) => std::thread::sleep(PAUSE),
            renamed => return renamed,
        }
    }
    Err(io::Error::new(
        io::ErrorKind::PermissionDenied,
        "another program has it open, or it is read-only",
    ))
}
