//! JPEG, through zune-jpeg itself, which gives libjpeg-turbo's pixels and can decode at a reduced size.

use faceloc_tensor::Size;
use image::RgbImage;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::{DecoderOptions, JpegScale};

use super::{Cause, Header, common};

fn decoder(bytes: &[u8], scale: Option<JpegScale>) -> Result<JpegDecoder<ZCursor<&[u8]>>, Cause> {
    let options = DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into())
        .jpeg_set_out_colorspace(ColorSpace::RGB)
        .jpeg_set_scale(scale);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers()?;
    Ok(decoder)
}

pub fn header(bytes: &[u8]) -> Result<Header, Cause> {
    let decoder = decoder(bytes, None)?;
    let (width, height) = decoder.dimensions().ok_or("it has no size")?;
    let warning = end_of_image(bytes).is_none().then_some("the JPEG is cut short; using what is there");
    Ok(Header {
        size: Size::new(width, height),
        orientation: common::orientation(decoder.exif().map(Vec::as_slice)),
        warning,
    })
}

/// Where the first image ends. Segments are stepped over, since a thumbnail in one has an end of its own.
fn end_of_image(bytes: &[u8]) -> Option<usize> {
    let mut at = 2;
    loop {
        at += memchr::memchr(0xff, bytes.get(at..)?)? + 1;
        match *bytes.get(at)? {
            0xd9 => return Some(at + 1),
            // Stuffing, fill and the markers that have no length.
            0x00 | 0x01 | 0xd0..=0xd8 | 0xff => {}
            _ => at += 1 + usize::from(u16::from_be_bytes(*bytes.get(at + 1..)?.first_chunk()?)),
        }
    }
}

/// Decodes at the smallest scale that still has `least` pixels on each side.
pub fn decode(bytes: &[u8], size: Size, least: Size) -> Result<RgbImage, Cause> {
    let scales = [(1, JpegScale::Eighth), (2, JpegScale::Quarter), (3, JpegScale::ThreeEighths), (4, JpegScale::Half)];
    let enough = |eighths: usize| size.width * eighths >= least.width * 8 && size.height * eighths >= least.height * 8;
    let scale = scales.into_iter().find(|&(eighths, _)| enough(eighths)).map(|(_, scale)| scale);
    // Not every kind of JPEG can be scaled.
    decode_at(bytes, scale).or_else(|cause| if scale.is_some() { decode_at(bytes, None) } else { Err(cause) })
}

pub fn decode_into(bytes: &[u8], pixels: &mut [u8]) -> Result<(), Cause> {
    Ok(decoder(bytes, None)?.decode_into(pixels)?)
}

fn decode_at(bytes: &[u8], scale: Option<JpegScale>) -> Result<RgbImage, Cause> {
    let mut decoder = decoder(bytes, scale)?;
    let (width, height) = decoder.output_dimensions().ok_or("it has no size")?;
    let mut pixels = super::zeroed(3 * width * height)?;
    decoder.decode_into(&mut pixels)?;
    super::rgb(Size::new(width, height), pixels)
}
