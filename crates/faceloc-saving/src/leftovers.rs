//! Removes the unfinished files that killed runs have left, and none that a run is still writing.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, thread};

use walkdir::WalkDir;

use super::folder_of;
use super::sharing::Claim;
use super::unfinished::has_hidden_name;

/// A file that has not grown for this long has no writer.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Clears the folder that `file` is in.
pub fn clear_beside(file: &Path) {
    clear_folder(folder_of(file));
}

/// Clears one folder.
pub fn clear_folder(folder: &Path) {
    clear(WalkDir::new(folder).max_depth(1));
}

/// Clears a folder and all below it.
pub fn clear_tree(folder: &Path) {
    clear(WalkDir::new(folder));
}

fn clear(walk: WalkDir) {
    // All are listed before any is opened, so that one open file is enough.
    let files = walk
        .max_open(1)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let leftovers: Vec<PathBuf> = files
        .map(|entry| entry.into_path())
        .filter(|path| has_hidden_name(path))
        .collect();
    for path in leftovers {
        if let Err(error) = remove_if_abandoned(&path) {
            log::debug!("{} is not cleared: {error}", path.display());
        }
    }
}

fn remove_if_abandoned(path: &Path) -> io::Result<()> {
    match Claim::to_remove(path)? {
        Claim::Taken => Ok(()),
        Claim::Ours(_locked) => fs::remove_file(path),
        Claim::Unknown(file) => {
            // No lock tells whether it has a writer, so we watch whether it changes.
            let modified = file.metadata()?.modified()?;
            thread::sleep(LONGEST_PAUSE.saturating_sub(modified.elapsed().unwrap_or_default()));
            if file.metadata()?.modified()? != modified {
                return Ok(());
            }
            fs::remove_file(path)
        }
    }
}
