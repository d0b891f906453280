//! From files to upright RGB pixels.

mod common;
mod exif;
mod fax;
mod format;
mod heic;
mod jpeg;
mod tiff;
mod tiff_tags;

use std::fs;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use faceloc_tensor::Size;
use format::Format;
pub use format::{has_image_ending, starts_like_an_image};
use image::metadata::Orientation;
use image::{DynamicImage, RgbImage};

use crate::Error;
use crate::error::Cause;

/// 16,384 × 16,384, which is above the 200 megapixels of the largest phone cameras.
pub const DEFAULT_MAX_PIXELS: u64 = 1 << 28;

/// A file may have this many bytes for each pixel allowed, and [`LEAST_MAX_BYTES`] in any case.
const BYTES_PER_PIXEL: u64 = 4;
const LEAST_MAX_BYTES: u64 = 1 << 30;

/// What a file says of its first image before it is decoded.
struct Header {
    /// As decoded, before `orientation` is applied.
    size: Size,
    orientation: Orientation,
    warning: Option<&'static str>,
}

/// Reads an image file as upright RGB, with the default [`Loader`]. Warnings are logged.
///
/// JPEG, PNG, TIFF, WebP, BMP, GIF, HEIC, JPEG XL and PNM are told apart by content.
pub fn load_image(path: impl AsRef<Path>) -> Result<RgbImage, Error> {
    let file = Loader::new().open(path.as_ref())?;
    log_warning(&file);
    file.decode()
}

/// Logs a file's warning, if it has one, with its name.
pub fn log_warning(file: &ImageFile) {
    file.warning().inspect(|warning| log::warn!("{}: {warning}", file.path.display()));
}

/// The settings for reading image files.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Loader {
    max_pixels: u64,
    ignore_orientation: bool,
}

impl Default for Loader {
    fn default() -> Self {
        Self::new()
    }
}

impl Loader {
    /// Turns images upright, and takes up to 268,435,456 pixels.
    pub fn new() -> Self {
        Self { max_pixels: DEFAULT_MAX_PIXELS, ignore_orientation: false }
    }

    /// The most pixels that a file may claim. A file may have 1 GiB, or four bytes for each of these if that is more.
    pub fn max_pixels(self, max_pixels: u64) -> Self {
        Self { max_pixels, ..self }
    }

    /// Leaves pixels as they are stored, whatever the EXIF orientation says.
    pub fn ignore_orientation(self, ignore_orientation: bool) -> Self {
        Self { ignore_orientation, ..self }
    }

    /// Reads a file and its header, and checks the limits.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<ImageFile, Error> {
        let path = path.as_ref();
        let bytes = read_regular(path, self.max_pixels.saturating_mul(BYTES_PER_PIXEL).max(LEAST_MAX_BYTES));
        self.open_bytes(bytes.map_err(|cause| Error::image(path, cause))?, path)
    }

    /// As [`Loader::open`], for a file's contents. Errors call it `name`.
    pub fn open_bytes(&self, bytes: Vec<u8>, name: impl Into<PathBuf>) -> Result<ImageFile, Error> {
        let path = name.into();
        let (format, mut header) = guarded(&path, || {
            let format = Format::of(&bytes, &path)?;
            let header = match format {
                Format::Jpeg => jpeg::header(&bytes),
                Format::Tiff => tiff::header(&bytes),
                Format::Heic => heic::header(&bytes),
                other => common::header(&bytes, other),
            };
            let header = header.map_err(|cause| format!("cannot read this {format} file: {cause}"))?;
            let (Size { width, height }, limit) = (header.size, self.max_pixels);
            match header.size.area() as u64 {
                0 => Err(format!("the image is {width}×{height} pixels").into()),
                area if area > limit => Err(format!(
                    "{width}×{height} pixels is past the limit of {limit}; max_pixels (--max-pixels) raises it"
                )
                .into()),
                _ => Ok((format, header)),
            }
        })?;
        if self.ignore_orientation {
            header.orientation = Orientation::NoTransforms;
        }
        Ok(ImageFile { path, bytes, format, header })
    }
}

/// An image file in memory, with its header read and its pixels not yet decoded.
pub struct ImageFile {
    path: PathBuf,
    bytes: Vec<u8>,
    format: Format,
    header: Header,
}

impl std::fmt::Debug for ImageFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ImageFile").field("path", &self.path).field("size", &self.size()).finish_non_exhaustive()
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

    /// Says so if only a part of the file is used: a JPEG that is cut short, or a TIFF's first page.
    pub fn warning(&self) -> Option<&str> {
        self.header.warning
    }

    /// The upright image. Alpha is dropped, and deeper values are scaled to 8 bits.
    pub fn decode(&self) -> Result<RgbImage, Error> {
        self.decode_at_least(self.size())
    }

    pub(crate) fn size(&self) -> Size {
        self.turned(self.header.size)
    }

    fn turned(&self, size: Size) -> Size {
        if self.header.orientation.to_exif() >= 5 { Size::new(size.height, size.width) } else { size }
    }

    /// The upright image, at a reduced size no smaller than `least` where the format makes that cheaper.
    pub(crate) fn decode_at_least(&self, least: Size) -> Result<RgbImage, Error> {
        guarded(&self.path, || {
            let (bytes, size) = (&self.bytes[..], self.header.size);
            let image = match self.format {
                Format::Jpeg => jpeg::decode(bytes, size, self.turned(least)),
                Format::Tiff => tiff::decode(bytes),
                Format::Heic => heic::decode(bytes, size),
                other => common::decode(bytes, other, size),
            };
            let mut image =
                DynamicImage::from(image.map_err(|cause| format!("cannot decode this {} file: {cause}", self.format))?);
            let decoded = Size::new(image.width() as usize, image.height() as usize);
            if decoded != size && self.format != Format::Jpeg {
                return Err(format!("the header says {size:?}, and the pixels are {decoded:?}").into());
            }
            image.apply_orientation(self.header.orientation);
            Ok(image.into_rgb8())
        })
    }

    /// Decodes a JPEG as it is stored, into three bytes for each pixel.
    pub(crate) fn decode_jpeg_into(&self, pixels: &mut [u8]) -> Result<(), Error> {
        guarded(&self.path, || jpeg::decode_into(&self.bytes, pixels))
    }

    /// The bytes, stored size and EXIF orientation of a JPEG that is not cut short.
    pub(crate) fn as_whole_jpeg(&self) -> Option<(&[u8], Size, u8)> {
        let whole = self.format == Format::Jpeg && self.header.warning.is_none();
        whole.then(|| (&self.bytes[..], self.header.size, self.header.orientation.to_exif()))
    }
}

/// Names the file in an error, and turns a decoder's panic into one.
fn guarded<T>(path: &Path, work: impl FnOnce() -> Result<T, Cause>) -> Result<T, Error> {
    let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("the decoder failed on this file".into()));
    result.map_err(|cause| Error::image(path, cause))
}

/// Zeroed bytes, or an error where the system refuses them.
fn zeroed(len: usize) -> Result<Vec<u8>, Cause> {
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| format!("{} MB of memory cannot be had", len >> 20).into())
}

fn rgb(size: Size, bytes: Vec<u8>) -> Result<RgbImage, Cause> {
    RgbImage::from_raw(size.width as u32, size.height as u32, bytes).ok_or_else(|| "there are too few pixels".into())
}

/// The contents of a file of at most `limit` bytes. Pipes and devices are refused, since they may never end.
pub fn read_regular(path: &Path, limit: u64) -> Result<Vec<u8>, Cause> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(if metadata.is_dir() {
            "this is a folder, not a file"
        } else {
            "this is a pipe or a device, not a file"
        }
        .into());
    }
    if metadata.len() > limit {
        return Err(format!(
            "the file has {} MB, which is past the limit of {} MB",
            metadata.len().div_ceil(1 << 20),
            limit >> 20
        )
        .into());
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(metadata.len() as usize + 1).map_err(std::io::Error::from)?;
    fs::File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}
