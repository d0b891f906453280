//! Tells a walk which files are the pictures that faceloc has saved in a run's own folders.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fs, io};

use faceloc::internal::pipeline::RetryGate;
use faceloc_saving::paths::{RealPath, is_missing, with_real_folder};
use walkdir::WalkDir;

use crate::mark::is_marked;

/// The folders that a run saves pictures in.
#[derive(Debug)]
pub struct PictureFolders {
    real: Vec<PathBuf>,
    /// Where the links in them lead, since pictures are saved through those too. Finding them takes
    /// a listing of all pictures, so that waits until a picture is met anywhere else.
    linked: OnceLock<Vec<PathBuf>>,
}

impl PictureFolders {
    /// Takes those of the `given` folders that exist.
    pub fn new(given: &[PathBuf]) -> Self {
        Self {
            real: given.iter().filter_map(|path| path.real().ok()).collect(),
            linked: OnceLock::new(),
        }
    }

    /// Whether a listed file is a saved picture in these folders.
    pub fn has_picture(&self, file: &Path, gate: &RetryGate) -> io::Result<bool> {
        if self.real.is_empty() {
            return Ok(false);
        }
        let Ok(full_path) = with_real_folder(file) else {
            return Ok(false);
        };
        let is_within = |folders: &[PathBuf]| folders.iter().any(|it| full_path.starts_with(it));
        if is_within(&self.real) {
            return is_marked_or_gone(file, gate);
        }
        if !has_two_endings(file) || !is_marked_or_gone(file, gate)? {
            return Ok(false);
        }
        Ok(is_within(self.linked.get_or_init(|| self.find_linked())))
    }

    fn find_linked(&self) -> Vec<PathBuf> {
        let walk = |folder| WalkDir::new(folder).follow_links(true).max_open(1);
        let entries = self.real.iter().flat_map(walk).flatten();
        let links = entries.filter(|it| it.path_is_symlink() && it.file_type().is_dir());
        links.filter_map(|link| link.path().real().ok()).collect()
    }
}

/// A picture's name ends in its kind and its format, as in `face1.jpg`. Most photos' names do not,
/// and so they need not be opened.
fn has_two_endings(file: &Path) -> bool {
    file.with_extension("").extension().is_some()
}

/// The run itself removes the crops of faces that it does not find again, possibly after the walk
/// has listed them. The mark is read first, so that none can go unnoticed between the two looks.
fn is_marked_or_gone(file: &Path, gate: &RetryGate) -> io::Result<bool> {
    let has_gone = || fs::symlink_metadata(file).is_err_and(|error| is_missing(&error));
    Ok(gate.attempt_io(|| is_marked(file))? || has_gone())
}
