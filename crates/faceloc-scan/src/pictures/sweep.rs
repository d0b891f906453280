//! Removes the pictures of files that have changed or gone.
//!
//! Where a picture lies depends on the folders that its run was given. So a whole folder of
//! pictures is walked, and each picture's mark tells whose it is.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use faceloc_saving::paths::portable_name;
use walkdir::{DirEntry, WalkDir};

use super::error::{PictureError, Result};
use super::naming::Mirror;
use crate::mark::Mark;

/// A picture's name starts with at least this much of its input's name.
const NAME_START_BYTES: usize = 64;

pub struct Sweep<'a> {
    marks: HashSet<Mark>,
    /// Only the pictures whose names start like one of the inputs' are opened.
    name_starts: HashSet<String>,
    /// The pictures that the inputs' rows name. These go whatever their mark, since that may be
    /// from a place that the stamps do not know.
    named: &'a HashSet<PathBuf>,
}

impl<'a> Sweep<'a> {
    pub fn new(inputs: &[PathBuf], named: &'a HashSet<PathBuf>, mirror: &Mirror) -> Result<Self> {
        let mut marks = HashSet::new();
        let mut name_starts = HashSet::new();
        for input in inputs {
            marks.extend(mirror.name(input, None)?.owner.marks().cloned());
            let name = portable_name(input.file_name().unwrap_or_default());
            name_starts.insert(name_start(&name));
        }
        Ok(Self {
            marks,
            name_starts,
            named,
        })
    }

    /// Removes the inputs' pictures below `folder`, and the subfolders that this leaves empty.
    pub fn clear(&self, folder: &Path) -> Result<()> {
        let entries = WalkDir::new(folder).max_open(1).into_iter().flatten();
        let candidates: Vec<PathBuf> = entries
            .filter(|entry| self.name_starts.contains(&name_start(entry.file_name())))
            .map(DirEntry::into_path)
            .collect();
        for picture in candidates {
            let mark = Mark::read(&picture).map_err(|error| PictureError::read(&picture, error))?;
            let Some(mark) = mark else {
                continue;
            };
            if self.marks.contains(&mark) || self.named.contains(&picture) {
                fs::remove_file(&picture).map_err(|error| PictureError::remove(&picture, error))?;
                remove_empty_folders(&picture, folder);
            }
        }
        Ok(())
    }
}

/// Removes the folders between a picture and `top`, as far up as they are empty.
fn remove_empty_folders(picture: &Path, top: &Path) {
    for folder in picture.ancestors().skip(1) {
        if folder == top || fs::remove_dir(folder).is_err() {
            return;
        }
    }
}

/// What the name of an input and the names of its pictures have in common.
fn name_start(name: &OsStr) -> String {
    let name = name.to_string_lossy();
    let before_dot = name.split('.').next().unwrap_or_default();
    before_dot[..before_dot.floor_char_boundary(NAME_START_BYTES)].to_lowercase()
}
