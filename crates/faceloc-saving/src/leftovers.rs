//! Removes the unfinished files that killed runs have left, and none that a run is still writing.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, thread};

use walkdir::WalkDir;

use crate::sharing::Claim;
use crate::unfinished::{folder_of, has_hidden_name};

/// A file that has not changed for this long has no writer.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Removes abandoned unfinished files from the folder that `file` is in.
pub fn clear_beside(file: &Path) {
    clear_folder(folder_of(file));
}

/// Removes abandoned unfinished files from one folder.
pub fn clear_folder(folder: &Path) {
    clear(WalkDir::new(folder).max_depth(1));
}

/// Removes abandoned unfinished files from a folder and from all folders below it.
pub fn clear_tree(folder: &Path) {
    clear(WalkDir::new(folder));
}

fn clear(walk: WalkDir) {
    // All files are listed before any is opened, so that one open file is enough.
    let mut leftovers: Vec<PathBuf> = Vec::new();
    for entry in walk.max_open(1).into_iter().flatten() {
        if entry.file_type().is_file() && has_hidden_name(entry.path()) {
            leftovers.push(entry.into_path());
        }
    }
    for path in leftovers {
        if let Err(error) = remove_if_abandoned(&path) {
            log::debug!("{} is not cleared: {error}", path.display());
        }
    }
}

fn remove_if_abandoned(path: &Path) -> io::Result<()> {
    // The claim is held until the file is gone.
    let claim = Claim::to_remove(path)?;
    let is_abandoned = match &claim {
        Claim::Ours(_) => true,
        Claim::Taken => false,
        Claim::Unknown(file) => stays_unchanged(file)?,
    };
    if is_abandoned {
        fs::remove_file(path)?;
    }
    Ok(())
}

/// Watches a file for as long as a writer may pause. This is for file systems without locks.
fn stays_unchanged(file: &File) -> io::Result<bool> {
    let modified = file.metadata()?.modified()?;
    let quiet_so_far = modified.elapsed().unwrap_or_default();
    thread::sleep(LONGEST_PAUSE.saturating_sub(quiet_so_far));
    Ok(file.metadata()?.modified()? == modified)
}
