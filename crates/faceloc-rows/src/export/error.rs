//! What can keep labels from being written.

use std::io;
use std::path::PathBuf;

use crate::overwriting::OverwriteError;

/// Why YOLO's labels were not written, or not all of them.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum ExportError {
    #[error("cannot make the folder {}: {source}", path.display())]
    MakeFolder { path: PathBuf, source: io::Error },
    #[error("cannot save {}: {source}", path.display())]
    Save { path: PathBuf, source: io::Error },
    #[error("{} is there already; --overwrite replaces it", .0.display())]
    Exists(PathBuf),
    #[error("{0:?} is not the path of an image")]
    NotAnImage(PathBuf),
    #[error("{0}")]
    Overwrite(#[from] OverwriteError),
    #[error("{0}")]
    Io(#[from] io::Error),
}
