//! What can end a run.

use std::io;
use std::path::PathBuf;

use faceloc_rows::BoxedError;

/// Why a run cannot start or go on. An error that concerns only one input is in that input's row.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system gives no thread at all.
    #[error("cannot start threads: {0}")]
    Threads(#[source] io::Error),
    /// A device that was insisted on has failed.
    #[error("{0}")]
    Device(#[source] faceloc::Error),
    /// Something could not be saved because the disk is full or cannot be written to.
    #[error("{0}")]
    OutOfRoom(#[source] BoxedError),
    /// ffmpeg is missing, or a frame of a live stream cannot be used.
    #[error("{0}")]
    Video(#[from] faceloc_video::Error),
    /// A live stream cannot be opened.
    #[error("{}: {source}", name.display())]
    OpenStream {
        /// The stream's name, without any password.
        name: PathBuf,
        /// The cause.
        source: faceloc_video::Error,
    },
    /// An update was given a list of paths on standard input, which it cannot read twice.
    #[error("--update needs its folders on the command line")]
    UpdateFromStandardInput,
    /// One of an update's inputs is missing, as a share is that is not mounted.
    #[error(
        "{}: it cannot be reached, so nothing is updated; is it mounted?: {source}",
        path.display()
    )]
    UpdateUnreachable {
        /// The input.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// One of an update's folders has no images, as a mount point has none without its share.
    #[error(
        "{}: this folder is empty of images, or cannot be read, so nothing is updated; is it \
         mounted?",
        .0.display()
    )]
    UpdateEmpty(PathBuf),
}
