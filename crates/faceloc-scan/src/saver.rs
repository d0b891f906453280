//! The hook for saving something while an image's pixels are at hand.

use std::path::Path;

use faceloc::internal::Photo;
use faceloc::{DescribedFace, Detector};
use faceloc_rows::{BoxedError, Saved};

/// Why a [`Saver`] has failed. Its chain of sources should lead to any [`std::io::Error`] behind
/// it.
///
/// After a shortage of memory or open files, the input is tried again. A full disk ends the run.
/// Any other error is noted in the input's row, which still has its faces.
pub type SaveError = BoxedError;

/// Saves something for each image. It is called by many workers at once.
pub trait Saver: Send + Sync {
    /// Saves what there is to save for an image that has just been searched.
    fn save(&self, searched: Searched<'_, '_>) -> Result<(), SaveError>;

    /// Fails if an input is not worth searching, since nothing could be saved for it.
    fn check(&self, _path: &Path) -> Result<(), SaveError> {
        Ok(())
    }

    /// Whether an image, such as an animation, is to be read as a video.
    fn takes_as_video(&self, _path: &Path) -> bool {
        false
    }
}

/// An image and its faces, on the worker that has searched it.
pub struct Searched<'a, 'p> {
    /// The input.
    pub path: &'a Path,
    /// The frame's number, if the input is a video.
    pub frame: Option<u64>,
    /// The pixels. Nothing uses them afterwards, so a saver may draw on them or take them.
    pub photo: &'a mut Photo<'p>,
    /// The faces, best first.
    pub faces: &'a [DescribedFace],
    /// The detector that has found them.
    pub detector: &'a Detector,
    /// Where the saver notes what the row should name.
    pub saved: &'a mut Saved,
}
