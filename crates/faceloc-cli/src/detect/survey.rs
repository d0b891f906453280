//! The inputs of an update as they are now, which the rows of earlier runs are held against.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::inputs::{Input, Inputs};
use super::row_file::{Key, RowFile};
use super::stamps::Stamp;
use crate::names::folded_on_windows;
use faceloc_video::is_video_in_folder;

pub struct Survey {
    inputs: Inputs,
    /// The full paths that were named.
    roots: Vec<PathBuf>,
    files: HashMap<Key, Present>,
}

struct Present {
    /// Its place in the walk.
    rank: usize,
    /// A file that cannot be looked at has none.
    stamp: Option<Stamp>,
}

/// What has become of a file that has a row.
pub enum Whereabouts {
    /// It is one of this run's inputs.
    Input(Stamp),
    /// It is within the named folders, and this run passes it over, as it does a video without `--video`.
    PassedOver(Stamp),
    /// It is not within the named folders, or cannot be reached just now.
    Unknown,
    /// It is missing below this folder, which is there.
    MissingFrom(PathBuf),
}

impl Survey {
    /// It fails if a named folder is missing or empty, as a share is that is not mounted.
    pub fn of(inputs: &Inputs) -> Result<Self> {
        ensure!(
            !inputs.reads_stdin(),
            "--update needs its folders on the command line"
        );
        let mut survey = Self {
            inputs: inputs.clone(),
            roots: Vec::new(),
            files: HashMap::new(),
        };
        for root in &inputs.paths {
            let refusal = |why: &str| {
                format!(
                    "{}: {why}, so nothing is updated; is it mounted?",
                    root.display()
                )
            };
            fs::metadata(root).with_context(|| refusal("it cannot be reached"))?;
            ensure!(
                survey.add(root)? > 0,
                refusal("this folder is empty of images, or cannot be read")
            );
        }
        Ok(survey)
    }

    /// Returns how many of its files can be looked at.
    fn add(&mut self, root: &Path) -> Result<usize> {
        let mut stamped = 0;
        for input in self.inputs.only(root).walk().all() {
            let (path, stamp) = match &input {
                Input::Image(path) | Input::Video(path) => (path, Stamp::of(path)),
                Input::Unreadable(path, _) => (path, None),
                Input::Folder(_) | Input::Other(_) => continue,
            };
            stamped += usize::from(stamp.is_some());
            let rank = self.files.len() + 1;
            self.files
                .entry(Key::of(path))
                .or_insert(Present { rank, stamp });
        }
        self.roots
            .push(folded_on_windows(&std::path::absolute(root)?));
        Ok(stamped)
    }

    /// Puts the rows in the order that a new run would give them. A row of another input stays behind its neighbour.
    pub fn sort(&self, file: &mut RowFile) -> Result<()> {
        let mut rank = 0;
        file.rearrange(|row, _| {
            rank = self
                .files
                .get(&Key::of(&row.path.path()))
                .map_or(rank, |present| present.rank);
            Some(rank)
        })
    }

    pub fn locate(&self, path: &Path) -> Whereabouts {
        if let Some(present) = self.files.get(&Key::of(path)) {
            return present
                .stamp
                .map_or(Whereabouts::Unknown, Whereabouts::Input);
        }
        if !self.holds(path) {
            return Whereabouts::Unknown;
        }
        if !is_missing(path) {
            return Stamp::of(path).map_or(Whereabouts::Unknown, Whereabouts::PassedOver);
        }
        for folder in path.ancestors().skip(1) {
            let folder = if folder.as_os_str().is_empty() {
                Path::new(".")
            } else {
                folder
            };
            if !is_missing(folder) {
                return Whereabouts::MissingFrom(folder.into());
            }
            // A link that leads nowhere may lead to a share that is not mounted.
            if folder.is_symlink() {
                break;
            }
        }
        Whereabouts::Unknown
    }

    /// Whether a folder may be the mount point of a share that is not mounted: nothing of a photo library is in it.
    pub fn looks_unmounted(&self, folder: &Path) -> bool {
        let is_sidecar = |path: &Path| {
            path.extension()
                .is_some_and(|ending| ending.eq_ignore_ascii_case("xmp"))
        };
        let is_of_a_library = |input: Input| match input {
            Input::Image(_) | Input::Video(_) => true,
            Input::Other(path) => is_sidecar(&path) || is_video_in_folder(&path),
            Input::Folder(_) | Input::Unreadable(..) => false,
        };
        folder.is_dir() && !self.inputs.only(folder).walk().all().any(is_of_a_library)
    }

    fn holds(&self, path: &Path) -> bool {
        let Ok(path) = std::path::absolute(path) else {
            return false;
        };
        let path = folded_on_windows(&path);
        self.roots.iter().any(|root| path.starts_with(root))
    }
}

fn is_missing(path: &Path) -> bool {
    fs::metadata(path)
        .is_err_and(|error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory))
}
