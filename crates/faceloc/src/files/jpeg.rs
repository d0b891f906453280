//! JPEG, through zune-jpeg itself, which gives libjpeg-turbo's pixels and can decode at a reduced size.

use faceloc_tensor::Size;
use image::RgbImage;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::{DecoderOptions, JpegScale};

use super::{Cause, Header, exif};

const END_OF_IMAGE: u8 = 0xd9;
const APP1: u8 = 0xe1;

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
    let is_whole = segments(bytes).any(|(marker, _)| marker == END_OF_IMAGE);
    // Editors add blocks of their own after the camera's.
    let exif = segments(bytes).find(|(marker, contents)| *marker == APP1 && contents.starts_with(b"Exif\0\0"));
    Ok(Header {
        size: Size::new(width, height),
        orientation: exif::orientation(exif.map(|(_, contents)| contents)),
        warning: (!is_whole).then_some("the JPEG is cut short; using what is there"),
    })
}

/// The markers of the first image, with their contents. Those are stepped over, since a thumbnail has markers too.
fn segments(bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    let mut rest = bytes;
    std::iter::from_fn(move || {
        loop {
            rest = &rest[memchr::memchr(0xff, rest)? + 1..];
            match *rest.first()? {
                END_OF_IMAGE => return Some((END_OF_IMAGE, &std::mem::take(&mut rest)[..0])),
                // Stuffing, fill and the markers that have no length.
                0x00 | 0x01 | 0xd0..=0xd8 | 0xff => {}
                marker => {
                    let segment;
                    (segment, rest) =
                        rest[1..].split_at_checked(u16::from_be_bytes(*rest[1..].first_chunk()?).into())?;
                    return Some((marker, segment.get(2..).unwrap_or_default()));
                }
            }
        }
    })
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
