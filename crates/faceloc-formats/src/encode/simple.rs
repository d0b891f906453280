//! JPEG, BMP and PNM, which hold one picture each.

use std::io::{self, Write};
use std::ops::Range;

use image::codecs::bmp::BmpEncoder;
use image::codecs::jpeg::{JpegEncoder, PixelDensity, PixelDensityUnit};
use image::codecs::pnm::{PnmEncoder, PnmSubtype, SampleEncoding};
use image::{ImageEncoder, ImageError};

use super::buffer::FallibleBuffer;
use super::error::{Result, WriteError};
use super::picture::Tags;
use super::samples::{Channels, Samples};
use crate::metadata::XMP_PREFIX;
use crate::resolution::Resolution;

const JPEG_QUALITY: u8 = 92;

/// Where the encoder's first segment, which is JFIF's, ends.
const AFTER_JFIF: usize = 20;

/// The marker of the segment that holds XMP.
const APP1: [u8; 2] = [0xff, 0xe1];

/// Where a BMP has its pixels to a metre, across and down.
const BMP_RESOLUTION: Range<usize> = 38..46;

fn write(encoder: impl ImageEncoder, samples: &Samples<'_>) -> Result<()> {
    let canvas = &samples.canvas;
    let color = canvas.channels.color_type();
    Ok(encoder.write_image(&samples.values, canvas.width, canvas.height, color)?)
}

pub fn jpeg(samples: &Samples<'_>, tags: &Tags) -> Result<Vec<u8>> {
    let mut file = FallibleBuffer::default();
    let mut encoder = JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY);
    if let Some(profile) = &samples.canvas.profile {
        encoder
            .set_icc_profile(profile.clone())
            .map_err(ImageError::Unsupported)?;
    }
    if let Some(resolution) = tags.resolution {
        encoder.set_pixel_density(density(resolution));
    }
    write(encoder, samples)?;

    let mut bytes = file.into_bytes();
    if let Some(xmp) = &tags.xmp {
        let segment = xmp_segment(xmp)?;
        bytes
            .try_reserve_exact(segment.len())
            .map_err(io::Error::from)?;
        bytes.splice(AFTER_JFIF..AFTER_JFIF, segment);
    }
    Ok(bytes)
}

fn xmp_segment(xmp: &str) -> Result<Vec<u8>> {
    // A segment's length counts its own two bytes.
    let Ok(len) = u16::try_from(2 + XMP_PREFIX.len() + xmp.len()) else {
        return Err(WriteError::DoesNotFit(
            "its XMP does not fit one segment of a JPEG",
        ));
    };
    Ok([&APP1[..], &len.to_be_bytes(), XMP_PREFIX, xmp.as_bytes()].concat())
}

/// A JPEG has 16 bits for each number. If those cannot hold the dots to an inch, it gets their
/// ratio.
fn density(resolution: Resolution) -> PixelDensity {
    let fits = |dots: f64| (1.0..=u16::MAX.into()).contains(&dots);
    if resolution.is_per_inch && fits(resolution.across) && fits(resolution.down) {
        let across = resolution.across.round() as u16;
        let down = resolution.down.round() as u16;
        return PixelDensity {
            density: (across, down),
            unit: PixelDensityUnit::Inches,
        };
    }
    let [across, down] = resolution.ratio();
    PixelDensity {
        density: (across, down),
        unit: PixelDensityUnit::PixelAspectRatio,
    }
}

pub fn bmp(samples: &Samples<'_>, tags: &Tags) -> Result<Vec<u8>> {
    let mut file = FallibleBuffer::default();
    write(BmpEncoder::new(&mut file), samples)?;
    let mut bytes = file.into_bytes();
    if let Some(resolution) = tags.resolution {
        let fields = resolution.per_metre_or_ratio().map(u32::to_le_bytes);
        bytes[BMP_RESOLUTION].copy_from_slice(fields.as_flattened());
    }
    Ok(bytes)
}

pub fn pnm(to: impl Write, samples: &Samples<'_>) -> Result<()> {
    let subtype = match samples.canvas.channels {
        Channels::Gray => PnmSubtype::Graymap(SampleEncoding::Binary),
        Channels::Rgb | Channels::Rgba => PnmSubtype::Pixmap(SampleEncoding::Binary),
    };
    write(PnmEncoder::new(to).with_subtype(subtype), samples)
}
