//! What can go wrong.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;

pub use faceloc_formats::is_shortage;
use faceloc_tensor::Size;

/// Why a file cannot be used. The message leaves out the file's name.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// An error, with a message that names the file, the cause and, where there is one, the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An image file cannot be read or decoded, or is past a limit.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Image {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
        /// The cause as a value. It is a [`std::io::Error`] where the system refused something.
        source: Cause,
    },
    /// A weights file cannot be read, or is not a model that faceloc runs.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Weights {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
        /// The cause as a value. It is a [`std::io::Error`] where the system refused something.
        source: Cause,
    },
    /// A named set of weights is not on this machine, and could not be downloaded.
    #[error("{0}")]
    WeightsMissing(String),
    /// The device or kernels that were asked for cannot run, or have failed.
    #[error("{0}")]
    Device(String),
    /// An image is past the limit on pixels, or does not fit on a GPU that was insisted on.
    #[error("{0}")]
    TooLarge(String),
    /// A setting or a pixel buffer makes no sense.
    #[error("{0}")]
    InvalidInput(String),
    /// The system refused the memory that a search needs.
    #[error("{0}")]
    OutOfMemory(String),
    /// A [`CancelToken`](crate::CancelToken) has stopped the call.
    #[error("the call was cancelled")]
    Cancelled,
}

// A source is only ever read, so a panic cannot leave it half changed.
impl UnwindSafe for Error {}
impl RefUnwindSafe for Error {}

impl Error {
    /// Whether the system ran short of memory or of open files. The same call may then work later.
    pub fn is_shortage(&self) -> bool {
        match self {
            Self::OutOfMemory(_) => true,
            Self::Image { source, .. } | Self::Weights { source, .. } => {
                is_caused_by_shortage(&**source)
            }
            _ => false,
        }
    }

    pub(crate) fn image(path: impl Into<PathBuf>, source: impl Into<Cause>) -> Self {
        let source = source.into();
        Self::Image {
            path: path.into(),
            cause: one_line(&source),
            source,
        }
    }

    pub(crate) fn no_memory_for(Size { width, height }: Size) -> Self {
        Self::OutOfMemory(format!(
            "there is not enough memory for a copy of {width}×{height} pixels"
        ))
    }

    pub(crate) fn weights(path: impl Into<PathBuf>, source: impl Into<Cause>) -> Self {
        let source = source.into();
        Self::Weights {
            path: path.into(),
            cause: one_line(&source),
            source,
        }
    }
}

/// Whether `error`, or any error that led to it, is the system's refusal of memory or of a file.
fn is_caused_by_shortage(error: &(dyn std::error::Error + 'static)) -> bool {
    let mut causes = std::iter::successors(Some(error), |cause| cause.source());
    causes.any(|cause| cause.downcast_ref().is_some_and(is_shortage))
}

fn one_line(cause: &Cause) -> String {
    cause.to_string().trim().replace('\n', " ")
}
