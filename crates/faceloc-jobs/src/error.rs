//! What can end a job.

use std::path::PathBuf;

use faceloc_blur::CopyError;

/// An error, with a message that names the file, the cause and, where there is one, the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An image, the weights or the device cannot be used, or the job was cancelled.
    #[error(transparent)]
    Engine(#[from] faceloc::Error),
    /// A video cannot be read.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Video {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The job's folders, rows or options do not allow it.
    #[error("{0}")]
    Job(#[source] Box<dyn std::error::Error + Send + Sync>),
}

impl From<faceloc_scan::Error> for Error {
    fn from(error: faceloc_scan::Error) -> Self {
        match error {
            faceloc_scan::Error::Device(error) => Self::Engine(error),
            _ => Self::Job(error.into()),
        }
    }
}

impl From<faceloc_rows::ReadError> for Error {
    fn from(error: faceloc_rows::ReadError) -> Self {
        Self::Job(error.into())
    }
}

impl From<faceloc_people::Error> for Error {
    fn from(error: faceloc_people::Error) -> Self {
        match error {
            faceloc_people::Error::Engine(error) => Self::Engine(error),
            faceloc_people::Error::Scan(error) => error.into(),
            _ => Self::Job(error.into()),
        }
    }
}

impl From<faceloc_blur::Error> for Error {
    fn from(error: faceloc_blur::Error) -> Self {
        match error {
            faceloc_blur::Error::Detector(error) => Self::Engine(error),
            faceloc_blur::Error::People(error) => error.into(),
            faceloc_blur::Error::Scan(error) => error.into(),
            _ => Self::Job(error.into()),
        }
    }
}

impl From<CopyError> for Error {
    fn from(error: CopyError) -> Self {
        match error {
            CopyError::Search(error) => Self::Engine(error),
            _ => Self::Job(error.into()),
        }
    }
}
