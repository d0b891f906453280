//! Decides what an input's pictures are called, below their folder.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;
use std::{io, process};

use faceloc::internal::Photo;
use faceloc_saving::paths::{RealPath, common_folder, made_relative, with_real_folder};

use super::error::Result;
use super::owner::{FRAME_PREFIX, Owner};
use crate::walk::Inputs;

/// The folder for the pictures of inputs that lie outside the tree that is mirrored.
const OUTSIDE: &str = "_outside";

/// What a run searches, which decides how its pictures are named.
#[derive(Clone, Copy)]
pub enum PictureInputs<'a> {
    /// Files and folders, whose tree the pictures mirror.
    Files(&'a Inputs),
    /// One image on standard input.
    PipedImage,
    /// A live stream.
    Live,
}

impl PictureInputs<'_> {
    /// The real path of each named folder, and of the folder of each named file.
    pub(super) fn folders(self) -> Vec<PathBuf> {
        let Self::Files(inputs) = self else {
            return Vec::new();
        };
        let folder_of = |path: &PathBuf| {
            if path.is_dir() {
                path.real().ok()
            } else {
                Some(with_real_folder(path).ok()?.parent()?.into())
            }
        };
        let existing = inputs.paths().iter().filter(|path| path.exists());
        existing.filter_map(folder_of).collect()
    }
}

pub enum Naming {
    Mirror(Mirror),
    /// An image on standard input is told from others by its pixels.
    PipedImage,
    /// A stream is told from others by the run that reads it.
    Live(Owner),
}

/// How the pictures of one image are named and marked.
pub struct PictureName {
    /// Their path below a folder of pictures, without the ending that tells their kind.
    pub stem: PathBuf,
    pub owner: Owner,
}

impl PictureName {
    fn new(stem: PathBuf, frame: Option<u64>, owner: Owner) -> Self {
        let mut stem = stem.into_os_string();
        if let Some(frame) = frame {
            stem.push(format!("{FRAME_PREFIX}{frame:06}"));
        }
        let stem = stem.into();
        Self { stem, owner }
    }

    /// The stem in `folder` that is free for a picture with this `ending`.
    pub fn stem_in(&self, folder: &Path, ending: &str) -> Result<PathBuf> {
        self.owner.free_stem(folder.join(&self.stem), ending)
    }

    /// The path in `folder` of the picture with this `ending`.
    pub fn path_in(&self, folder: &Path, ending: &str) -> Result<PathBuf> {
        Ok(self.stem_in(folder, ending)?.with_added_extension(ending))
    }
}

impl Naming {
    /// `input_folders` are the [folders](PictureInputs::folders) of the `inputs`.
    pub fn new(inputs: PictureInputs<'_>, mut input_folders: Vec<PathBuf>) -> Self {
        match inputs {
            PictureInputs::PipedImage => Self::PipedImage,
            PictureInputs::Live => {
                let run = format!("{} {:?}", process::id(), SystemTime::now());
                Self::Live(Owner::of_bytes(run.as_bytes()))
            }
            PictureInputs::Files(inputs) => {
                // The paths in a list are not known yet, and mostly start from the working folder.
                if inputs.reads_stdin() {
                    input_folders.extend(Path::new(".").real());
                }
                let base = input_folders.into_iter().reduce(common_folder);
                Self::Mirror(Mirror {
                    base: base.unwrap_or_default(),
                    moves: OnceLock::new(),
                })
            }
        }
    }

    /// The mirror, if the inputs are files.
    pub fn mirror(&self) -> Option<&Mirror> {
        match self {
            Self::Mirror(mirror) => Some(mirror),
            Self::PipedImage | Self::Live(_) => None,
        }
    }

    pub fn name(
        &self,
        path: &Path,
        frame: Option<u64>,
        photo: &mut Photo<'_>,
    ) -> Result<PictureName> {
        let (word, owner) = match self {
            Self::Mirror(mirror) => return Ok(mirror.name(path, frame)?),
            Self::PipedImage => ("stdin", Owner::of_bytes(photo.image()?)),
            Self::Live(owner) => ("live", owner.clone()),
        };
        Ok(PictureName::new(
            owner.unique_stem(word.as_ref()),
            frame,
            owner,
        ))
    }
}

/// Puts pictures into a tree like that of their inputs.
pub struct Mirror {
    /// The folder whose tree is mirrored.
    base: PathBuf,
    moves: OnceLock<Moves>,
}

/// Says that the photos below the folder `to` were once below the folders `from`.
pub struct Moves {
    pub from: Vec<PathBuf>,
    pub to: PathBuf,
}

impl Mirror {
    /// Call this before any name is asked for.
    pub fn note_moves(&self, moves: Moves) {
        self.moves.get_or_init(|| moves);
    }

    /// The stem is the input's path below the base, with its ending, so that `a.jpg` and `a.png`
    /// stay apart. Links and standard input can lead out of the base, and then the whole path
    /// counts.
    pub fn name(&self, path: &Path, frame: Option<u64>) -> io::Result<PictureName> {
        let full_path = with_real_folder(path)?;
        let stem = match full_path.strip_prefix(&self.base) {
            Ok(below_base) => made_relative(below_base),
            Err(_) => Path::new(OUTSIDE).join(made_relative(&full_path)),
        };
        let owner = Owner::of_file(&full_path, &self.earlier_paths(&full_path));
        Ok(PictureName::new(stem, frame, owner))
    }

    fn earlier_paths(&self, full_path: &Path) -> Vec<PathBuf> {
        let Some(Moves { from, to }) = self.moves.get() else {
            return Vec::new();
        };
        let Ok(below) = full_path.strip_prefix(to) else {
            return Vec::new();
        };
        from.iter().map(|folder| folder.join(below)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stem_is_the_path_below_the_base_or_else_the_whole_path() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().real().unwrap();
        let mirror = Mirror {
            base: root.join("in"),
            moves: OnceLock::new(),
        };
        let inside = mirror.name(&root.join("in/a/b.mp4"), Some(7)).unwrap();
        assert_eq!(inside.stem, Path::new("a/b.mp4.frame000007"));
        let outside = mirror.name(&root.join("out/c.jpg"), None).unwrap();
        assert!(outside.stem.starts_with(OUTSIDE) && outside.stem.ends_with("out/c.jpg"));
    }
}
