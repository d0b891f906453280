//! Writes a JPEG.

use image::RgbImage;
use jpeg_encoder::{ColorType, Encoder, PixelDensity, PixelDensityUnit};

use super::buffer::FallibleBuffer;
use super::error::{Result, WriteError};
use super::picture::Tags;
use super::samples::{Channels, Samples};
use crate::metadata::XMP_PREFIX;
use crate::resolution::Resolution;

/// From 90 on, the encoder keeps the colour of every pixel.
const QUALITY: u8 = 92;

/// With this, four pixels share a colour, which halves the encoder's time.
const THUMBNAIL_QUALITY: u8 = 88;

/// The format allows a little more, but libjpeg, and so most programs, would not read that.
const LONGEST_SIDE: u32 = 65_500;

/// The number of the application segment that holds XMP.
const XMP_SEGMENT: u8 = 1;

pub fn jpeg(samples: &Samples<'_>, tags: &Tags) -> Result<Vec<u8>> {
    let canvas = &samples.canvas;
    let [width, height] = sides([canvas.width, canvas.height])?;
    let color = match canvas.channels {
        Channels::Gray => ColorType::Luma,
        Channels::Rgb => ColorType::Rgb,
        Channels::Rgba => ColorType::Rgba,
    };

    let mut file = FallibleBuffer::default();
    let mut encoder = Encoder::new(&mut file, QUALITY);
    if let Some(xmp) = &tags.xmp {
        let added = encoder.add_app_segment(XMP_SEGMENT, [XMP_PREFIX, xmp.as_bytes()].concat());
        added.map_err(|_| WriteError::DoesNotFit("its XMP does not fit one segment of a JPEG"))?;
    }
    if let Some(profile) = &canvas.profile {
        encoder.add_icc_profile(profile)?;
    }
    if let Some(resolution) = tags.resolution {
        encoder.set_density(density(resolution));
    }
    encoder.encode(&samples.values, width, height, color)?;
    Ok(file.into_bytes())
}

/// A JPEG of a small picture in sRGB, of which there may be very many.
pub fn encode_thumbnail(image: &RgbImage) -> Result<Vec<u8>> {
    let [width, height] = sides([image.width(), image.height()])?;
    let mut file = FallibleBuffer::default();
    Encoder::new(&mut file, THUMBNAIL_QUALITY).encode(image, width, height, ColorType::Rgb)?;
    Ok(file.into_bytes())
}

fn sides(size: [u32; 2]) -> Result<[u16; 2]> {
    if size.iter().any(|&side| side > LONGEST_SIDE) {
        return Err(WriteError::DoesNotFit(
            "a JPEG's sides have at most 65,500 pixels",
        ));
    }
    Ok(size.map(|side| side as u16))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_jpeg_is_longer_than_libjpeg_reads() {
        assert!(encode_thumbnail(&RgbImage::new(65_500, 1)).is_ok());
        assert!(encode_thumbnail(&RgbImage::new(1, 65_501)).is_err());
    }
}
