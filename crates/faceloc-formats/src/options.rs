//! The settings for reading an image file, and the limits that follow from them.

use faceloc_tensor::Size;

use crate::error::ReadErrorKind;

/// 16,384 × 16,384, which is above the 200 megapixels of the largest phone cameras.
pub const DEFAULT_MAX_PIXELS: u64 = 1 << 28;

/// A file may have this many bytes for each pixel allowed, and [`LEAST_MAX_BYTES`] in any case.
const BYTES_PER_PIXEL: u64 = 4;
const LEAST_MAX_BYTES: u64 = 1 << 30;

/// The most frames or pages that are read from one file.
pub const MOST_IMAGES: usize = 100_000;

/// A file's frames or pages together may have this many times the pixels that one image may have.
/// Without such a limit, a small file could list frames without end.
const MOST_IMAGES_OF_FULL_SIZE: u64 = 64;

/// The settings for reading an image file.
#[derive(Clone, Copy, Debug)]
pub struct ReadOptions {
    /// The most pixels that an image may have.
    pub max_pixels: u64,
    /// Leaves the pixels as they are stored, whatever the orientation in EXIF or XMP says.
    pub ignore_orientation: bool,
    /// Gives a file a warning if it has more frames or pages than the first. A caller that reads
    /// those itself turns this off.
    pub warn_of_more_images: bool,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            max_pixels: DEFAULT_MAX_PIXELS,
            ignore_orientation: false,
            warn_of_more_images: true,
        }
    }
}

impl ReadOptions {
    /// The most bytes that a file may have.
    pub fn max_bytes(&self) -> u64 {
        self.max_pixels
            .saturating_mul(BYTES_PER_PIXEL)
            .max(LEAST_MAX_BYTES)
    }

    /// Refuses an image that has no pixels, or too many.
    pub(crate) fn check_size(&self, size: Size) -> Result<(), ReadErrorKind> {
        let Size { width, height } = size;
        if size.area() == 0 {
            let message = format!("the image is {width}×{height} pixels");
            return Err(ReadErrorKind::Unsupported(message));
        }
        let limit = self.max_pixels;
        if size.area() as u64 > limit {
            return Err(ReadErrorKind::PastLimit(format!(
                "{width}×{height} pixels is past the limit of {limit}; \
                 max_pixels (--max-pixels) raises it"
            )));
        }
        Ok(())
    }

    /// Refuses a file of `count` frames or pages, with `pixels` in all, if that is too much.
    pub(crate) fn check_sequence(&self, count: usize, pixels: u64) -> Result<(), ReadErrorKind> {
        if count > MOST_IMAGES {
            let message = format!("it is past the limit of {MOST_IMAGES} frames or pages");
            return Err(ReadErrorKind::PastLimit(message));
        }
        let limit = self.max_pixels.saturating_mul(MOST_IMAGES_OF_FULL_SIZE);
        if pixels > limit {
            return Err(ReadErrorKind::PastLimit(format!(
                "its {count} frames or pages have {pixels} pixels together, \
                 which is past the limit of {limit}; max_pixels (--max-pixels) raises it"
            )));
        }
        Ok(())
    }
}
