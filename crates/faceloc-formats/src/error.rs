//! What can go wrong in reading an image.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

/// A decoder's own error, without the file's name.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The reason why a file cannot be copied although its colours can be read.
pub const LOST_ALPHA: &str =
    "its transparency is damaged, so what was erased cannot be told from what is shown";

/// An image file cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("{}: {kind}", path.display())]
pub struct ReadError {
    /// The file, or the name that was given to its bytes.
    pub path: PathBuf,
    /// What went wrong.
    pub kind: ReadErrorKind,
}

/// Why an image file cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum ReadErrorKind {
    /// The file's bytes cannot be had, or the system has refused the memory to decode them.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file has more pixels, frames or pages than are allowed.
    #[error("{0}")]
    PastLimit(String),
    /// The file holds no image in a format that faceloc knows.
    #[error("{0}")]
    Unsupported(String),
    /// faceloc reads the file's format, but was built without the cargo feature for it.
    #[error(
        "{format} files are not supported by this build of faceloc, \
         which lacks the cargo feature `{feature}`"
    )]
    LeftOut {
        /// The format's name.
        format: &'static str,
        /// The feature that turns the format on.
        feature: &'static str,
    },
    /// The file's decoder has failed.
    #[error("{step}: {source}")]
    Undecodable {
        /// What was being done, such as "cannot decode this PNG file".
        step: String,
        /// The decoder's error.
        source: Cause,
    },
}

impl ReadError {
    pub(crate) fn new(path: impl Into<PathBuf>, kind: impl Into<ReadErrorKind>) -> Self {
        Self {
            path: path.into(),
            kind: kind.into(),
        }
    }
}

impl ReadErrorKind {
    /// Sorts a decoder's error. A shortage is reported bare, since it is no fault of the file's.
    pub(crate) fn of_decoder(step: String, source: Cause) -> Self {
        let source = match source.downcast::<io::Error>() {
            Ok(error) if is_shortage(&error) => return Self::Io(*error),
            Ok(error) => error,
            Err(other) => other,
        };
        Self::Undecodable { step, source }
    }
}

/// Whether the system refused memory or another open file.
pub fn is_shortage(error: &io::Error) -> bool {
    // The standard library has no kind of error for these codes.
    const CODES: &[i32] = if cfg!(windows) {
        // ERROR_TOO_MANY_OPEN_FILES, ERROR_NO_SYSTEM_RESOURCES and ERROR_COMMITMENT_LIMIT.
        &[4, 1450, 1455]
    } else {
        // ENFILE and EMFILE.
        &[23, 24]
    };
    let has_code = error
        .raw_os_error()
        .is_some_and(|code| CODES.contains(&code));
    has_code || error.kind() == io::ErrorKind::OutOfMemory
}

/// Runs a decoder, and turns its panic into an error.
pub fn guarded<T>(work: impl FnOnce() -> Result<T, Cause>) -> Result<T, Cause> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err("the decoder failed on this file".into()))
}
