//! What can go wrong in writing an image.

use std::io;

/// An image cannot be written. The message does not name the file, which only the caller knows.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// The system has refused, as when the disk is full or memory is short.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The picture, or what comes with it, does not fit the format.
    #[error("{0}")]
    DoesNotFit(&'static str),
    /// The format's encoder, or the conversion of colours, has failed.
    #[error(transparent)]
    Encoder(Box<dyn std::error::Error + Send + Sync>),
}

pub type Result<T, E = WriteError> = std::result::Result<T, E>;

/// Callers tell a shortage or a full disk by the system's own error, so that is given back bare.
impl From<WriteError> for io::Error {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Io(error) => error,
            other => Self::other(other),
        }
    }
}

/// Converts an encoder's error, and takes the encoder's wrapping off a system's error.
macro_rules! from_encoder_error {
    ($error:ty, $io_variant:path) => {
        impl From<$error> for WriteError {
            fn from(error: $error) -> Self {
                match error {
                    $io_variant(error) => Self::Io(error),
                    other => Self::Encoder(other.into()),
                }
            }
        }
    };
}

from_encoder_error!(gif::EncodingError, gif::EncodingError::Io);
from_encoder_error!(image::ImageError, image::ImageError::IoError);
from_encoder_error!(
    jpeg_encoder::EncodingError,
    jpeg_encoder::EncodingError::IoError
);
from_encoder_error!(png::EncodingError, png::EncodingError::IoError);
from_encoder_error!(tiff::TiffError, tiff::TiffError::IoError);

impl From<moxcms::CmsError> for WriteError {
    fn from(error: moxcms::CmsError) -> Self {
        Self::Encoder(error.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_comes_out_of_an_encoders_error_as_itself() {
        let wrapped = png::EncodingError::IoError(io::ErrorKind::StorageFull.into());
        let error = io::Error::from(WriteError::from(wrapped));
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
    }
}
