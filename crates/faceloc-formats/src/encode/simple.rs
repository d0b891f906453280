//! BMP and PNM, which hold one picture each.

use std::io::Write;
use std::ops::Range;

use image::ImageEncoder;
use image::codecs::bmp::BmpEncoder;
use image::codecs::pnm::{PnmEncoder, PnmSubtype, SampleEncoding};

use super::buffer::FallibleBuffer;
use super::error::Result;
use super::picture::Tags;
use super::samples::{Channels, Samples};

/// Where a BMP has its pixels to a metre, across and down.
const BMP_RESOLUTION: Range<usize> = 38..46;

fn write(encoder: impl ImageEncoder, samples: &Samples<'_>) -> Result<()> {
    let canvas = &samples.canvas;
    let color = canvas.channels.color_type();
    Ok(encoder.write_image(&samples.values, canvas.width, canvas.height, color)?)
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
