//! What can go wrong with a file of rows.

use std::io;
use std::path::{Path, PathBuf};

use crate::causes::BoxedError;
use crate::overwriting::OverwriteError;

/// Why a file of rows cannot be opened, resumed or written.
///
/// The messages that speak of "it" or "this file" come inside [`Self::Open`], which names the file.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum StoreError {
    #[error("{}: {source}", path.display())]
    Open { path: PathBuf, source: Box<Self> },
    #[error("cannot write to {}: {source}", path.display())]
    WriteRows { path: PathBuf, source: Box<Self> },
    #[error("cannot read {}: {source}", path.display())]
    ReadCompanion { path: PathBuf, source: io::Error },
    #[error("cannot write {}: {source}", path.display())]
    WriteCompanion { path: PathBuf, source: io::Error },
    #[error("the rows that were tried again are in it twice, until --resume is run again: {0}")]
    DropRetried(#[source] Box<Self>),

    #[error("this file is the input, and is not overwritten")]
    IsTheInput,
    #[error("this file is not empty; --resume goes on with it, and --overwrite replaces it")]
    HasEarlierRun,
    #[error("this file is not empty; --overwrite replaces it")]
    NotEmpty,
    #[cfg_attr(not(windows), error("another faceloc is writing to this file"))]
    #[cfg_attr(
        windows,
        error("another faceloc is writing to this file, or another program holds it")
    )]
    InUse,
    #[error("line {0} is not one of faceloc's rows, so the file is left as it is")]
    ForeignLine(u64),

    #[error("{} is not faceloc's, and is in the way", .0.display())]
    ForeignSettings(PathBuf),
    #[error("{} is in the way: it is not faceloc's, or is from a newer one", .0.display())]
    ForeignStamps(PathBuf),
    #[error(
        "its settings are unknown, so it cannot be resumed: {} is missing or not whole",
        .0.display()
    )]
    MissingSettings(PathBuf),
    #[error("it was made by a newer faceloc, or {} is not faceloc's", .0.display())]
    NewerSettings(PathBuf),
    #[error("it was made with other settings: {0}; give the same flags, or write to a new file")]
    OtherSettings(String),

    #[error("its paths start from {}, so run {flag} there", folder.display())]
    OtherWorkingFolder { folder: PathBuf, flag: &'static str },
    #[error(
        "most of its files are not here, so its paths may start from another folder; run --update \
         there, or run --resume once to say that this is the one"
    )]
    UnknownWorkingFolder,

    #[error("{0}")]
    Overwrite(#[from] OverwriteError),
    #[error("{0}")]
    RemovePictures(#[source] BoxedError),
    #[error("{0}")]
    Json(#[from] serde_json::Error),
    #[error("{0}")]
    Io(#[from] io::Error),
}

pub type Result<T> = std::result::Result<T, StoreError>;

impl StoreError {
    pub(super) fn write_rows(path: &Path, source: impl Into<Self>) -> Self {
        Self::WriteRows {
            path: path.into(),
            source: Box::new(source.into()),
        }
    }

    pub(super) fn read_companion(path: &Path, source: io::Error) -> Self {
        let path = path.into();
        Self::ReadCompanion { path, source }
    }

    pub(super) fn write_companion(path: &Path, source: io::Error) -> Self {
        let path = path.into();
        Self::WriteCompanion { path, source }
    }
}
