//! Makes one copy from a file and its faces.

use std::path::Path;

use faceloc::ImageFile;
use faceloc::hide::Hider;
use faceloc::internal::log_warning;
use faceloc_formats::encode::Format;
use faceloc_video::DecodeOptions;
use image::RgbImage;

use crate::error::CopyError;
use crate::finder::Finder;
use crate::marks::MarkedPicture;
use crate::photo::{Destination, PhotoCopy};
use crate::sighted::Sighted;
use crate::thorough_search::note_faceless;
use crate::video::{VideoFaces, copy_video};

/// Makes the copy of one file, and tells what it has hidden in each of its pictures. A copy appears
/// whole or not at all, and replaces any file at its place.
#[derive(Clone, Copy)]
pub struct Copier<'a> {
    /// What messages call the file.
    pub input: &'a Path,
    /// The copy, whose ending picks its format.
    pub target: &'a Path,
    pub finder: Finder<'a>,
    pub hider: Hider,
}

impl Copier<'_> {
    /// Copies a photo, an animation or the pages of a TIFF.
    ///
    /// `faces` are those of a plain search of the file's first picture, and `decoded` are that
    /// picture's pixels if the search has left them.
    pub fn copy_photo(
        self,
        file: &ImageFile,
        decoded: Option<RgbImage>,
        faces: Vec<Sighted>,
    ) -> Result<Vec<MarkedPicture>, CopyError> {
        let Self {
            finder,
            hider,
            input,
            target,
        } = self;
        let format = Format::of(target).ok_or(CopyError::NotAPhotoEnding)?;
        let warning_of_search = file.warning();
        let copy = PhotoCopy::new(finder, hider, input, file, target, format);
        let pictures = copy.save(Destination::File(target), decoded, faces)?;
        if let Some(loss) = copy.loss() {
            log::warn!("{}: {loss}", input.display());
        }
        // Damage in the transparency, or in a later frame or page, shows only now.
        if file.warning() != warning_of_search {
            log_warning(file);
        }
        Ok(self.noted(pictures))
    }

    /// Copies a video. The `options` must be those with which its `faces` were found.
    pub fn copy_video(
        self,
        options: DecodeOptions,
        faces: VideoFaces,
    ) -> Result<Vec<MarkedPicture>, CopyError> {
        let copied = copy_video(
            self.finder,
            self.hider,
            self.input,
            options,
            faces,
            self.target,
        );
        Ok(self.noted(copied.map_err(|error| error.while_saving(self.target))?))
    }

    fn noted(self, pictures: Vec<MarkedPicture>) -> Vec<MarkedPicture> {
        let was_searched = matches!(self.finder, Finder::Search(_));
        if was_searched && pictures.iter().all(|picture| picture.marks.is_empty()) {
            note_faceless(self.input);
        }
        pictures
    }
}
