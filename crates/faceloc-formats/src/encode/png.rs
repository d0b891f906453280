//! PNG, still and animated.

use std::io::Write;

use super::error::Result;
use crate::Delay;
use image::ExtendedColorType;
use png::chunk::ChunkType;
use png::{
    ColorType, Compression, Encoder, EncodingError, Filter, Info, PixelDimensions, Unit, Writer,
};

use super::animation::{Patch, Timing};
use super::{Pixels, Tags};

pub fn write_still(to: impl Write, pixels: &Pixels<'_>, tags: &Tags) -> Result<()> {
    let write = || {
        let mut writer = start(to, pixels, tags, None)?;
        writer.write_image_data(&pixels.values)?;
        writer.finish()
    };
    write().map_err(Into::into)
}

/// Writes all that comes before the pixels.
fn start<W: Write>(
    to: W,
    pixels: &Pixels<'_>,
    tags: &Tags,
    timing: Option<Timing>,
) -> Result<Writer<W>, EncodingError> {
    let mut info = Info::with_size(pixels.width, pixels.height);
    info.color_type = match pixels.color {
        ExtendedColorType::L8 => ColorType::Grayscale,
        ExtendedColorType::Rgba8 => ColorType::Rgba,
        _ => ColorType::Rgb,
    };
    info.icc_profile = pixels.profile.as_deref().map(Into::into);
    info.pixel_dims = tags
        .resolution
        .map(|resolution| match resolution.per_metre() {
            Some([xppu, yppu]) => PixelDimensions {
                xppu,
                yppu,
                unit: Unit::Meter,
            },
            None => {
                let [xppu, yppu] = resolution.ratio().map(u32::from);
                PixelDimensions {
                    xppu,
                    yppu,
                    unit: Unit::Unspecified,
                }
            }
        });

    let mut encoder = Encoder::with_info(to, info)?;
    encoder.set_compression(Compression::Fast);
    encoder.set_filter(Filter::Adaptive);
    if let Some(timing) = timing {
        encoder.set_animated(timing.frames as u32, timing.plays)?;
    }
    if let Some(xmp) = &tags.xmp {
        encoder.add_itxt_chunk("XML:com.adobe.xmp".into(), xmp.clone())?;
    }
    let mut writer = encoder.write_header()?;
    for chunk in &tags.png_color_chunks {
        writer.write_chunk(ChunkType(chunk.name), &chunk.contents)?;
    }
    Ok(writer)
}

pub struct Frames<W: Write>(Writer<W>);

impl<W: Write> Frames<W> {
    /// `canvas` gives the size and the colours. Its values are not used.
    pub fn new(to: W, canvas: &Pixels<'_>, tags: &Tags, timing: Timing) -> Result<Self> {
        start(to, canvas, tags, Some(timing))
            .map(Self)
            .map_err(Into::into)
    }

    pub fn add(&mut self, patch: &Patch<'_>) -> Result<()> {
        let writer = &mut self.0;
        let [ticks, ticks_per_second] = fraction(patch.delay);
        let mut write = || {
            // Each call checks that the frame stays within the image.
            writer.reset_frame_position()?;
            writer.set_frame_dimension(patch.pixels.width, patch.pixels.height)?;
            writer.set_frame_position(patch.left, patch.top)?;
            writer.set_frame_delay(ticks, ticks_per_second)?;
            writer.write_image_data(&patch.pixels.values)
        };
        write().map_err(Into::into)
    }

    pub fn finish(self) -> Result<()> {
        self.0.finish().map_err(Into::into)
    }
}

/// A delay in two numbers of 16 bits. A long one gets longer ticks.
fn fraction(delay: Delay) -> [u16; 2] {
    if let Ok(ticks) = u16::try_from(delay.ticks) {
        return [ticks, delay.ticks_per_second];
    }
    let ticks_per_second = (f64::from(u16::MAX) / delay.seconds()).floor().max(1.0);
    [
        (delay.seconds() * ticks_per_second).round() as u16,
        ticks_per_second as u16,
    ]
}
