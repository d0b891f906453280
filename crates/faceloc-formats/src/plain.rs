//! BMP and PNM, which hold little but pixels.

use std::io::{BufRead, Cursor, Seek};

use faceloc_tensor::Size;
use image::codecs::bmp::BmpDecoder;
use image::codecs::pnm::PnmDecoder;
use image::{ColorType, GrayImage, ImageDecoder, RgbImage};

use super::depth::{self, Sample};
use super::format::Format;
use super::{Cause, Decoded, Flaw, Header, bmp, memory, pixels, salvage};

fn decoder<'a>(
    source: impl BufRead + Seek + 'a,
    format: Format,
) -> Result<Box<dyn ImageDecoder + 'a>, Cause> {
    Ok(if format == Format::Bmp {
        Box::new(BmpDecoder::new(source)?)
    } else {
        Box::new(PnmDecoder::new(source)?)
    })
}

pub fn header(bytes: &[u8], format: Format) -> Result<Header, Cause> {
    let decoder = decoder(Cursor::new(bytes), format)?;
    let (width, height) = decoder.dimensions();
    let color = decoder.color_type();
    let bytes_per_pixel = if color == ColorType::Rgb8 {
        0
    } else {
        color.bytes_per_pixel().into()
    };
    let mut header = Header::new(pixels::size(width, height), bytes_per_pixel);
    if color.has_alpha() || (format == Format::Bmp && bmp::has_spare_bytes(bytes)) {
        header.alpha_bytes_per_pixel = Some(0);
    }
    Ok(header)
}

pub fn decode(
    bytes: &[u8],
    format: Format,
    size: Size,
    keeps_alpha: bool,
) -> Result<Decoded, Cause> {
    let whole = decoder(Cursor::new(bytes), format)?;
    let color = whole.color_type();
    let mut samples = memory::zeroed(whole.total_bytes() as usize)?;
    let mut flaw = None;
    if let Err(error) = whole.read_image_boxed(&mut samples) {
        let filled = filled_up(bytes, size, color)?;
        decoder(Cursor::new(filled), format)?
            .read_image_boxed(&mut samples)
            .map_err(|_| error)?;
        flaw = Some(Flaw::CutShort);
    }

    let mut alpha = match keeps_alpha {
        false => None,
        true if color.has_alpha() => Some(alpha_of(&samples, color, size)?),
        true => Some(bmp::spare_bytes(bytes, size)?),
    };
    // Programs that know nothing of a BMP's alpha leave all of it 0, and viewers show such a file.
    let is_unused = |alpha: &mut GrayImage| alpha.iter().all(|&opacity| opacity == 0);
    if format == Format::Bmp && (flaw.is_none() || !color.has_alpha()) {
        alpha.take_if(is_unused);
    }
    Ok(Decoded {
        image: colors_of(samples, color, size)?,
        alpha,
        flaw,
    })
}

fn is_deep(color: ColorType) -> bool {
    color.bytes_per_pixel() > color.channel_count()
}

fn colors_of(samples: Vec<u8>, color: ColorType, size: Size) -> Result<RgbImage, Cause> {
    let channels = color.channel_count().into();
    if !is_deep(color) {
        return pixels::from_bytes(size, samples, channels);
    }
    depth::with_fitting_scale(Sample::Unsigned(16), |scale| {
        let mut image: RgbImage = pixels::black(size)?;
        let to_byte = |pair| scale.byte(u16::from_ne_bytes(pair).into());
        pixels::to_rgb(samples.as_chunks().0, channels, &mut image, to_byte);
        Ok(image)
    })
}

fn alpha_of(samples: &[u8], color: ColorType, size: Size) -> Result<GrayImage, Cause> {
    let channels = color.channel_count().into();
    let mut alpha: GrayImage = pixels::black(size)?;
    if is_deep(color) {
        pixels::to_alpha(samples.as_chunks().0, channels, &mut alpha, |pair| {
            (u16::from_ne_bytes(pair) >> 8) as u8
        });
    } else {
        pixels::to_alpha(samples, channels, &mut alpha, |opacity| opacity);
    }
    Ok(alpha)
}

/// The file, with enough zeros after it for all its pixels.
fn filled_up(bytes: &[u8], size: Size, color: ColorType) -> Result<Vec<u8>, Cause> {
    if !matches!(bytes, [b'P', b'1'..=b'3', ..]) {
        return salvage::filled_up(
            &[bytes],
            0,
            size.area() * usize::from(color.bytes_per_pixel()).max(4),
        );
    }
    let mut text = salvage::filled_up(
        &[bytes],
        b' ',
        2 * size.area() * usize::from(color.channel_count()),
    )?;
    text[bytes.len() + 1..]
        .iter_mut()
        .step_by(2)
        .for_each(|byte| *byte = b'0');
    Ok(text)
}
