//! What can go wrong.

use std::path::PathBuf;

use faceloc_tensor::BackendError;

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
    },
    /// A weights file cannot be read, or is not a model that faceloc runs.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Weights {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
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
}

impl From<BackendError> for Error {
    fn from(error: BackendError) -> Self {
        (if error.out_of_memory { Self::TooLarge } else { Self::Device })(with_fix(&error))
    }
}

pub fn with_fix(error: &BackendError) -> String {
    match &error.fix {
        Some(fix) => format!("{error}. Fix: {fix}"),
        None => error.to_string(),
    }
}
