//! JPEG, BMP and PNM, which hold one picture each.

use std::io::{self, Write};

use super::error::{Result, WriteError};
use crate::Resolution;
use image::codecs::bmp::BmpEncoder;
use image::codecs::jpeg::{JpegEncoder, PixelDensity, PixelDensityUnit};
use image::codecs::pnm::{PnmEncoder, PnmSubtype, SampleEncoding};
use image::{ExtendedColorType, ImageEncoder};

use super::{FallibleBuffer, Pixels, Tags};

const JPEG_QUALITY: u8 = 92;

/// Where the encoder's first segment, JFIF's, ends.
const AFTER_JFIF: usize = 20;
const APP1: [u8; 2] = [0xff, 0xe1];
const XMP_NAME: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";

/// Where a BMP has its pixels to a metre, across and down.
const BMP_RESOLUTION: std::ops::Range<usize> = 38..46;

fn write(encoder: impl ImageEncoder, pixels: &Pixels<'_>) -> Result<()> {
    encoder
        .write_image(&pixels.values, pixels.width, pixels.height, pixels.color)
        .map_err(Into::into)
}

pub fn jpeg(pixels: &Pixels<'_>, tags: &Tags) -> Result<Vec<u8>> {
    let mut buffer = FallibleBuffer::default();
    let mut encoder = JpegEncoder::new_with_quality(&mut buffer, JPEG_QUALITY);
    if let Some(profile) = &pixels.profile {
        encoder
            .set_icc_profile(profile.clone())
            .map_err(image::ImageError::Unsupported)?;
    }
    if let Some(resolution) = tags.resolution {
        encoder.set_pixel_density(density(resolution));
    }
    write(encoder, pixels)?;

    let mut bytes = buffer.into_bytes();
    if let Some(xmp) = &tags.xmp {
        let len = u16::try_from(2 + XMP_NAME.len() + xmp.len())
            .map_err(|_| WriteError::DoesNotFit("its XMP does not fit one segment of a JPEG"))?;
        let segment = [&APP1[..], &len.to_be_bytes(), XMP_NAME, xmp.as_bytes()].concat();
        bytes
            .try_reserve_exact(segment.len())
            .map_err(io::Error::from)?;
        bytes.splice(AFTER_JFIF..AFTER_JFIF, segment);
    }
    Ok(bytes)
}

/// A JPEG has 16 bits for each number. Where those do not hold the dots to an inch, it gets their ratio.
fn density(resolution: Resolution) -> PixelDensity {
    let fits = |dots: f64| (1.0..=u16::MAX.into()).contains(&dots);
    if resolution.is_per_inch && fits(resolution.across) && fits(resolution.down) {
        let density = (
            resolution.across.round() as u16,
            resolution.down.round() as u16,
        );
        return PixelDensity {
            density,
            unit: PixelDensityUnit::Inches,
        };
    }
    let [across, down] = resolution.ratio();
    PixelDensity {
        density: (across, down),
        unit: PixelDensityUnit::PixelAspectRatio,
    }
}

pub fn bmp(pixels: &Pixels<'_>, tags: &Tags) -> Result<Vec<u8>> {
    let mut buffer = FallibleBuffer::default();
    write(BmpEncoder::new(&mut buffer), pixels)?;
    let mut bytes = buffer.into_bytes();
    if let Some(resolution) = tags.resolution {
        let numbers = resolution
            .per_metre()
            .unwrap_or_else(|| resolution.ratio().map(u32::from));
        bytes[BMP_RESOLUTION].copy_from_slice(numbers.map(u32::to_le_bytes).as_flattened());
    }
    Ok(bytes)
}

pub fn pnm(to: impl Write, pixels: &Pixels<'_>) -> Result<()> {
    let subtype = match pixels.color {
        ExtendedColorType::L8 => PnmSubtype::Graymap(SampleEncoding::Binary),
        _ => PnmSubtype::Pixmap(SampleEncoding::Binary),
    };
    write(PnmEncoder::new(to).with_subtype(subtype), pixels)
}
