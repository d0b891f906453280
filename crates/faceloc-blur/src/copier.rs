//! Makes one copy from a file and its faces.

use std::path::Path;

use faceloc::hide::Hider;
use faceloc::{Detector, ImageFile, Rect};
use faceloc_video::DecodeOptions;
use image::RgbImage;

use crate::error::CopyError;
use crate::photo::PhotoCopy;
use crate::thorough_search::ThoroughSearch;
use crate::video::{VideoFaces, copy_video};

/// Makes copies of files that have had a plain search. It makes the further searches that a file
/// calls for by itself. A copy appears whole or not at all, and replaces any file at its place.
#[derive(Clone, Copy)]
pub struct Copier<'a> {
    search: ThoroughSearch<'a>,
}

impl<'a> Copier<'a> {
    /// `detector` and `upsample` are those of the plain search.
    pub fn new(detector: &'a Detector, upsample: u32, hider: Hider) -> Self {
        let search = ThoroughSearch::new(detector, upsample, hider);
        Self { search }
    }

    /// Copies a photo, an animation or the pages of a TIFF to `target`, in the format that it ends
    /// in.
    ///
    /// `faces` are the unclipped boxes in the file's first picture, and `decoded` are that
    /// picture's pixels if the search has left them. Messages call the file `input`.
    pub fn copy_photo(
        self,
        input: &Path,
        file: &ImageFile,
        decoded: Option<RgbImage>,
        faces: Vec<Rect<f32>>,
        target: &Path,
    ) -> Result<(), CopyError> {
        PhotoCopy::new(self.search, input, file, target)?.save(decoded, faces)
    }

    /// Copies a video to `target`, in the container that it ends in. The `options` must be those
    /// with which its `faces` were found.
    pub fn copy_video(
        self,
        input: &Path,
        options: DecodeOptions,
        faces: VideoFaces,
        target: &Path,
    ) -> Result<(), CopyError> {
        let copied = copy_video(self.search, input, options, faces, target);
        copied.map_err(|error| error.while_saving(target))
    }
}
