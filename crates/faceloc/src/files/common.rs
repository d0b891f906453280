//! The formats whose decoders speak the `image` crate's interface.

use std::io::Cursor;

use faceloc_tensor::Size;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, RgbImage};

use super::format::Format;
use super::{Cause, Header, exif};

/// What a decoder may allocate beside the image, as for a compressed colour profile.
const SPARE_BYTES: u64 = 256 << 20;

fn decoder(bytes: &[u8], format: Format, pixels: usize) -> Result<Box<dyn ImageDecoder + '_>, Cause> {
    let mut limits = Limits::no_limits();
    // Sixteen bytes are a pixel of four floats.
    limits.max_alloc = Some(SPARE_BYTES + 16 * pixels as u64);
    let format = match format {
        Format::Png => ImageFormat::Png,
        Format::WebP => ImageFormat::WebP,
        Format::Bmp => ImageFormat::Bmp,
        Format::Gif => ImageFormat::Gif,
        Format::Pnm => ImageFormat::Pnm,
        _ => {
            let mut decoder = jxl_oxide::integration::JxlDecoder::new(bytes)?;
            limits.max_alloc = Some(SPARE_BYTES + 64 * pixels as u64);
            decoder.set_limits(limits)?;
            return Ok(Box::new(decoder));
        }
    };
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits);
    Ok(Box::new(reader.into_decoder()?))
}

pub fn header(bytes: &[u8], format: Format) -> Result<Header, Cause> {
    let mut decoder = decoder(bytes, format, 0)?;
    let (width, height) = decoder.dimensions();
    let exif = match format {
        // Its decoder applies the codestream's own orientation, which overrules EXIF.
        Format::JpegXl => None,
        Format::Png => exif::in_png(bytes),
        _ => decoder.exif_metadata().ok().flatten(),
    };
    Ok(Header {
        size: Size::new(width as usize, height as usize),
        orientation: exif::orientation(exif.as_deref()),
        warning: None,
    })
}

pub fn decode(bytes: &[u8], format: Format, size: Size) -> Result<RgbImage, Cause> {
    let decoder = decoder(bytes, format, size.area())?;
    // The `image` crate ends the process if it cannot allocate, so that is tried first.
    drop(super::zeroed(decoder.total_bytes() as usize + 3 * size.area())?);
    Ok(DynamicImage::from_decoder(decoder)?.into_rgb8())
}
