//! Files that other programs have open too.
//!
//! On Unix, a writer holds a lock, which binds only the programs that ask for it. On Windows a lock
//! would keep readers out, so there a writer is told by the way in which it has opened the file.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::time::Duration;

/// Windows's errors for a file that another program has open.
const ACCESS_DENIED: i32 = 5;
const SHARING_VIOLATION: i32 = 32;

/// Windows's modes of sharing an open file.
const OTHERS_MAY_READ: u32 = 1;
const OTHERS_MAY_DELETE: u32 = 4;

/// A virus scanner or an indexer holds a new file for a moment, so renaming is tried this often.
const TRIES: u32 = 20;
const PAUSE: Duration = Duration::from_millis(50);

/// The outcome of asking to be a file's only writer.
pub enum Claim {
    /// The file has no other writer, and gets none while this is open.
    Ours(ClaimedFile),
    /// Another program is writing the file.
    Taken,
    /// The file is open, but its file system has no locks that could tell of another writer.
    Unknown(ClaimedFile),
}

/// An open file whose claim ends when this is dropped. Closing the file would not end it while a
/// child that another thread has forked has it open too.
pub struct ClaimedFile(File);

impl Claim {
    /// Opens or makes a file for writing. Other programs may go on reading it.
    pub fn to_write(path: &Path) -> io::Result<Self> {
        let mut options = options_with_sharing(OTHERS_MAY_READ);
        // Appending would not do, since Windows cannot shorten a file that is open for that.
        options.read(true).write(true).create(true).truncate(false);
        Self::open(path, &options)
    }

    /// Opens a file in order to remove it.
    pub fn to_remove(path: &Path) -> io::Result<Self> {
        let mut options = options_with_sharing(OTHERS_MAY_DELETE);
        // Network file systems lock only what is open for writing.
        options.write(true);
        Self::open(path, &options)
    }

    fn open(path: &Path, options: &OpenOptions) -> io::Result<Self> {
        let file = match options.open(path) {
            Ok(file) => ClaimedFile(file),
            Err(error) if is_windows_error(&error, SHARING_VIOLATION) => return Ok(Self::Taken),
            Err(error) => return Err(error),
        };
        if cfg!(windows) {
            return Ok(Self::Ours(file));
        }
        Ok(match file.try_lock() {
            Ok(()) => Self::Ours(file),
            Err(TryLockError::WouldBlock) => Self::Taken,
            Err(TryLockError::Error(_)) => Self::Unknown(file),
        })
    }
}

impl From<File> for ClaimedFile {
    fn from(file: File) -> Self {
        Self(file)
    }
}

impl Deref for ClaimedFile {
    type Target = File;

    fn deref(&self) -> &File {
        &self.0
    }
}

impl DerefMut for ClaimedFile {
    fn deref_mut(&mut self) -> &mut File {
        &mut self.0
    }
}

impl Drop for ClaimedFile {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

#[cfg(windows)]
fn options_with_sharing(mode: u32) -> OpenOptions {
    use std::os::windows::fs::OpenOptionsExt;

    let mut options = File::options();
    options.share_mode(mode);
    options
}

#[cfg(not(windows))]
fn options_with_sharing(_mode: u32) -> OpenOptions {
    File::options()
}

fn is_windows_error(error: &io::Error, code: i32) -> bool {
    cfg!(windows) && error.raw_os_error() == Some(code)
}

/// Makes a new file count as [`Claim::Taken`]. A child process can still write it.
pub fn hold(file: &File) {
    if !cfg!(windows) {
        // A file system without locks is no reason to refuse.
        let _ = file.lock();
    }
}

/// Renames a file, and replaces any other file of the new name.
pub fn replace(from: &Path, to: &Path) -> io::Result<()> {
    let is_held = |error: &io::Error| {
        is_windows_error(error, SHARING_VIOLATION)
            || (is_windows_error(error, ACCESS_DENIED) && to.is_file())
    };
    for _ in 0..TRIES {
        match fs::rename(from, to) {
            Err(error) if is_held(&error) => std::thread::sleep(PAUSE),
            renamed => return renamed,
        }
    }
    let message = "another program has it open, or it is read-only";
    Err(io::Error::new(io::ErrorKind::PermissionDenied, message))
}
