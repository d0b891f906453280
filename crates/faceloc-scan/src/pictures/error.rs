//! What can go wrong with pictures.

use std::io;
use std::path::{Path, PathBuf};

use faceloc_rows::BoxedError;

/// Why pictures cannot be saved or removed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum PictureError {
    #[error("cannot make the folder {}: {source}", path.display())]
    MakeFolder { path: PathBuf, source: io::Error },
    #[error("{} holds inputs; give pictures a folder of their own", .0.display())]
    FolderHoldsInputs(PathBuf),
    #[error("it is one of the pictures that faceloc saves, and gets none of its own")]
    InputIsAPicture,
    #[error("cannot save {}: a file that faceloc did not write is there", .0.display())]
    ForeignFile(PathBuf),
    #[error("cannot save {}: {source}", path.display())]
    Save { path: PathBuf, source: BoxedError },
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot remove {}: {source}", path.display())]
    Remove { path: PathBuf, source: io::Error },
    #[error("{0}")]
    Decode(#[from] faceloc::Error),
    #[error("{0}")]
    Io(#[from] io::Error),
}

pub type Result<T> = std::result::Result<T, PictureError>;

impl PictureError {
    pub(super) fn save(path: &Path, source: impl Into<BoxedError>) -> Self {
        Self::Save {
            path: path.into(),
            source: source.into(),
        }
    }

    pub(super) fn read(path: &Path, source: io::Error) -> Self {
        let path = path.into();
        Self::Read { path, source }
    }

    pub(super) fn remove(path: &Path, source: io::Error) -> Self {
        let path = path.into();
        Self::Remove { path, source }
    }
}
