//! JPEG, through zune-jpeg itself, which gives libjpeg-turbo's pixels and can decode at a reduced size.

mod markers;
mod segments;

use faceloc_tensor::Size;
use image::RgbImage;
use markers::Survey;
pub use segments::{metadata, resolution};
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::{DecoderOptions, JpegScale};
use zune_jpeg::{JpegDecoder, SampleRatios};

use super::inks::InkTable;
use super::{Cause, Decoded, Flaw, Header, memory, named_colors, orientation, pixels};

type Decoder<'a> = JpegDecoder<ZCursor<&'a [u8]>>;

/// What the second decoder takes for each pixel: planes, and for a progressive file its coefficients.
const SECOND_DECODER_BYTES: usize = 12;

fn options(scale: Option<JpegScale>) -> DecoderOptions {
    DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into())
        .jpeg_set_out_colorspace(ColorSpace::RGB)
        .jpeg_set_scale(scale)
}

/// A decoder that has read the headers.
fn decoder(bytes: &[u8], options: DecoderOptions) -> Result<Decoder<'_>, DecodeErrors> {
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers()?;
    Ok(decoder)
}

/// The memory for the coefficients of the whole image, which only files of several scans need.
fn coefficient_bytes(decoder: &Decoder<'_>) -> usize {
    let Some(info) = decoder
        .info()
        .filter(|_| decoder.buffers_all_coefficients() == Some(true))
    else {
        return 0;
    };
    let area = usize::from(info.width) * usize::from(info.height);
    let samples = match (info.components, info.sample_ratio) {
        (3, SampleRatios::HV) => area * 3 / 2,
        (3, SampleRatios::H | SampleRatios::V) => area * 2,
        (components, _) => area * usize::from(components),
    };
    // Two bytes for each, and a bit.
    samples * 17 / 8
}

pub fn header(bytes: &mut Vec<u8>) -> Result<Header, Cause> {
    let survey = Survey::of(bytes)?;
    let mut header = match decoder(bytes, options(None)) {
        Ok(decoder) => {
            let (width, height) = decoder.dimensions().ok_or("it has no size")?;
            let decoder_bytes = coefficient_bytes(&decoder);
            Header {
                decoder_bytes,
                is_mended: survey.is_mended,
                ..Header::new(Size::new(width, height), 0)
            }
        }
        Err(_) if survey.flaw == Some(Flaw::CutShort) && !survey.has_scan => {
            return Err("it is cut short before its pixels".into());
        }
        Err(error) => {
            jpeg_decoder::Decoder::new(&bytes[..])
                .read_info()
                .map_err(|_| error)?;
            let size = survey.size(bytes).ok_or("it has no size")?;
            Header {
                is_mended: true,
                ..Header::new(size, SECOND_DECODER_BYTES)
            }
        }
    };
    let [exif, xmp] = [survey.exif, survey.xmp].map(|place| place.map(|place| &bytes[place]));
    header.orientation = orientation::find(exif, xmp);
    header.flaw = survey.flaw;
    Ok(header)
}

pub fn color_profile(bytes: &[u8]) -> Option<Vec<u8>> {
    let embedded = decoder(bytes, options(None))
        .ok()
        .and_then(|decoder| decoder.icc_profile());
    embedded.or_else(|| named_colors::profile_of_camera(&metadata(bytes).exif?))
}

/// Decodes at the smallest scale that still has `least` pixels on each side.
pub fn decode(bytes: &[u8], size: Size, least: Size) -> Result<Decoded, Cause> {
    let scales = [
        (1, JpegScale::Eighth),
        (2, JpegScale::Quarter),
        (3, JpegScale::ThreeEighths),
        (4, JpegScale::Half),
    ];
    let enough = |eighths: usize| {
        size.width * eighths >= least.width * 8 && size.height * eighths >= least.height * 8
    };
    let scale = scales
        .into_iter()
        .find(|&(eighths, _)| enough(eighths))
        .map(|(_, scale)| scale);
    // Not every kind of JPEG can be scaled.
    if let Some(Ok(decoded)) =
        scale.map(|scale| decode_at(bytes, decoder(bytes, options(Some(scale)))?))
    {
        return Ok(decoded);
    }
    match decoder(bytes, options(None)) {
        Ok(decoder) => decode_at(bytes, decoder),
        Err(_) => decode_with_second(bytes, size),
    }
}

/// Decodes it whole, and converts inks by their profile.
pub fn decode_for_copy(bytes: &[u8], size: Size) -> Result<Decoded, Cause> {
    let stored = decoder(bytes, options(None))
        .ok()
        .and_then(|decoder| decoder.input_colorspace());
    let Some(stored @ (ColorSpace::CMYK | ColorSpace::YCCK)) = stored else {
        return decode(bytes, size, size);
    };
    let Some(table) = color_profile(bytes).as_deref().and_then(InkTable::of) else {
        return decode(bytes, size, size);
    };

    let decoder = decoder(bytes, options(None).jpeg_set_out_colorspace(stored))?;
    let _claim = memory::claim(7 * size.area() + coefficient_bytes(&decoder))?;
    let mut samples = memory::zeroed(4 * size.area())?;
    let flaw = fill(bytes, decoder, &mut samples)?;
    let mut image: RgbImage = pixels::black(size)?;
    for (pixel, &[first, second, third, black]) in image.pixels_mut().zip(samples.as_chunks().0) {
        // A JPEG stores how much of each ink is left out, except in the three that it turns into YCbCr.
        let [cyan, magenta, yellow] = match stored {
            ColorSpace::YCCK => pixels::from_ycbcr([first, second, third]),
            _ => [!first, !second, !third],
        };
        pixel.0 = table.rgb([cyan, magenta, yellow, !black]);
    }
    Ok(Decoded::opaque(image, flaw))
}

fn decode_at(bytes: &[u8], decoder: Decoder<'_>) -> Result<Decoded, Cause> {
    let (width, height) = decoder.output_dimensions().ok_or("it has no size")?;
    let _claim = memory::claim(3 * width * height + coefficient_bytes(&decoder))?;
    let mut image: RgbImage = pixels::black(Size::new(width, height))?;
    let flaw = fill(bytes, decoder, &mut image)?;
    Ok(Decoded::opaque(image, flaw))
}

pub fn decode_into(bytes: &[u8], pixels: &mut [u8]) -> Result<Option<Flaw>, Cause> {
    fill(bytes, decoder(bytes, options(None))?, pixels)
}

/// The rows of a JPEG, with `count` samples for each pixel.
pub struct Components {
    pub samples: Vec<u8>,
    pub row_len: usize,
    pub count: usize,
    pub flaw: Option<Flaw>,
}

/// Decodes a JPEG that is a part of another file, and has at most `most_pixels`, without converting its colours.
pub fn decode_components(mut stream: Vec<u8>, most_pixels: usize) -> Result<Components, Cause> {
    // Some writers leave out the end of such a JPEG, so only the decoder can tell whether it is cut short.
    let damage = Survey::of(&mut stream)?
        .flaw
        .filter(|&flaw| flaw == Flaw::Damaged);
    let bytes = &stream[..];
    let stored = decoder(bytes, options(None))?
        .input_colorspace()
        .ok_or("its JPEG has no colours")?;
    let decoder = decoder(bytes, options(None).jpeg_set_out_colorspace(stored))?;
    let (width, height) = decoder.dimensions().ok_or("its JPEG has no size")?;
    if width * height > most_pixels {
        return Err("its JPEG is larger than its directory says".into());
    }
    let count = stored.num_components();
    let mut samples = memory::zeroed(width * height * count)?;
    let flaw = fill(bytes, decoder, &mut samples)?.or(damage);
    Ok(Components {
        samples,
        row_len: width * count,
        count,
        flaw,
    })
}

/// The lenient decoder says nothing of what it overlooks, so it is used only once the strict one has failed.
fn fill(bytes: &[u8], mut strict: Decoder<'_>, pixels: &mut [u8]) -> Result<Option<Flaw>, Cause> {
    let lenient = *strict.options();
    let needed = pixels.len() + coefficient_bytes(&strict);
    // Its error for a failed allocation has no type of its own.
    let is_shortage = |error: &DecodeErrors| matches!(error, DecodeErrors::FormatStatic(text) if text.contains("not allocate"));
    strict.set_options(lenient.set_strict_mode(true));
    match strict.decode_into(pixels) {
        Ok(()) => return Ok(None),
        Err(error) if is_shortage(&error) => return Err(memory::shortage(needed)),
        Err(_) => drop(strict),
    }
    pixels.fill(0);
    let mut lenient = decoder(bytes, lenient)?;
    match lenient.decode_into(pixels) {
        Err(error) if is_shortage(&error) => Err(memory::shortage(needed)),
        Err(error) if pixels.iter().all(|&sample| sample == 0) => Err(error.into()),
        _ => Ok(Some(Flaw::Damaged)),
    }
}

/// jpeg-decoder is slower, and takes what zune-jpeg refuses, such as colour that is subsampled by three.
fn decode_with_second(bytes: &[u8], size: Size) -> Result<Decoded, Cause> {
    let _claim = memory::claim(size.area() * (3 + SECOND_DECODER_BYTES))?;
    let mut decoder = jpeg_decoder::Decoder::new(bytes);
    decoder.read_info()?;
    let info = decoder
        .info()
        .filter(|info| Size::new(info.width.into(), info.height.into()) == size);
    let channels = match info.ok_or("its frames disagree on its size")?.pixel_format {
        jpeg_decoder::PixelFormat::L8 => 1,
        jpeg_decoder::PixelFormat::RGB24 => 3,
        _ => return Err("only gray and RGB of 8 bits are supported in a JPEG of this kind".into()),
    };
    Ok(Decoded::opaque(
        pixels::from_bytes(size, decoder.decode()?, channels)?,
        None,
    ))
}
