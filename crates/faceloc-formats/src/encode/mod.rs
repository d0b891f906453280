//! Writes a picture as the bytes of a file, with its transparency and its colour profile.
//!
//! [`encode`] writes a still picture, an [`AnimationWriter`] frames, and a [`PageWriter`] pages.
//! Each takes the path of its `target` only in order to name it in a warning.

mod animation;
mod buffer;
mod colors;
mod error;
mod format;
mod frame;
mod gif;
mod jpeg;
mod palette;
mod picture;
mod png;
mod samples;
mod simple;
#[cfg(test)]
mod tests;
mod tiff;
mod webp;

use std::path::Path;

use image::RgbImage;

pub use self::animation::{Animation, AnimationWriter};
pub use self::buffer::FallibleBuffer;
pub use self::error::WriteError;
pub use self::format::Format;
pub use self::frame::Timing;
pub use self::jpeg::encode_thumbnail;
pub use self::picture::{Picture, Tags};
use self::samples::Samples;
pub use self::tiff::PageWriter;
pub use crate::icc::is_for_rgb;

/// Encodes a still picture.
pub fn encode(picture: Picture<'_>, format: Format, target: &Path) -> Result<Vec<u8>, WriteError> {
    encode_copy(picture, None, &Tags::default(), format, target)
}

/// Encodes a changed copy of an `original`. A GIF favours the colours of the unchanged pixels.
pub fn encode_copy(
    mut picture: Picture<'_>,
    original: Option<&RgbImage>,
    tags: &Tags,
    format: Format,
    target: &Path,
) -> Result<Vec<u8>, WriteError> {
    let samples = Samples::of(&mut picture, tags, format, target)?;
    let mut file = FallibleBuffer::default();
    match format {
        Format::Jpeg => return jpeg::jpeg(&samples, tags),
        Format::Bmp => return simple::bmp(&samples, tags),
        Format::Ppm | Format::Pgm => simple::pnm(&mut file, &samples)?,
        Format::Png => png::write_still(&mut file, &samples, tags)?,
        Format::WebP => webp::write_still(&mut file, &samples, tags)?,
        Format::Gif => gif::write_still(&mut file, &samples, original, tags)?,
        Format::Tiff => PageWriter::new(&mut file)?.add_samples(&samples, tags)?,
    }
    Ok(file.into_bytes())
}
