//! Removes the pictures of files that have changed or gone.
//!
//! Where a picture lies depends on the folders that its run was given. So all the pictures' folders are walked, and each
//! picture's mark tells whose it is.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::extras::NamedPictures;
use super::marked::{self, Mark, Source};
use super::pictures::Pictures;
use crate::names::{RealPath, usable};

/// A picture's name starts with at least this much of its input's name.
const NAME_START_BYTES: usize = 64;

pub struct Sweep<'a> {
    /// This run's.
    pictures: Option<&'a Pictures>,
    marks: HashSet<Mark>,
    /// Only the pictures whose names start like one of the inputs' are opened.
    name_starts: HashSet<String>,
    /// The pictures that their rows name. Their marks may be from a place that the stamps do not know.
    named: Vec<PathBuf>,
}

impl<'a> Sweep<'a> {
    pub fn new(pictures: Option<&'a Pictures>) -> Self {
        Self {
            pictures,
            marks: HashSet::new(),
            name_starts: HashSet::new(),
            named: Vec::new(),
        }
    }

    pub fn add(&mut self, input: &Path, named: NamedPictures) -> Result<()> {
        if let Some(pictures) = self.pictures {
            self.marks.extend(
                pictures
                    .source_of(input)?
                    .into_iter()
                    .flat_map(Source::into_marks),
            );
        }
        self.name_starts
            .insert(name_start(&usable(input.file_name().unwrap_or_default())));
        self.named.extend(named.into_paths());
        Ok(())
    }

    /// Removes only what is in this run's folders, and tells of the rest.
    pub fn run(self) -> Result<()> {
        if self.name_starts.is_empty() {
            return Ok(());
        }
        let folders = self.pictures.map(Pictures::folders).unwrap_or_default();
        let named: HashSet<PathBuf> = self
            .named
            .iter()
            .filter_map(|path| path.real().ok())
            .collect();
        for folder in &folders {
            self.sweep_folder(folder, &named)?;
        }
        let elsewhere = named
            .iter()
            .filter(|path| !folders.iter().any(|folder| path.starts_with(folder)));
        if let Some(first) = elsewhere.min() {
            let first = first.display();
            log::warn!(
                "{first} and the like are of files that have changed or gone, and stay: their folder is not given"
            );
        }
        Ok(())
    }

    fn sweep_folder(&self, folder: &Path, named: &HashSet<PathBuf>) -> Result<()> {
        let entries = WalkDir::new(folder).max_open(1).into_iter().flatten();
        let candidates =
            entries.filter(|entry| self.name_starts.contains(&name_start(entry.file_name())));
        for picture in candidates
            .map(walkdir::DirEntry::into_path)
            .collect::<Vec<_>>()
        {
            let mark = marked::mark_of(&picture)
                .with_context(|| format!("cannot read {}", picture.display()))?;
            let Some(mark) = mark else { continue };
            if self.marks.contains(&mark) || named.contains(&picture) {
                fs::remove_file(&picture)
                    .with_context(|| format!("cannot remove {}", picture.display()))?;
                // Only an empty folder can be removed.
                let _ = picture
                    .ancestors()
                    .skip(1)
                    .take_while(|&above| above != folder)
                    .try_for_each(fs::remove_dir);
            }
        }
        Ok(())
    }
}

/// What an input's name and those of its pictures share.
fn name_start(name: &OsStr) -> String {
    let name = name.to_string_lossy();
    let stem = name.split('.').next().unwrap_or_default();
    stem[..stem.floor_char_boundary(NAME_START_BYTES)].to_lowercase()
}
