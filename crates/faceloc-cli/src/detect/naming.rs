//! What an input's pictures are called, below their folder.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use faceloc::described::Photo;

use super::marked::{self, Source};
use crate::names::{contained, place};

pub enum Naming {
    /// The tree below this folder is mirrored.
    Mirror(PathBuf),
    /// An image on standard input is told from others by its pixels.
    Piped,
    /// A stream is told from others by its run.
    Live(Source),
}

/// The start of the paths of one image's pictures, and whose they are.
pub struct Name {
    pub stem: PathBuf,
    pub source: Source,
}

impl Naming {
    pub fn live() -> Self {
        Self::Live(Source::of_bytes(format!("{} {:?}", std::process::id(), SystemTime::now()).as_bytes()))
    }

    pub fn name(&self, path: &Path, frame: Option<u64>, photo: &mut Photo<'_>) -> Result<Name> {
        let (word, source) = match self {
            Self::Mirror(base) => return Name::mirrored(base, path, frame),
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

    /// An input's path below the base. It keeps its ending, so `a.jpg` and `a.png` stay apart. What links or standard
    /// input lead to outside the base goes below `_outside`, by its whole path.
    pub fn mirrored(base: &Path, path: &Path, frame: Option<u64>) -> Result<Self> {
        let place = place(path)?;
        let (top, rest) = place.strip_prefix(base).map_or(("_outside", &*place), |rest| ("", rest));
        Ok(Self::new(Path::new(top).join(contained(rest)), frame, Source::of(&place)))
    }
}
