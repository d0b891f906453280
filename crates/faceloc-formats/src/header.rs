//! What is known of a file before any pixel is decoded.

use faceloc_tensor::Size;
use image::metadata::Orientation;

use crate::contents::Contents;
use crate::decoded::Purpose;
use crate::flaw::Flaw;
use crate::orientation;

/// What a file says of its first image before it is decoded.
pub struct Header {
    /// The size that the decoder gives, before `orientation` is applied.
    pub size: Size,
    /// The most that is decoded at once, which is more than `size` if the image is a crop.
    pub largest_part: Size,
    /// The turn that makes the decoder's image upright.
    pub orientation: Orientation,
    /// The turn that the decoder makes by itself, in place of `orientation`.
    pub decoder_turn: Orientation,
    pub flaw: Option<Flaw>,
    pub contents: Contents,
    /// About how much memory the decoder takes beside the RGB image.
    pub decoder_bytes: usize,
    /// What decoding the alpha takes for each pixel, beside the alpha itself. This is `None` if the
    /// image is certainly opaque.
    pub alpha_bytes_per_pixel: Option<usize>,
    /// Whether the file is so unusual that its bytes had to be changed in memory, or that only the
    /// fallback decoder takes it.
    pub is_mended: bool,
}

impl Header {
    /// The header of a sound, upright, opaque still image, whose decoder takes no memory.
    pub fn new(size: Size) -> Self {
        Self {
            size,
            largest_part: size,
            orientation: Orientation::NoTransforms,
            decoder_turn: Orientation::NoTransforms,
            flaw: None,
            contents: Contents::Still,
            decoder_bytes: 0,
            alpha_bytes_per_pixel: None,
            is_mended: false,
        }
    }

    /// About how many bytes decoding takes at its peak, with the image and without the file itself.
    pub fn decoding_bytes(&self, purpose: Purpose) -> usize {
        let image = self.size.area().saturating_mul(3);
        // A quarter turn takes a second image, once the decoder has given its memory back.
        let for_turning = if orientation::swaps_sides(self.orientation) {
            image
        } else {
            0
        };
        let for_colors = image.saturating_add(self.decoder_bytes.max(for_turning));
        let for_alpha = match self.alpha_bytes_per_pixel {
            Some(beside) if purpose == Purpose::Copy => {
                self.largest_part.area().saturating_mul(1 + beside)
            }
            _ => 0,
        };
        for_colors.saturating_add(for_alpha)
    }
}
