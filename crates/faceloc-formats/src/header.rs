//! What is known of a file before any pixel is decoded.

use faceloc_tensor::Size;
use image::metadata::Orientation;

use super::{
    Cause, Contents, Flaw, Format, Purpose, gif, heif, jpeg, jxl, orientation, plain, png, tiff,
    webp,
};

/// What a file says of its first image before it is decoded.
pub struct Header {
    /// As decoded, before `orientation` is applied.
    pub size: Size,
    /// The most that is decoded at once, which is more than `size` if the image is a crop.
    pub largest_part: Size,
    pub orientation: Orientation,
    /// The turn that the decoder makes by itself, in place of `orientation`.
    pub decoder_turn: Orientation,
    pub flaw: Option<Flaw>,
    pub contents: Contents,
    /// About how much memory the decoder takes beside the RGB image.
    pub decoder_bytes: usize,
    /// If the image may have alpha, what decoding that takes beside the alpha itself.
    pub alpha_bytes_per_pixel: Option<usize>,
    /// Whether the file's bytes were changed in memory, so that the decoder takes them.
    pub is_mended: bool,
}

impl Header {
    /// The header of a sound, upright, opaque image, whose decoder takes this many bytes for each pixel.
    pub fn new(size: Size, bytes_per_pixel: usize) -> Self {
        let decoder_bytes = size.area().saturating_mul(bytes_per_pixel);
        Self {
            size,
            largest_part: size,
            orientation: Orientation::NoTransforms,
            decoder_turn: Orientation::NoTransforms,
            flaw: None,
            contents: Contents::Still,
            decoder_bytes,
            alpha_bytes_per_pixel: None,
            is_mended: false,
        }
    }

    pub fn keeps_alpha(&self, purpose: Purpose) -> bool {
        purpose == Purpose::Copy && self.alpha_bytes_per_pixel.is_some()
    }

    /// About how many bytes decoding takes at its peak, with the image and without the file's own bytes.
    pub fn decoding_bytes(&self, purpose: Purpose) -> usize {
        let image = self.size.area().saturating_mul(3);
        let second_image = if orientation::swaps_sides(self.orientation) {
            image
        } else {
            0
        };
        let for_colors = image.saturating_add(self.decoder_bytes.max(second_image));
        match self.alpha_bytes_per_pixel {
            Some(beside) if purpose == Purpose::Copy => {
                for_colors.saturating_add(self.largest_part.area().saturating_mul(1 + beside))
            }
            _ => for_colors,
        }
    }

    pub fn read(bytes: &mut Vec<u8>, format: Format) -> Result<Self, Cause> {
        match format {
            Format::Jpeg => jpeg::header(bytes),
            Format::Png => png::header(bytes),
            Format::Tiff => tiff::header(bytes),
            Format::WebP => webp::header(bytes),
            Format::Gif => gif::header(bytes),
            Format::Heic | Format::Avif => heif::header(bytes),
            Format::JpegXl => jxl::header(bytes),
            Format::Bmp | Format::Pnm => plain::header(bytes, format),
        }
    }
}
