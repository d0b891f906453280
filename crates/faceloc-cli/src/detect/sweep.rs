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
use super::marked::{self, Source};
use super::pictures::Pictures;
use crate::names::{RealPath, place, usable};

/// A picture's name starts with at least this much of its input's name.
const NAME_START_BYTES: usize = 64;

#[derive(Default)]
pub struct Sweep {
    sources: HashSet<Source>,
    /// Only the pictures whose names start like one of the inputs' are opened.
    name_starts: HashSet<String>,
    /// The pictures that their rows name. If the photos have moved, their marks still have the earlier paths.
    named: Vec<PathBuf>,
}

impl Sweep {
    pub fn add(&mut self, input: &Path, named: NamedPictures) -> Result<()> {
        self.sources.insert(Source::of(&place(input)?));
        self.name_starts.insert(name_start(&usable(input.file_name().unwrap_or_default())));
        self.named.extend(named.into_paths());
        Ok(())
    }

    /// Removes only what is in the folders of `pictures`, and tells of the rest.
    pub fn run(self, pictures: Option<&Pictures>) -> Result<()> {
        if self.sources.is_empty() {
            return Ok(());
        }
        let folders = pictures.map(Pictures::folders).unwrap_or_default();
        let named: HashSet<PathBuf> = self.named.iter().filter_map(|path| path.real().ok()).collect();
        for folder in &folders {
            self.sweep_folder(folder, &named)?;
        }
        let elsewhere = named.iter().filter(|path| !folders.iter().any(|folder| path.starts_with(folder)));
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
        let candidates = entries.filter(|entry| self.name_starts.contains(&name_start(entry.file_name())));
        for picture in candidates.map(walkdir::DirEntry::into_path).collect::<Vec<_>>() {
            let source = marked::source_of(&picture).with_context(|| format!("cannot read {}", picture.display()))?;
            let Some(source) = source else { continue };
            if self.sources.contains(&source) || named.contains(&picture) {
                fs::remove_file(&picture).with_context(|| format!("cannot remove {}", picture.display()))?;
                // Only an empty folder can be removed.
                let _ = picture.ancestors().skip(1).take_while(|&above| above != folder).try_for_each(fs::remove_dir);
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
