//! BMP and PNM, which hold little but pixels, and which the `image` crate decodes.

mod bmp;

use std::io::{self, BufRead, Cursor, Seek};

use faceloc_tensor::Size;
use image::codecs::bmp::BmpDecoder;
use image::codecs::pnm::PnmDecoder;
use image::{ColorType, GrayImage, ImageDecoder, RgbImage};

use super::depth::{self, Sample};
use crate::codec::{Codec, DecodeRequest};
use crate::decoded::Decoded;
use crate::error::Cause;
use crate::flaw::Flaw;
use crate::header::Header;
use crate::resolution::Resolution;
use crate::{memory, pixels};

#[derive(Clone, Copy, PartialEq)]
pub enum Plain {
    Bmp,
    Pnm,
}

impl Plain {
    fn decoder<'a>(
        self,
        source: impl BufRead + Seek + 'a,
    ) -> Result<Box<dyn ImageDecoder + 'a>, Cause> {
        Ok(match self {
            Self::Bmp => Box::new(BmpDecoder::new(source)?),
            Self::Pnm => Box::new(PnmDecoder::new(source)?),
        })
    }
}

impl Codec for Plain {
    fn header(&self, bytes: &mut Vec<u8>) -> Result<Header, Cause> {
        let decoder = self.decoder(Cursor::new(&bytes[..]))?;
        let (width, height) = decoder.dimensions();
        let color = decoder.color_type();
        let mut header = Header::new(pixels::size(width, height));
        // The decoder's RGB becomes the image, and any other kind of pixel is copied.
        if color != ColorType::Rgb8 {
            header.decoder_bytes = header
                .size
                .area()
                .saturating_mul(color.bytes_per_pixel().into());
        }
        if color.has_alpha() || (*self == Self::Bmp && bmp::has_spare_bytes(bytes)) {
            header.alpha_bytes_per_pixel = Some(0);
        }
        Ok(header)
    }

    fn decode(&self, request: &DecodeRequest<'_>) -> Result<Decoded, Cause> {
        let bytes = request.bytes;
        let size = request.header.size;
        let decoder = self.decoder(Cursor::new(bytes))?;
        let color = decoder.color_type();
        let mut samples = memory::zeroed(decoder.total_bytes() as usize)?;
        let mut flaw = None;
        if let Err(error) = decoder.read_image_boxed(&mut samples) {
            let second_try = self.decoder(Cursor::new(filled_up(bytes, size, color)?))?;
            second_try
                .read_image_boxed(&mut samples)
                .map_err(|_| error)?;
            flaw = Some(Flaw::CutShort);
        }

        let mut alpha = if !request.keeps_alpha() {
            None
        } else if color.has_alpha() {
            Some(alpha_of(&samples, color, size)?)
        } else {
            Some(bmp::spare_bytes(bytes, size)?)
        };
        // Programs that know nothing of a BMP's alpha leave all of it 0, and viewers show such a
        // file. But where the header promises alpha, a cut may have taken all that was opaque.
        let may_be_unused = *self == Self::Bmp && (flaw.is_none() || !color.has_alpha());
        if may_be_unused && alpha.as_deref().is_some_and(pixels::is_transparent) {
            alpha = None;
        }
        Ok(Decoded {
            image: colors_of(samples, color, size)?,
            alpha,
            flaw,
        })
    }

    fn color_profile(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Bmp => bmp::color_profile(bytes),
            Self::Pnm => None,
        }
    }

    fn resolution(&self, bytes: &[u8]) -> Option<Resolution> {
        match self {
            Self::Bmp => bmp::resolution(bytes),
            Self::Pnm => None,
        }
    }
}

/// Whether a sample has two bytes.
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
        let high_byte = |pair| (u16::from_ne_bytes(pair) >> 8) as u8;
        pixels::to_alpha(samples.as_chunks().0, channels, &mut alpha, high_byte);
    } else {
        pixels::bytes_to_alpha(samples, channels, &mut alpha);
    }
    Ok(alpha)
}

/// The file, with enough zeros after it for all its pixels.
fn filled_up(bytes: &[u8], size: Size, color: ColorType) -> io::Result<Vec<u8>> {
    let is_text = matches!(bytes, [b'P', b'1'..=b'3', ..]);
    if !is_text {
        // A BMP may store four bytes for a pixel that is decoded to fewer.
        let stored_per_pixel = usize::from(color.bytes_per_pixel()).max(4);
        return memory::filled_up(&[bytes], 0, size.area() * stored_per_pixel);
    }
    // Each sample gets a space and the digit 0.
    let samples = size.area() * usize::from(color.channel_count());
    let mut text = memory::filled_up(&[bytes], b' ', 2 * samples)?;
    for digit in text[bytes.len() + 1..].iter_mut().step_by(2) {
        *digit = b'0';
    }
    Ok(text)
}
