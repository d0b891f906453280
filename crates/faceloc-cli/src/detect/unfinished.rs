//! A picture has a hidden name until it is whole. A run that is stopped can leave such files, and the next clears them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use tempfile::NamedTempFile;
use walkdir::WalkDir;

use super::marked;
use super::sharing::{self, Claim};

/// A hidden name is this and some random letters and digits. Its writer holds the file.
const PREFIX: &str = ".faceloc-unfinished-";

/// Release 0.1.0 took no lock, and used a name that many programs use, so only their contents tell its files.
const RELEASED_PREFIX: &str = ".tmp";

const RANDOM_BYTES: usize = 6;

/// Far longer than a picture takes to write, since it is encoded first.
const LONGEST_WRITE: Duration = Duration::from_secs(2);

/// A hidden file that is to become `path`. It is removed if it is dropped before that.
pub fn beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut names = tempfile::Builder::new();
    let file = names.prefix(PREFIX).rand_bytes(RANDOM_BYTES).make_in(folder, |path| File::create_new(path))?;
    sharing::hold(file.as_file());
    // A file system without permissions is no reason to refuse.
    let _ = fs::metadata(path).and_then(|replaced| file.as_file().set_permissions(replaced.permissions()));
    Ok(file)
}

/// Waits for the disk first, so that not even a power cut leaves less than a whole file.
pub fn put_in_place(file: NamedTempFile, path: &Path) -> io::Result<()> {
    file.as_file().sync_all()?;
    rename(file, path)
}

/// The file's own `persist` fails on the long paths of Windows.
fn rename(mut file: NamedTempFile, path: &Path) -> io::Result<()> {
    sharing::replace(file.path(), path).map(|()| file.disable_cleanup(true))
}

pub fn cannot_save(path: &Path) -> String {
    format!("cannot save {}", path.display())
}

/// Writes a file that appears whole or not at all.
pub fn write_whole(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let write = || {
        let mut file = beside(path)?;
        parts.iter().try_for_each(|part| file.write_all(part))?;
        rename(file, path)
    };
    match write() {
        // Another run has cleared the file in the moment before it was locked.
        Err(error) if error.kind() == io::ErrorKind::NotFound => write(),
        written => written,
    }
}

/// Removes the unfinished pictures below `folder` that no run is writing.
pub fn clear(folder: &Path) {
    clear_to_depth(folder, usize::MAX);
}

/// A depth of 1 is the folder alone.
pub fn clear_to_depth(folder: &Path, depth: usize) {
    // All are listed before any is opened, so that one open file is enough.
    let entries = WalkDir::new(folder).max_depth(depth).sort_by_file_name().into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
    let candidates: Vec<PathBuf> =
        files.filter(|path| is_named(path, PREFIX) || is_named(path, RELEASED_PREFIX)).collect();
    for path in candidates {
        if let Err(error) = remove_if_abandoned(&path) {
            log::debug!("{} is not cleared: {error}", path.display());
        }
    }
}

fn is_named(path: &Path, prefix: &str) -> bool {
    let random = path.file_name().and_then(|name| name.as_encoded_bytes().strip_prefix(prefix.as_bytes()));
    random.is_some_and(|random| random.len() == RANDOM_BYTES && random.iter().all(u8::is_ascii_alphanumeric))
}

fn remove_if_abandoned(path: &Path) -> io::Result<()> {
    let is_released = is_named(path, RELEASED_PREFIX);
    if is_released && !marked::begins_like_ours(path)? {
        return Ok(());
    }
    let (file, is_certain) = match Claim::to_remove(path)? {
        Claim::Taken => return Ok(()),
        Claim::Ours(file) => (file, !is_released),
        Claim::Unknown(file) => (file, false),
    };
    if !is_certain {
        // No lock tells whether it has a writer. If it has, it is renamed in this time, and there is nothing to remove.
        let age = file.metadata()?.modified()?.elapsed().unwrap_or_default();
        thread::sleep(LONGEST_WRITE.saturating_sub(age));
    }
    fs::remove_file(path)
}
