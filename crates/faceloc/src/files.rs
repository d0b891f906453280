//! The public face of `faceloc-formats`: from image files to upright RGB pixels.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use faceloc_formats::{ReadError, ReadErrorKind, ReadOptions, StoredImage, WholeJpeg};
use faceloc_tensor::Size;
use image::RgbImage;

use crate::error::Error;

/// Reads an image file as upright RGB, with the default [`Loader`]. Warnings are logged.
///
/// JPEG, PNG, TIFF, WebP, BMP, GIF, HEIC, AVIF, JPEG XL and PNM are told apart by content. TIFF,
/// HEIC, AVIF and JPEG XL each need a cargo feature, which is on by default.
pub fn load_image(path: impl AsRef<Path>) -> Result<RgbImage, Error> {
    let file = Loader::new().open(path)?;
    let image = file.decode()?;
    log_warning(&file);
    Ok(image)
}

/// The settings for reading image files.
///
/// ```
/// // A gray image of 2 × 1 pixels, in the PNM format.
/// let contents = b"P5 2 1 255 \x00\xff";
/// let file = faceloc::Loader::new()
///     .max_pixels(1_000_000)
///     .open_slice(contents, "upload")?;
/// assert_eq!((file.width(), file.height()), (2, 1));
/// assert_eq!(file.decode()?.as_raw(), &[0, 0, 0, 255, 255, 255]);
/// # Ok::<(), faceloc::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Loader(ReadOptions);

impl Loader {
    /// A loader that turns images upright, and takes up to 268,435,456 pixels.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the most pixels that a file may claim. The file itself may have 1 GiB, or four bytes
    /// for each of these pixels if that is more.
    pub fn max_pixels(mut self, max_pixels: u64) -> Self {
        self.0.max_pixels = max_pixels;
        self
    }

    /// Leaves pixels as they are stored, whatever the orientation in EXIF or XMP says.
    pub fn ignore_orientation(mut self, ignore_orientation: bool) -> Self {
        self.0.ignore_orientation = ignore_orientation;
        self
    }

    /// Reads a file and its header, and checks the limits.
    ///
    /// If a photo manager has turned the photo in its XMP sidecar, that orientation takes the place
    /// of the file's own.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<ImageFile, Error> {
        let stored = StoredImage::open(path.as_ref(), self.0)?;
        Ok(ImageFile(stored))
    }

    /// Opens a stream that holds one file, and stops reading at the limit. Errors call it `name`.
    pub fn open_reader(
        &self,
        reader: impl Read,
        name: impl Into<PathBuf>,
    ) -> Result<ImageFile, Error> {
        let stored = StoredImage::from_reader(reader, &name.into(), self.0)?;
        Ok(ImageFile(stored))
    }

    /// Opens a file's contents, without copying them. Errors call the file `name`.
    pub fn open_bytes(&self, bytes: Vec<u8>, name: impl Into<PathBuf>) -> Result<ImageFile, Error> {
        let stored = StoredImage::from_bytes(bytes, &name.into(), self.0)?;
        Ok(ImageFile(stored))
    }

    /// Opens a file's contents that are only borrowed. Errors call the file `name`.
    ///
    /// The bytes are copied, since some damage is mended in place. If they are past the limit, or
    /// there is no memory for the copy, that is an error and does not end the process.
    pub fn open_slice(&self, bytes: &[u8], name: impl Into<PathBuf>) -> Result<ImageFile, Error> {
        let stored = StoredImage::from_slice(bytes, &name.into(), self.0)?;
        Ok(ImageFile(stored))
    }
}

/// An image file in memory, with its header read and its pixels not yet decoded.
pub struct ImageFile(StoredImage);

impl fmt::Debug for ImageFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ImageFile")
            .field("path", &self.path())
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}

impl ImageFile {
    /// The width of the upright image.
    pub fn width(&self) -> u32 {
        self.0.width()
    }

    /// The height of the upright image.
    pub fn height(&self) -> u32 {
        self.0.height()
    }

    /// Says so if only a part of the file is used, because it is cut short or damaged, or has more
    /// pages or frames.
    ///
    /// Damage among the pixels shows only once the file has been decoded or searched.
    pub fn warning(&self) -> Option<&str> {
        self.0.warning()
    }

    /// Decodes the upright image. Alpha is dropped, and deeper values are scaled to 8 bits.
    pub fn decode(&self) -> Result<RgbImage, Error> {
        Ok(self.0.decode()?)
    }

    pub(crate) fn stored(&self) -> &StoredImage {
        &self.0
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn size(&self) -> Size {
        self.0.size()
    }

    pub(crate) fn decoding_bytes(&self) -> usize {
        self.0.decoding_bytes()
    }

    pub(crate) fn decode_at_least(&self, least: Size) -> Result<RgbImage, Error> {
        Ok(self.0.decode_at_least(least)?)
    }

    pub(crate) fn decode_jpeg_into(&self, pixels: &mut [u8]) -> Result<(), Error> {
        Ok(self.0.decode_jpeg_into(pixels)?)
    }

    pub(crate) fn as_whole_jpeg(&self) -> Option<WholeJpeg<'_>> {
        self.0.as_whole_jpeg()
    }
}

impl From<ReadError> for Error {
    fn from(ReadError { path, kind }: ReadError) -> Self {
        match kind {
            // Callers are promised the system's own error as the source.
            ReadErrorKind::Io(error) => Self::image(path, error),
            other => Self::image(path, other),
        }
    }
}

/// The file within an [`ImageFile`], which also gives its transparency, frames and metadata.
pub fn stored_image(file: &ImageFile) -> &StoredImage {
    file.stored()
}

/// Logs a file's name and its warning, if it has one. Some damage shows only after decoding.
pub fn log_warning(file: &ImageFile) {
    file.0.log_warning();
}

/// The most bytes that a loader allows a file to have.
pub fn max_bytes(loader: Loader) -> u64 {
    loader.0.max_bytes()
}

/// Stops a loader from warning of further frames or pages, for a caller that reads those itself.
pub fn quiet_about_more_images(mut loader: Loader) -> Loader {
    loader.0.warn_of_more_images = false;
    loader
}
