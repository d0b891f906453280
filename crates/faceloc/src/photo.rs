//! A picture that is searched, and whose pixels may then be cut out, drawn on or saved.

use faceloc_formats::Raster;
use image::RgbImage;

use crate::details::{DescribedFace, Details};
use crate::detector::Detector;
use crate::error::Error;
use crate::files::ImageFile;
use crate::search::Search;
use crate::view::ImageView;

/// A file, which is decoded whole at most once, or a video's frame, which is converted to RGB at
/// most once.
pub enum Photo<'a> {
    /// An image file.
    File {
        /// The file, of which only the header has been read.
        file: &'a ImageFile,
        /// The upright image, once it has been decoded.
        image: Option<RgbImage>,
    },
    /// A video's frame.
    Frame {
        /// The pixels that are searched, which may be in YUV.
        view: ImageView<'a>,
        /// The frame in RGB, once that has been needed.
        image: Option<RgbImage>,
    },
}

impl<'a> Photo<'a> {
    /// A file that has not been decoded yet.
    pub fn new(file: &'a ImageFile) -> Self {
        Self::File { file, image: None }
    }

    /// A frame that has not been converted yet.
    pub fn of_frame(view: ImageView<'a>) -> Self {
        Self::Frame { view, image: None }
    }

    /// The upright image.
    pub fn image(&mut self) -> Result<&mut RgbImage, Error> {
        match self {
            Self::File {
                image: Some(image), ..
            }
            | Self::Frame {
                image: Some(image), ..
            } => Ok(image),
            Self::File { file, image } => Ok(image.insert(file.decode()?)),
            Self::Frame { view, image } => Ok(image.insert(view.to_rgb()?)),
        }
    }

    /// Makes [`Photo::image`] the picture as it is seen on white, without the colours that its
    /// transparency had erased. Call it after the search, and before anything is saved.
    pub fn flatten(&mut self) -> Result<(), Error> {
        if let Self::File { file, image } = self
            && file.stored().needs_decoding_for_copy()
        {
            // The old image is freed first, so that only one is in memory at a time.
            *image = None;
            *image = Some(file.stored().decode_for_copy()?.flattened());
        }
        Ok(())
    }

    /// Hands over the picture as it is seen, with its transparency.
    pub fn take_raster(&mut self) -> Result<Raster, Error> {
        let image = match self {
            Self::File { file, image } if file.stored().needs_decoding_for_copy() => {
                *image = None;
                return Ok(file.stored().decode_for_copy()?);
            }
            Self::File { file, image } => match image.take() {
                Some(image) => image,
                None => file.decode()?,
            },
            Self::Frame { view, image } => match image.take() {
                Some(image) => image,
                None => view.to_rgb()?,
            },
        };
        Ok(Raster { image, alpha: None })
    }

    /// Finds the faces, each with the `details` that are asked for.
    pub fn describe(
        &mut self,
        detector: &Detector,
        search: Search,
        details: Details,
    ) -> Result<Vec<DescribedFace>, Error> {
        match self {
            Self::File { file, image } => detector.describe_file(file, search, details, image),
            Self::Frame { view, .. } => detector.describe_faces(view, search, details),
        }
    }
}
