//! The inputs of an update as they are now, which the rows of earlier runs are compared with.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use faceloc_rows::Stamp;
use faceloc_rows::store::{CurrentInputs, PathKey, Whereabouts};
use faceloc_saving::paths::{self, case_folded_on_windows};
use faceloc_video::is_video_in_folder;

use super::input::Input;
use super::inputs::Inputs;
use crate::error::Error;

/// The place and the stamp of each of a run's inputs, from a walk before the run.
pub struct InputSnapshot {
    inputs: Inputs,
    /// The full paths that were named.
    roots: Vec<PathBuf>,
    files: HashMap<PathKey, ListedFile>,
}

struct ListedFile {
    /// The file's place in the walk, counted from 1.
    rank: u64,
    /// A file that cannot be looked at has none.
    stamp: Option<Stamp>,
}

impl InputSnapshot {
    /// Walks the inputs. Fails if a named folder is missing or empty, as a share is that is not
    /// mounted, since an update would then drop all its rows.
    pub fn take(inputs: &Inputs) -> Result<Self, Error> {
        if inputs.reads_stdin() {
            return Err(Error::UpdateFromStandardInput);
        }
        let mut snapshot = Self {
            inputs: inputs.clone(),
            roots: Vec::new(),
            files: HashMap::new(),
        };
        for root in inputs.paths() {
            let full_path = fs::metadata(root).and_then(|_| std::path::absolute(root));
            let full_path = full_path.map_err(|source| Error::UpdateUnreachable {
                path: root.clone(),
                source,
            })?;
            if snapshot.add_files(root) == 0 {
                return Err(Error::UpdateEmpty(root.clone()));
            }
            snapshot.roots.push(case_folded_on_windows(&full_path));
        }
        Ok(snapshot)
    }

    /// Adds the inputs below `root`, and returns how many of them can be looked at.
    fn add_files(&mut self, root: &Path) -> usize {
        let mut stamped = 0;
        for input in self.inputs.only(root).walk().all() {
            let stamp = match &input {
                Input::Image(path) | Input::Video(path) => Stamp::of(path),
                Input::Unreadable(..) => None,
                Input::Folder(_) | Input::Other(_) => continue,
            };
            stamped += usize::from(stamp.is_some());
            let rank = self.files.len() as u64 + 1;
            let entry = self.files.entry(PathKey::of(input.path()));
            entry.or_insert(ListedFile { rank, stamp });
        }
        stamped
    }

    fn is_within_roots(&self, path: &Path) -> bool {
        let Ok(full_path) = std::path::absolute(path) else {
            return false;
        };
        let full_path = case_folded_on_windows(&full_path);
        self.roots.iter().any(|root| full_path.starts_with(root))
    }
}

impl CurrentInputs for InputSnapshot {
    fn rank(&self, path: &Path) -> Option<u64> {
        Some(self.files.get(&PathKey::of(path))?.rank)
    }

    fn locate(&self, path: &Path) -> Whereabouts {
        if let Some(file) = self.files.get(&PathKey::of(path)) {
            return file.stamp.map_or(Whereabouts::Unknown, Whereabouts::Input);
        }
        if !self.is_within_roots(path) {
            return Whereabouts::Unknown;
        }
        if !is_missing(path) {
            return Stamp::of(path).map_or(Whereabouts::Unknown, Whereabouts::PassedOver);
        }
        nearest_existing_folder(path).map_or(Whereabouts::Unknown, Whereabouts::MissingFrom)
    }

    /// A folder looks so if nothing of a photo library is in it.
    fn looks_unmounted(&self, folder: &Path) -> bool {
        let mut contents = self.inputs.only(folder).walk().all();
        folder.is_dir() && !contents.any(|input| belongs_to_a_library(&input))
    }
}

fn is_missing(path: &Path) -> bool {
    fs::metadata(path).is_err_and(|error| paths::is_missing(&error))
}

/// Gives up at a link that leads nowhere, since it may lead to a share that is not mounted.
fn nearest_existing_folder(path: &Path) -> Option<PathBuf> {
    for mut folder in path.ancestors().skip(1) {
        if folder.as_os_str().is_empty() {
            folder = Path::new(".");
        }
        if !is_missing(folder) {
            return Some(folder.into());
        }
        if folder.is_symlink() {
            break;
        }
    }
    None
}

fn belongs_to_a_library(input: &Input) -> bool {
    match input {
        Input::Image(_) | Input::Video(_) => true,
        Input::Other(path) => {
            let ending = path.extension().unwrap_or_default();
            ending.eq_ignore_ascii_case("xmp") || is_video_in_folder(path)
        }
        Input::Folder(_) | Input::Unreadable(..) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::super::input::Videos;
    use super::*;

    #[test]
    fn a_file_is_gone_only_if_it_is_missing_from_a_named_folder() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("photos");
        fs::create_dir_all(root.join("share")).unwrap();
        let inputs = Inputs::new(vec![root.clone()], Videos::Named);
        let refusal = InputSnapshot::take(&inputs);
        assert!(matches!(refusal, Err(Error::UpdateEmpty(_))));

        fs::write(root.join("a.jpg"), "").unwrap();
        let snapshot = InputSnapshot::take(&inputs).unwrap();
        let locate = |name: &str| snapshot.locate(&folder.path().join(name));
        assert!(matches!(locate("photos/a.jpg"), Whereabouts::Input(_)));
        assert!(matches!(locate("other/b.jpg"), Whereabouts::Unknown));
        assert!(matches!(locate("photos/x/b.jpg"), Whereabouts::MissingFrom(at) if at == root));
        assert!(snapshot.looks_unmounted(&root.join("share")));
        assert!(!snapshot.looks_unmounted(&root));
    }
}
