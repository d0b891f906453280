//! What an input's pictures are called, below their folder.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use anyhow::Result;
use faceloc::internal::Photo;

use super::marked::{self, Source};
use crate::names::{contained, place};

pub enum Naming {
    Mirror(Mirror),
    /// An image on standard input is told from others by its pixels.
    Piped,
    /// A stream is told from others by its run.
    Live(Source),
}

/// Pictures lie in a tree like that of their inputs.
pub struct Mirror {
    /// The folder whose tree is mirrored.
    base: PathBuf,
    moves: OnceLock<Moves>,
}

/// The photos below this run's working folder were once below these others.
pub struct Moves {
    pub here: PathBuf,
    pub from: Vec<PathBuf>,
}

/// The start of the paths of one image's pictures, and whose they are.
pub struct Name {
    pub stem: PathBuf,
    pub source: Source,
}

impl Naming {
    pub fn live() -> Self {
        Self::Live(Source::of_bytes(
            format!("{} {:?}", std::process::id(), SystemTime::now()).as_bytes(),
        ))
    }

    pub fn name(&self, path: &Path, frame: Option<u64>, photo: &mut Photo<'_>) -> Result<Name> {
        let (word, source) = match self {
            Self::Mirror(mirror) => return mirror.name(path, frame),
            Self::Piped => ("stdin", Source::of_bytes(photo.image()?)),
            Self::Live(source) => ("live", source.clone()),
        };
        Ok(Name::new(source.own_stem(word.as_ref()), frame, source))
    }
}

impl Name {
    fn new(mut stem: PathBuf, frame: Option<u64>, source: Source) -> Self {
        if let Some(frame) = frame {
            stem.add_extension(format!("{}{frame:06}", &marked::FRAME[1..]));
        }
        Self { stem, source }
    }
}

impl Mirror {
    pub fn new(base: PathBuf) -> Self {
        Self {
            base,
            moves: OnceLock::new(),
        }
    }

    /// Comes before any name is asked for.
    pub fn note_moves(&self, moves: Moves) {
        self.moves.get_or_init(|| moves);
    }

    fn earlier_places(&self, place: &Path) -> Vec<PathBuf> {
        let Some(Moves { here, from }) = self.moves.get() else {
            return Vec::new();
        };
        let Ok(below) = place.strip_prefix(here) else {
            return Vec::new();
        };
        from.iter().map(|folder| folder.join(below)).collect()
    }

    /// An input's path below the base. It keeps its ending, so `a.jpg` and `a.png` stay apart. What links or standard
    /// input lead to outside the base goes below `_outside`, by its whole path.
    pub fn name(&self, path: &Path, frame: Option<u64>) -> Result<Name> {
        let place = place(path)?;
        let (top, rest) = place
            .strip_prefix(&self.base)
            .map_or(("_outside", &*place), |rest| ("", rest));
        let source = Source::of(&place, &self.earlier_places(&place));
        Ok(Name::new(
            Path::new(top).join(contained(rest)),
            frame,
            source,
        ))
    }
}
