//! What can go wrong with a whole job. Each message includes its cause.

use std::io;
use std::path::{Path, PathBuf};

/// Why faces cannot be named or sorted.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("{0}")]
    Engine(#[from] faceloc::Error),
    #[error("{0}")]
    Scan(#[from] faceloc_scan::Error),
    #[error("{0}")]
    Rows(#[from] faceloc_rows::ReadError),
    #[error(
        "the faces are from {faces}, and the encoder is {given}; these cannot be compared, so \
         take one encoder for all"
    )]
    OtherEncoder { faces: String, given: String },
    #[error(
        "the faces are from {0}, which is not a published encoder, and the known photos need it \
         too; give its file with --encoder"
    )]
    EncoderNotAtHand(String),
    #[error("the rows have changed while they were read")]
    RowsChanged,
    #[error("a face has no embedding or encoding; find it with a detector that has an encoder")]
    NoNumbers,
    #[error(
        "{}: this folder is not empty, and faceloc has not sorted faces into it; name a new one, \
         or name it with --known too if it has a folder for each person",
        .0.display()
    )]
    ForeignFolder(PathBuf),
    #[error("{}: a file that faceloc did not write is there; move it away", .0.display())]
    ForeignFile(PathBuf),
    #[error("{}: another run is sorting faces into this folder", .0.display())]
    Busy(PathBuf),
    #[error(
        "{}: {cause}, so nothing is sorted: the people in it would get second folders",
        path.display()
    )]
    Unreadable { path: PathBuf, cause: String },
    #[error("{}: the folder of people has gone; is it mounted?", .0.display())]
    FolderGone(PathBuf),
    #[error("the name {0}")]
    UnusableName(&'static str),
    #[error(
        "{}: this is one person's folder, so nobody can be registered in it; give --known the \
         folder that has a folder for each person",
        .0.display()
    )]
    OnePersonsFolder(PathBuf),
}

/// Names the file in an error of the system's.
pub trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, Error> {
        let path = path.into();
        self.map_err(|source| Error::File { path, source })
    }
}
