//! Gives each planned copy its place, or a reason why it has none.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{self, Path, PathBuf};

use faceloc_saving::paths::{RealPath, case_folded, with_real_folder};
use faceloc_scan::Inputs;
use faceloc_video::{Container, is_animation};

use super::listing::{LeftOut, Listing, MediaKind, PlannedCopy};
use crate::error::{Error, Refusal};

/// The place of each input's copy.
pub struct Targets {
    /// The full path of each input's copy, or why it has none.
    places: HashMap<PathBuf, Result<PathBuf, Refusal>>,
    /// The real path of the output, or of the folder that it is in if it is one file.
    folder: PathBuf,
    is_one_file: bool,
}

impl Targets {
    /// Settles all places and makes the folder for the copies. Warns of each file that gets no
    /// copy.
    pub fn settle(inputs: &Inputs, output: &Path, overwrite: bool) -> Result<Self, Error> {
        if inputs.reads_stdin() {
            return Err(Error::InputsFromStdin);
        }
        if output.as_os_str() == "-" {
            return Err(Error::OutputToStdout);
        }
        let is_one_file = names_the_copy(output, inputs.paths())?;
        let mut targets = Self {
            places: HashMap::new(),
            folder: real_folder(output, is_one_file)?,
            is_one_file,
        };
        let folders = inputs.paths().iter().filter(|path| path.is_dir());
        let input_folders: Vec<PathBuf> = folders.filter_map(|path| path.real().ok()).collect();
        if input_folders.contains(&targets.folder) {
            return Err(Error::OutputHoldsInputs(output.into()));
        }

        let inputs = inputs.clone().without_folder(targets.own_folder());
        let mut listing = Listing::of(&inputs, input_folders.len() > 1);
        match listing.copies.first_mut() {
            Some(only) if is_one_file => rename(only, output)?,
            Some(_) => {}
            None => log::warn!("no photo or video is there to blur"),
        }
        targets.place_all(listing.copies, &input_folders, overwrite)?;
        if let Err(source) = fs::create_dir_all(&targets.folder) {
            let folder = targets.folder;
            return Err(Error::CannotMakeFolder { folder, source });
        }
        for LeftOut { path, reason } in listing.left_out {
            let is_the_output = path.real().is_ok_and(|real| real == targets.folder);
            if !is_the_output {
                log::warn!("{}: {reason}, and gets no copy", path.display());
            }
        }
        Ok(targets)
    }

    /// Keeps a walk from meeting the copies. A link, or an output above the inputs, can put some
    /// of those into a folder of inputs.
    pub fn leave_out_of(&self, inputs: Inputs) -> Inputs {
        let copies = self.places.values().flatten().map(PathBuf::as_path);
        inputs
            .without_folder(self.own_folder())
            .without_files(copies)
    }

    /// The folder that is for the copies alone, and must not be walked. A single copy has none.
    fn own_folder(&self) -> Option<&Path> {
        if self.is_one_file {
            return None;
        }
        Some(&self.folder)
    }

    /// The full path of an input's copy.
    pub fn of(&self, input: &Path) -> Result<&Path, Refusal> {
        match self.places.get(input) {
            Some(Ok(target)) => Ok(target),
            Some(Err(refusal)) => Err(refusal.clone()),
            None => Err(Refusal::Unplanned),
        }
    }

    /// Removes the unfinished files that killed runs have left among the copies.
    pub fn clear_unfinished(&self) {
        if self.is_one_file {
            faceloc_saving::clear_folder(&self.folder);
        } else {
            faceloc_saving::clear_tree(&self.folder);
        }
    }

    /// Fails if any copy would replace an input.
    fn place_all(
        &mut self,
        copies: Vec<PlannedCopy>,
        input_folders: &[PathBuf],
        overwrite: bool,
    ) -> Result<(), Error> {
        let inputs: HashSet<PathBuf> = copies.iter().flat_map(|it| full_paths(&it.input)).collect();
        let is_in_input_folder =
            |path: PathBuf| input_folders.iter().any(|it| path.starts_with(it));
        let mut taken_names = HashSet::new();
        for copy in copies {
            let target = self.folder.join(&copy.name);
            if full_paths(&target).any(|path| inputs.contains(&path)) {
                return Err(Error::WouldReplaceInput(target));
            }
            // An input that is named twice keeps its first place.
            if self.places.contains_key(&copy.input) {
                continue;
            }
            let exists = fs::symlink_metadata(&target).is_ok();
            let place = if !taken_names.insert(case_folded(&copy.name)) {
                Err(Refusal::Taken(target))
            } else if exists && full_paths(&target).any(is_in_input_folder) {
                Err(Refusal::ExistsAmongInputs(target))
            } else if exists && !overwrite {
                Err(Refusal::Exists(target))
            } else {
                Ok(target)
            };
            self.places.insert(copy.input, place);
        }
        Ok(())
    }
}

/// Whether `output` names the one copy itself, and not a folder.
fn names_the_copy(output: &Path, inputs: &[PathBuf]) -> Result<bool, Error> {
    if output.is_dir() || output.to_string_lossy().ends_with(path::is_separator) {
        return Ok(false);
    }
    if matches!(inputs, [only] if !only.is_dir()) {
        return Ok(output.extension().is_some());
    }
    if MediaKind::Video.can_be_saved_as(output) || MediaKind::Photo.can_be_saved_as(output) {
        return Err(Error::OutputIsOneFile(output.into()));
    }
    Ok(false)
}

/// The real path of the folder that the copies go into, which may not be there yet.
fn real_folder(output: &Path, is_one_file: bool) -> Result<PathBuf, Error> {
    let full = with_real_folder(output).map_err(|source| Error::OutputUnreachable {
        output: output.into(),
        source,
    })?;
    if is_one_file {
        return Ok(full.parent().unwrap_or(&full).into());
    }
    Ok(full.real().unwrap_or(full))
}

/// Gives the one copy the name that the user has chosen.
fn rename(copy: &mut PlannedCopy, output: &Path) -> Result<(), Error> {
    let is_animation_as_video = Container::of(output).is_some() && is_animation(&copy.input);
    if !is_animation_as_video && !copy.kind.can_be_saved_as(output) {
        let endings = match copy.kind {
            MediaKind::Photo => ".jpg, .png, .webp or .tif",
            MediaKind::Video => ".mp4, .mov, .mkv, .webm or .avi",
        };
        let output = output.into();
        return Err(Error::WrongEnding { output, endings });
    }
    copy.name = output.file_name().unwrap_or_default().into();
    Ok(())
}

/// The full path of a file, and of what it leads to if it is a link.
fn full_paths(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    [with_real_folder(path), path.real()].into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use faceloc_scan::Videos;
    use tempfile::TempDir;

    use super::*;

    struct Files {
        _folder: TempDir,
        root: PathBuf,
    }

    impl Files {
        fn with(names: &[&str]) -> Self {
            let folder = tempfile::tempdir().unwrap();
            let root = folder.path().real().unwrap();
            for name in names {
                let path = root.join(name);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, "contents").unwrap();
            }
            Self {
                _folder: folder,
                root,
            }
        }

        fn path(&self, name: &str) -> PathBuf {
            self.root.join(name)
        }

        fn settle(&self, inputs: &[&str], output: &str, overwrite: bool) -> Result<Targets, Error> {
            let paths = inputs.iter().map(|name| self.path(name)).collect();
            let inputs = Inputs::new(paths, Videos::All);
            Targets::settle(&inputs, &self.path(output), overwrite)
        }

        fn target(&self, targets: &Targets, input: &str) -> Result<PathBuf, Refusal> {
            targets.of(&self.path(input)).map(PathBuf::from)
        }
    }

    #[test]
    fn a_copy_keeps_its_path_and_gets_an_ending_that_can_be_written() {
        let files = Files::with(&["a/b/c.png", "a/d.heic", "e/f.wmv"]);
        let of_one = files.settle(&["a"], "out", false).unwrap();
        assert_eq!(
            files.target(&of_one, "a/b/c.png"),
            Ok(files.path("out/b/c.png"))
        );
        assert_eq!(
            files.target(&of_one, "a/d.heic"),
            Ok(files.path("out/d.heic.jpg"))
        );
        assert_eq!(files.target(&of_one, "e/f.wmv"), Err(Refusal::Unplanned));

        let of_two = files.settle(&["a", "e"], "out", false).unwrap();
        assert_eq!(
            files.target(&of_two, "e/f.wmv"),
            Ok(files.path("out/e/f.wmv.mp4"))
        );
    }

    #[test]
    fn a_place_that_is_taken_costs_one_copy() {
        let files = Files::with(&["a/x.jpg", "b/x.jpg", "out/x.jpg"]);
        let place = files.path("out/x.jpg");
        let careful = files.settle(&["a/x.jpg", "b/x.jpg"], "out", false).unwrap();
        assert_eq!(
            files.target(&careful, "a/x.jpg"),
            Err(Refusal::Exists(place.clone()))
        );

        let overwriting = files.settle(&["a/x.jpg", "b/x.jpg"], "out", true).unwrap();
        assert_eq!(files.target(&overwriting, "a/x.jpg"), Ok(place.clone()));
        assert_eq!(
            files.target(&overwriting, "b/x.jpg"),
            Err(Refusal::Taken(place))
        );
    }

    #[test]
    fn a_copy_that_lands_among_the_inputs_is_no_input() {
        let files = Files::with(&["a/a/x.jpg"]);
        let targets = files.settle(&["a"], "", false).unwrap();
        let copy = files.target(&targets, "a/a/x.jpg").unwrap();
        assert_eq!(copy, files.path("a/x.jpg"));

        fs::write(copy, "the copy").unwrap();
        let inputs = targets.leave_out_of(Inputs::new(vec![files.path("a")], Videos::All));
        let met: Vec<PathBuf> = inputs.walk().all().map(|it| it.path().into()).collect();
        assert_eq!(met, ["a", "a/a", "a/a/x.jpg"].map(|name| files.path(name)));
    }

    #[test]
    fn no_run_starts_that_would_write_over_an_input() {
        let files = Files::with(&["a/x.jpg"]);
        let onto_itself = files.settle(&["a/x.jpg"], "a/x.jpg", true);
        assert!(matches!(onto_itself, Err(Error::WouldReplaceInput(_))));
        let into_itself = files.settle(&["a"], "a", true);
        assert!(matches!(into_itself, Err(Error::OutputHoldsInputs(_))));
    }
}
