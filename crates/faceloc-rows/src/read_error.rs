//! What can be wrong with a file of rows that another job reads.

use std::collections::TryReserveError;
use std::io;

/// Why a file of rows cannot be read. `name` is the file's path, or "standard input".
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum ReadError {
    #[error("{name}: {source}")]
    Unreadable { name: String, source: io::Error },
    #[error("rows are not read from {0}://; copy them to a disk first")]
    NotOnADisk(String),
    #[error("{name}: it is not UTF-8 or UTF-16 text")]
    NotText { name: String },
    #[error("{name}: line {line} is not a row of `faceloc detect --format jsonl`: {cause}")]
    NotARow {
        name: String,
        line: u64,
        cause: String,
    },
    #[error("{name}: line {line}: {source}")]
    BadRow {
        name: String,
        line: u64,
        source: RowError,
    },
    #[error("{name}: it has no row of an image")]
    NoImages { name: String },
}

impl From<ReadError> for io::Error {
    fn from(error: ReadError) -> Self {
        Self::other(error)
    }
}

/// Why a job cannot use a line that is valid JSON.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum RowError {
    #[error("it has no {0}, so it is not a row of `faceloc detect`")]
    MissingFields(&'static str),
    #[error("its \"width\" or \"height\" is {0}, which is no number of pixels")]
    BadSize(f64),
    #[error("a face is not an object")]
    FaceIsNoObject,
    #[error("a face is wrong: {0}")]
    BadFace(String),
    #[error(
        "a face has no \"encoding\" or \"embedding\"; make the rows with `faceloc detect \
         --encodings` or `faceloc detect --encoder sface`"
    )]
    NoEncoding,
    #[error("it has embeddings, but no \"encoder\" that tells what made them")]
    NoEncoder,
    #[error(
        "its faces are from {found}, and earlier ones from {earlier}; these cannot be compared, \
         so make all the rows with one encoder"
    )]
    MixedEncoders { earlier: String, found: String },
    #[error("{0}")]
    BadEmbedding(faceloc::Error),
    #[error("an encoding has huge numbers")]
    HugeEncoding,
    #[error("{0}")]
    Unusable(String),
    #[error("there is not enough memory for so many rows: {0}")]
    TooManyRows(#[source] TryReserveError),
    #[error("there is not enough memory for so many faces: {0}")]
    TooManyFaces(#[source] TryReserveError),
}
