//! From files to upright RGB pixels.

mod animation;
mod bmp;
mod contents;
mod depth;
mod extras;
mod flaw;
mod format;
mod gif;
mod header;
mod heif;
mod ifd;
mod inks;
mod jpeg;
mod jxl;
mod memory;
mod metadata;
mod named_colors;
mod orientation;
mod pages;
mod pixels;
mod plain;
mod png;
mod raster;
mod reading;
mod resolution;
mod salvage;
pub mod sidecar;
mod tiff;
mod webp;

use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub use animation::{Delay, Frame, Frames};
pub use contents::Contents;
use faceloc_tensor::Size;
use flaw::Flaw;
use format::Format;
pub use format::{has_image_ending, image_endings, starts_like_an_image};
use header::Header;
use image::metadata::Orientation;
use image::{GrayImage, RgbImage};
pub use metadata::Metadata;
pub use pages::Page;
pub use png::ColorChunk;
use raster::Purpose;
pub use raster::{Raster, lay_on};
pub use reading::read_regular;
use reading::{copied, read_stream};
pub use resolution::Resolution;

use crate::Error;
use crate::error::Cause;

/// 16,384 × 16,384, which is above the 200 megapixels of the largest phone cameras.
pub const DEFAULT_MAX_PIXELS: u64 = 1 << 28;

/// A file may have this many bytes for each pixel allowed, and [`LEAST_MAX_BYTES`] in any case.
const BYTES_PER_PIXEL: u64 = 4;
const LEAST_MAX_BYTES: u64 = 1 << 30;

/// Why a file has no copy although its colours can be read.
const LOST_ALPHA: &str =
    "its transparency is damaged, so what was erased cannot be told from what is shown";

/// An image as it is stored, and what its decoder found wrong with the file.
struct Decoded {
    image: RgbImage,
    /// Only for a copy.
    alpha: Option<GrayImage>,
    flaw: Option<Flaw>,
}

/// Reads an image file as upright RGB, with the default [`Loader`]. Warnings are logged.
///
/// JPEG, PNG, TIFF, WebP, BMP, GIF, HEIC, AVIF, JPEG XL and PNM are told apart by content.
pub fn load_image(path: impl AsRef<Path>) -> Result<RgbImage, Error> {
    let file = Loader::new().open(path.as_ref())?;
    let image = file.decode()?;
    log_warning(&file);
    Ok(image)
}

/// Logs a file's warning, if it has one, with its name. Some damage shows only once the file is decoded.
pub fn log_warning(file: &ImageFile) {
    file.warning()
        .inspect(|warning| log::warn!("{}: {warning}", file.path.display()));
}

/// The settings for reading image files.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Loader {
    max_pixels: u64,
    ignore_orientation: bool,
    warns_of_more_images: bool,
}

impl Default for Loader {
    fn default() -> Self {
        Self::new()
    }
}

impl Loader {
    /// Turns images upright, and takes up to 268,435,456 pixels.
    pub fn new() -> Self {
        Self {
            max_pixels: DEFAULT_MAX_PIXELS,
            ignore_orientation: false,
            warns_of_more_images: true,
        }
    }

    /// The most pixels that a file may claim. A file may have 1 GiB, or four bytes for each of these if that is more.
    pub fn max_pixels(self, max_pixels: u64) -> Self {
        Self { max_pixels, ..self }
    }

    /// Leaves pixels as they are stored, whatever the orientation in EXIF or XMP says.
    pub fn ignore_orientation(self, ignore_orientation: bool) -> Self {
        Self {
            ignore_orientation,
            ..self
        }
    }

    /// For a caller that deals with a file's further frames or pages itself. It may change in any release.
    #[doc(hidden)]
    pub fn quiet_about_more_images(self) -> Self {
        Self {
            warns_of_more_images: false,
            ..self
        }
    }

    /// Reads a file and its header, and checks the limits.
    ///
    /// If a photo manager has turned the photo in its XMP sidecar, that orientation takes the place of the file's own.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<ImageFile, Error> {
        let path = path.as_ref();
        let bytes =
            read_regular(path, self.max_bytes()).map_err(|cause| Error::image(path, cause))?;
        let mut file = self.open_bytes(bytes, path)?;
        // In these formats the turn is a part of the image, which viewers apply whatever a sidecar says.
        let has_built_in_turn = matches!(file.format, Format::Heic | Format::Avif | Format::JpegXl);
        if !self.ignore_orientation && !has_built_in_turn {
            file.header.orientation = sidecar::orientation(path).unwrap_or(file.header.orientation);
        }
        Ok(file)
    }

    /// As [`Loader::open`], for a stream that holds one file. It stops reading at the limit. Errors call it `name`.
    pub fn open_reader(
        &self,
        reader: impl Read,
        name: impl Into<PathBuf>,
    ) -> Result<ImageFile, Error> {
        let path = name.into();
        self.open_bytes(
            read_stream(reader, self.max_bytes()).map_err(|cause| Error::image(&path, cause))?,
            path,
        )
    }

    /// As [`Loader::open_bytes`], for bytes that are only lent. It is for the bindings, and may change in any release.
    #[doc(hidden)]
    pub fn open_copy(&self, bytes: &[u8], name: impl Into<PathBuf>) -> Result<ImageFile, Error> {
        let path = name.into();
        self.open_bytes(
            copied(bytes, self.max_bytes()).map_err(|cause| Error::image(&path, cause))?,
            path,
        )
    }

    /// The most bytes that a file may have.
    #[doc(hidden)]
    pub fn max_bytes(&self) -> u64 {
        self.max_pixels
            .saturating_mul(BYTES_PER_PIXEL)
            .max(LEAST_MAX_BYTES)
    }

    /// As [`Loader::open`], for a file's contents. Errors call it `name`.
    pub fn open_bytes(
        &self,
        mut bytes: Vec<u8>,
        name: impl Into<PathBuf>,
    ) -> Result<ImageFile, Error> {
        let path = name.into();
        reading::check_len(bytes.len() as u64, self.max_bytes())
            .map_err(|cause| Error::image(&path, cause))?;
        let format = Format::of(&bytes, &path).map_err(|cause| Error::image(&path, cause))?;
        let mut header = guarded(|| Header::read(&mut bytes, format))
            .map_err(|cause| failure(&path, format!("cannot read this {format} file"), cause))?;
        for size in [header.size, header.largest_part] {
            self.check_size(size)
                .map_err(|cause| Error::image(&path, cause))?;
        }
        // Pillow and libheif take a HEIC's turn for a part of the image.
        if self.ignore_orientation && format != Format::Heic {
            header.orientation = Orientation::NoTransforms;
        }
        if self.warns_of_more_images {
            header.flaw = header.flaw.max(header.contents.flaw());
        }
        let warning = header.flaw.map(|flaw| flaw.warning(format));
        Ok(ImageFile {
            path,
            bytes,
            format,
            header,
            loader: *self,
            warning,
            warning_from_decoding: OnceLock::new(),
        })
    }

    fn check_size(&self, size: Size) -> Result<(), String> {
        let Size { width, height } = size;
        let limit = self.max_pixels;
        match size.area() as u64 {
            0 => Err(format!("the image is {width}×{height} pixels")),
            area if area > limit => Err(format!(
                "{width}×{height} pixels is past the limit of {limit}; max_pixels (--max-pixels) raises it"
            )),
            _ => Ok(()),
        }
    }
}

/// An image file in memory, with its header read and its pixels not yet decoded.
pub struct ImageFile {
    path: PathBuf,
    bytes: Vec<u8>,
    format: Format,
    header: Header,
    /// Its limits hold for further frames and pages too.
    loader: Loader,
    warning: Option<String>,
    /// Replaces `warning`.
    warning_from_decoding: OnceLock<String>,
}

impl std::fmt::Debug for ImageFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ImageFile")
            .field("path", &self.path)
            .field("size", &self.size())
            .finish_non_exhaustive()
    }
}

impl ImageFile {
    /// The width of the upright image.
    pub fn width(&self) -> u32 {
        self.size().width as u32
    }

    /// The height of the upright image.
    pub fn height(&self) -> u32 {
        self.size().height as u32
    }

    /// Says so if only a part of the file is used: it is cut short or damaged, or it has more pages or frames.
    ///
    /// Damage among the pixels shows only once the file has been decoded or searched.
    pub fn warning(&self) -> Option<&str> {
        self.warning_from_decoding
            .get()
            .or(self.warning.as_ref())
            .map(String::as_str)
    }

    /// The upright image. Alpha is dropped, and deeper values are scaled to 8 bits.
    pub fn decode(&self) -> Result<RgbImage, Error> {
        self.decode_at_least(self.size())
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn size(&self) -> Size {
        self.turned(self.header.size)
    }

    /// About how many bytes decoding takes at its peak, with the image and without the file's own bytes.
    pub(crate) fn decoding_bytes(&self) -> usize {
        self.header.decoding_bytes(Purpose::Search)
    }

    fn turned(&self, size: Size) -> Size {
        orientation::turned(size, self.header.orientation)
    }

    /// The upright image, at a reduced size no smaller than `least` where the format makes that cheaper.
    pub(crate) fn decode_at_least(&self, least: Size) -> Result<RgbImage, Error> {
        let decode = || self.decode_as_stored(self.turned(least), Purpose::Search);
        let decoded = guarded(decode).map_err(|cause| self.undecodable(cause))?;
        self.note(decoded.flaw);
        orientation::apply(decoded.image, self.header.orientation)
            .map_err(|cause| self.undecodable(cause))
    }

    fn decode_as_stored(&self, least: Size, purpose: Purpose) -> Result<Decoded, Cause> {
        let bytes = &self.bytes[..];
        let size = self.header.size;
        let keeps_alpha = self.header.keeps_alpha(purpose);
        // What these two need depends on more than the header, so they make their own claims.
        let _claim = match self.format {
            Format::Jpeg | Format::JpegXl => None,
            _ => Some(memory::claim(self.header.decoding_bytes(purpose))?),
        };
        let decoded = match self.format {
            Format::Jpeg if purpose == Purpose::Copy => jpeg::decode_for_copy(bytes, size),
            Format::Jpeg => return jpeg::decode(bytes, size, least),
            Format::Png => png::decode(bytes, size, keeps_alpha),
            Format::Tiff => tiff::first_page(bytes)?.decode(purpose),
            Format::WebP => webp::decode(bytes, size, keeps_alpha),
            Format::Gif => gif::decode(bytes, size, keeps_alpha),
            Format::Heic | Format::Avif => heif::decode(bytes, keeps_alpha),
            Format::JpegXl => jxl::decode(bytes, &self.header, keeps_alpha),
            Format::Bmp | Format::Pnm => plain::decode(bytes, self.format, size, keeps_alpha),
        }?;
        let found = pixels::size_of(&decoded.image);
        if found != size {
            return Err(format!("the header says {size:?}, and the pixels are {found:?}").into());
        }
        Ok(decoded)
    }

    /// Decodes a JPEG as it is stored, into three bytes for each pixel.
    pub(crate) fn decode_jpeg_into(&self, pixels: &mut [u8]) -> Result<(), Error> {
        let flaw = guarded(|| jpeg::decode_into(&self.bytes, pixels))
            .map_err(|cause| self.undecodable(cause))?;
        self.note(flaw);
        Ok(())
    }

    /// The bytes, stored size and EXIF orientation of a JPEG whose structure is sound and usual.
    pub(crate) fn as_whole_jpeg(&self) -> Option<(&[u8], Size, u8)> {
        let whole =
            self.format == Format::Jpeg && self.header.flaw.is_none() && !self.header.is_mended;
        whole.then(|| {
            (
                &self.bytes[..],
                self.header.size,
                self.header.orientation.to_exif(),
            )
        })
    }

    /// Keeps what decoding found, unless the header has explained it already.
    fn note(&self, flaw: Option<Flaw>) {
        if let Some(flaw) = flaw.filter(|&flaw| Some(flaw) > self.header.flaw) {
            self.warning_from_decoding
                .get_or_init(|| flaw.warning(self.format));
        }
    }

    fn undecodable(&self, cause: Cause) -> Error {
        let state = if self.header.flaw == Some(Flaw::CutShort) {
            ", which is cut short"
        } else {
            ""
        };
        failure(
            &self.path,
            format!("cannot decode this {} file{state}", self.format),
            cause,
        )
    }
}

/// Turns a decoder's panic into an error.
fn guarded<T>(work: impl FnOnce() -> Result<T, Cause>) -> Result<T, Cause> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err("the decoder failed on this file".into()))
}

/// A decoder's error, with what was being done.
#[derive(Debug, thiserror::Error)]
#[error("{step}: {source}")]
struct Failure {
    step: String,
    source: Cause,
}

fn failure(path: &Path, step: String, source: Cause) -> Error {
    // A shortage is no fault of the file's.
    if memory::is_shortage(&source) {
        Error::image(path, source)
    } else {
        Error::image(path, Failure { step, source })
    }
}
