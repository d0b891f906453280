//! The formats that are written, and what each can hold.

use std::path::Path;

use crate::format::InputFormat;
use crate::stored::StoredImage;

/// A format that photos are written in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    /// JPEG, at quality 92.
    Jpeg,
    /// PNG, still or animated.
    Png,
    /// Lossless WebP, still or animated.
    WebP,
    /// TIFF, of one page or more.
    Tiff,
    /// GIF, still or animated.
    Gif,
    /// BMP.
    Bmp,
    /// The PNM of red, green and blue.
    Ppm,
    /// The PNM of gray.
    Pgm,
}

impl Format {
    /// The format that the ending of a file's name asks for.
    pub fn of(path: &Path) -> Option<Self> {
        Self::of_ending(path.extension()?.to_str()?)
    }

    /// The format of an ending without its dot, such as `png`.
    pub fn of_ending(ending: &str) -> Option<Self> {
        Some(match ending.to_ascii_lowercase().as_str() {
            "jpg" | "jpeg" | "jpe" | "jfif" | "mpo" => Self::Jpeg,
            "png" | "apng" => Self::Png,
            "webp" => Self::WebP,
            "tif" | "tiff" => Self::Tiff,
            "gif" => Self::Gif,
            "bmp" | "dib" => Self::Bmp,
            "ppm" | "pnm" => Self::Ppm,
            "pgm" => Self::Pgm,
            _ => return None,
        })
    }

    /// An image's own format, or JPEG if that cannot be written.
    pub fn like(image: &StoredImage) -> Self {
        match image.format {
            InputFormat::Png => Self::Png,
            InputFormat::WebP => Self::WebP,
            InputFormat::Tiff => Self::Tiff,
            InputFormat::Gif => Self::Gif,
            InputFormat::Bmp => Self::Bmp,
            InputFormat::Pnm => Self::Ppm,
            InputFormat::Jpeg | InputFormat::Heic | InputFormat::Avif | InputFormat::JpegXl => {
                Self::Jpeg
            }
        }
    }

    /// What HTTP calls the format.
    pub fn media_type(self) -> &'static str {
        match self {
            Self::Jpeg => "image/jpeg",
            Self::Png => "image/png",
            Self::WebP => "image/webp",
            Self::Tiff => "image/tiff",
            Self::Gif => "image/gif",
            Self::Bmp => "image/bmp",
            Self::Ppm => "image/x-portable-pixmap",
            Self::Pgm => "image/x-portable-graymap",
        }
    }

    /// Whether a file of this format can have several frames.
    pub fn holds_animation(self) -> bool {
        matches!(self, Self::Png | Self::WebP | Self::Gif)
    }

    pub(super) fn holds_alpha(self) -> bool {
        !matches!(self, Self::Jpeg | Self::Ppm | Self::Pgm)
    }

    pub(super) fn holds_profile(self) -> bool {
        matches!(self, Self::Jpeg | Self::Png | Self::WebP | Self::Tiff)
    }

    /// Whether a file can have one channel of gray, together with a profile for that.
    pub(super) fn holds_gray_profile(self) -> bool {
        matches!(self, Self::Jpeg | Self::Png | Self::Tiff)
    }
}
