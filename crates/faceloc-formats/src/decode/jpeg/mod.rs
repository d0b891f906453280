//! JPEG, through zune-jpeg, which gives libjpeg-turbo's pixels and can decode at a reduced size.
//!
//! The few files that it refuses, such as those whose colour is subsampled by three, go to
//! jpeg-decoder as a slower fallback.

mod markers;
mod segments;
mod structure;

use faceloc_tensor::Size;
use image::RgbImage;
use structure::Structure;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::{DecoderOptions, JpegScale};
use zune_jpeg::{JpegDecoder, SampleRatios};

use super::inks::InkTable;
use super::named_colors;
use crate::codec::{Codec, DecodeRequest};
use crate::decoded::{Decoded, Purpose};
use crate::error::Cause;
use crate::flaw::Flaw;
use crate::header::Header;
use crate::metadata::Metadata;
use crate::resolution::Resolution;
use crate::{memory, orientation, pixels};

type Decoder<'a> = JpegDecoder<ZCursor<&'a [u8]>>;

/// What the fallback takes for each pixel: planes, and for a progressive file its coefficients.
const FALLBACK_BYTES_PER_PIXEL: usize = 12;

/// The reduced sizes that are used, from the smallest up, each with its number of eighths.
const SCALES: [(usize, JpegScale); 4] = [
    (1, JpegScale::Eighth),
    (2, JpegScale::Quarter),
    (3, JpegScale::ThreeEighths),
    (4, JpegScale::Half),
];

pub struct Jpeg;

impl Codec for Jpeg {
    fn header(&self, bytes: &mut Vec<u8>) -> Result<Header, Cause> {
        let structure = Structure::of(bytes)?;
        let mut header = match decoder(bytes, options()) {
            Ok(decoder) => {
                let (width, height) = decoder.dimensions().ok_or("it has no size")?;
                Header {
                    decoder_bytes: coefficient_bytes(&decoder),
                    is_mended: structure.is_mended,
                    ..Header::new(Size::new(width, height))
                }
            }
            Err(_) if structure.flaw == Some(Flaw::CutShort) && !structure.has_scan => {
                return Err("it is cut short before its pixels".into());
            }
            Err(error) => {
                let mut fallback = jpeg_decoder::Decoder::new(&bytes[..]);
                fallback.read_info().map_err(|_| error)?;
                let size = structure.size(bytes).ok_or("it has no size")?;
                Header {
                    decoder_bytes: size.area().saturating_mul(FALLBACK_BYTES_PER_PIXEL),
                    is_mended: true,
                    ..Header::new(size)
                }
            }
        };
        let exif = structure.exif.map(|place| &bytes[place]);
        let xmp = structure.xmp.map(|place| &bytes[place]);
        header.orientation = orientation::find(exif, xmp);
        header.flaw = structure.flaw;
        Ok(header)
    }

    fn decode(&self, request: &DecodeRequest<'_>) -> Result<Decoded, Cause> {
        let bytes = request.bytes;
        let size = request.header.size;
        match request.purpose {
            Purpose::Search => {
                if let Some(reduced) = decode_reduced(bytes, size, request.least) {
                    return Ok(reduced);
                }
            }
            Purpose::Copy => {
                if let Some(stored) = ink_color_space(bytes)
                    && let Some(table) = self.color_profile(bytes).as_deref().and_then(InkTable::of)
                {
                    return decode_inks(bytes, size, stored, &table);
                }
            }
        }
        match decoder(bytes, options()) {
            Ok(decoder) => decode_rgb(bytes, decoder),
            Err(_) => decode_with_fallback(bytes, size),
        }
    }

    fn claims_own_memory(&self) -> bool {
        true
    }

    fn metadata<'a>(&self, bytes: &'a [u8]) -> Metadata<'a> {
        segments::metadata(bytes)
    }

    fn color_profile(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        if let Ok(decoder) = decoder(bytes, options())
            && let Some(embedded) = decoder.icc_profile()
        {
            return Some(embedded);
        }
        named_colors::profile_of_camera(&segments::metadata(bytes).exif?)
    }

    fn resolution(&self, bytes: &[u8]) -> Option<Resolution> {
        segments::resolution(bytes)
    }
}

/// The options for RGB at full size, from a decoder that overlooks damage.
fn options() -> DecoderOptions {
    DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into())
        .jpeg_set_out_colorspace(ColorSpace::RGB)
        .jpeg_set_scale(None)
}

/// A decoder that has read the headers.
fn decoder(bytes: &[u8], options: DecoderOptions) -> Result<Decoder<'_>, DecodeErrors> {
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers()?;
    Ok(decoder)
}

/// The memory for the coefficients of the whole image, which only files of several scans need.
fn coefficient_bytes(decoder: &Decoder<'_>) -> usize {
    if decoder.buffers_all_coefficients() != Some(true) {
        return 0;
    }
    let Some(info) = decoder.info() else {
        return 0;
    };
    let area = usize::from(info.width) * usize::from(info.height);
    let samples = match (info.components, info.sample_ratio) {
        (3, SampleRatios::HV) => area * 3 / 2,
        (3, SampleRatios::H | SampleRatios::V) => area * 2,
        (components, _) => area * usize::from(components),
    };
    // Each takes two bytes and one bit.
    samples * 17 / 8
}

/// Decodes at the smallest scale that still has `least` pixels on each side. Returns `None` if
/// there is no such scale, or if this kind of JPEG cannot be scaled.
fn decode_reduced(bytes: &[u8], size: Size, least: Size) -> Option<Decoded> {
    let is_enough = |eighths: usize| {
        size.width * eighths >= least.width * 8 && size.height * eighths >= least.height * 8
    };
    let (_, scale) = SCALES
        .into_iter()
        .find(|&(eighths, _)| is_enough(eighths))?;
    let decoder = decoder(bytes, options().jpeg_set_scale(Some(scale))).ok()?;
    decode_rgb(bytes, decoder).ok()
}

fn decode_rgb(bytes: &[u8], decoder: Decoder<'_>) -> Result<Decoded, Cause> {
    let (width, height) = decoder.output_dimensions().ok_or("it has no size")?;
    let _claim = memory::claim(3 * width * height + coefficient_bytes(&decoder))?;
    let mut image: RgbImage = pixels::black(Size::new(width, height))?;
    let flaw = fill(bytes, decoder, &mut image)?;
    Ok(Decoded::opaque(image, flaw))
}

/// The colour space of a file that stores a printer's inks.
fn ink_color_space(bytes: &[u8]) -> Option<ColorSpace> {
    let stored = decoder(bytes, options()).ok()?.input_colorspace()?;
    matches!(stored, ColorSpace::CMYK | ColorSpace::YCCK).then_some(stored)
}

/// Decodes the four inks, and converts them by their profile's table.
fn decode_inks(
    bytes: &[u8],
    size: Size,
    stored: ColorSpace,
    table: &InkTable,
) -> Result<Decoded, Cause> {
    let decoder = decoder(bytes, options().jpeg_set_out_colorspace(stored))?;
    let _claim = memory::claim((4 + 3) * size.area() + coefficient_bytes(&decoder))?;
    let mut samples = memory::zeroed(4 * size.area())?;
    let flaw = fill(bytes, decoder, &mut samples)?;
    let mut image: RgbImage = pixels::black(size)?;
    for (pixel, &[first, second, third, black]) in image.pixels_mut().zip(samples.as_chunks().0) {
        // A JPEG stores each ink inverted, except for the three that it turns into YCbCr.
        let [cyan, magenta, yellow] = match stored {
            ColorSpace::YCCK => pixels::from_ycbcr([first, second, third]),
            _ => [!first, !second, !third],
        };
        pixel.0 = table.rgb([cyan, magenta, yellow, !black]);
    }
    Ok(Decoded::opaque(image, flaw))
}

fn decode_with_fallback(bytes: &[u8], size: Size) -> Result<Decoded, Cause> {
    let _claim = memory::claim(size.area() * (3 + FALLBACK_BYTES_PER_PIXEL))?;
    let mut decoder = jpeg_decoder::Decoder::new(bytes);
    decoder.read_info()?;
    let info = match decoder.info() {
        Some(info) if Size::new(info.width.into(), info.height.into()) == size => info,
        _ => return Err("its frames disagree on its size".into()),
    };
    let channels = match info.pixel_format {
        jpeg_decoder::PixelFormat::L8 => 1,
        jpeg_decoder::PixelFormat::RGB24 => 3,
        _ => return Err("only gray and RGB of 8 bits are supported in a JPEG of this kind".into()),
    };
    let image = pixels::from_bytes(size, decoder.decode()?, channels)?;
    Ok(Decoded::opaque(image, None))
}

/// Decodes at full size into the caller's memory, which has three bytes for each pixel.
pub fn decode_into(bytes: &[u8], pixels: &mut [u8]) -> Result<Option<Flaw>, Cause> {
    fill(bytes, decoder(bytes, options())?, pixels)
}

/// The rows of a JPEG in its own colour space.
pub struct Components {
    pub samples: Vec<u8>,
    pub row_len: usize,
    pub samples_per_pixel: usize,
    pub flaw: Option<Flaw>,
}

/// Decodes a JPEG of at most `most_pixels` that is a part of a TIFF, without converting its
/// colours.
pub fn decode_components(mut stream: Vec<u8>, most_pixels: usize) -> Result<Components, Cause> {
    // Some writers leave out the end of such a JPEG, so only the decoder can tell whether it is cut
    // short.
    let is_damaged = Structure::of(&mut stream)?.flaw == Some(Flaw::Damaged);
    let stored = decoder(&stream, options())?
        .input_colorspace()
        .ok_or("its JPEG has no colours")?;
    let decoder = decoder(&stream, options().jpeg_set_out_colorspace(stored))?;
    let (width, height) = decoder.dimensions().ok_or("its JPEG has no size")?;
    if width * height > most_pixels {
        return Err("its JPEG is larger than its directory says".into());
    }
    let samples_per_pixel = stored.num_components();
    let mut samples = memory::zeroed(width * height * samples_per_pixel)?;
    let flaw = fill(&stream, decoder, &mut samples)?;
    Ok(Components {
        samples,
        row_len: width * samples_per_pixel,
        samples_per_pixel,
        flaw: flaw.or(is_damaged.then_some(Flaw::Damaged)),
    })
}

/// Decodes as much as can be into `pixels`.
///
/// A lenient decoder says nothing of what it overlooks, so a strict one is tried first.
fn fill(bytes: &[u8], mut strict: Decoder<'_>, pixels: &mut [u8]) -> Result<Option<Flaw>, Cause> {
    let lenient_options = *strict.options();
    let needed = pixels.len() + coefficient_bytes(&strict);
    strict.set_options(lenient_options.set_strict_mode(true));
    match strict.decode_into(pixels) {
        Ok(()) => return Ok(None),
        Err(error) if is_shortage(&error) => return Err(memory::shortage(needed).into()),
        Err(_) => drop(strict),
    }

    pixels.fill(0);
    let mut lenient = decoder(bytes, lenient_options)?;
    match lenient.decode_into(pixels) {
        Err(error) if is_shortage(&error) => Err(memory::shortage(needed).into()),
        Err(error) if pixels.iter().all(|&sample| sample == 0) => Err(error.into()),
        _ => Ok(Some(Flaw::Damaged)),
    }
}

/// The decoder's error for a failed allocation has no variant of its own.
fn is_shortage(error: &DecodeErrors) -> bool {
    matches!(error, DecodeErrors::FormatStatic(text) if text.contains("not allocate"))
}
