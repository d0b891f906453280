//! PNG, still and animated.

use std::io::Write;

use png::chunk::ChunkType;
use png::{ColorType, Compression, Encoder, Filter, Info, PixelDimensions, Unit, Writer};

use super::error::Result;
use super::frame::{ChangedPart, Timing};
use super::picture::Tags;
use super::samples::{Canvas, Channels, Samples};
use crate::patch::Delay;
use crate::resolution::Resolution;

pub fn write_still(to: impl Write, samples: &Samples<'_>, tags: &Tags) -> Result<()> {
    let mut writer = start(to, &samples.canvas, tags, None)?;
    writer.write_image_data(&samples.values)?;
    Ok(writer.finish()?)
}

pub struct PngWriter<W: Write>(Writer<W>);

impl<W: Write> PngWriter<W> {
    pub fn new(to: W, canvas: &Canvas, tags: &Tags, timing: Timing) -> Result<Self> {
        Ok(Self(start(to, canvas, tags, Some(timing))?))
    }

    pub fn add(&mut self, part: &ChangedPart<'_>) -> Result<()> {
        let writer = &mut self.0;
        let canvas = &part.samples.canvas;
        let [ticks, ticks_per_second] = fraction(part.delay);
        // Each of these calls checks that the frame stays within the image, so their order matters.
        writer.reset_frame_position()?;
        writer.set_frame_dimension(canvas.width, canvas.height)?;
        writer.set_frame_position(part.left, part.top)?;
        writer.set_frame_delay(ticks, ticks_per_second)?;
        Ok(writer.write_image_data(&part.samples.values)?)
    }

    pub fn finish(self) -> Result<()> {
        Ok(self.0.finish()?)
    }
}

/// Writes all that comes before the pixels.
fn start<W: Write>(
    to: W,
    canvas: &Canvas,
    tags: &Tags,
    timing: Option<Timing>,
) -> Result<Writer<W>> {
    let mut info = Info::with_size(canvas.width, canvas.height);
    info.color_type = match canvas.channels {
        Channels::Gray => ColorType::Grayscale,
        Channels::Rgb => ColorType::Rgb,
        Channels::Rgba => ColorType::Rgba,
    };
    info.icc_profile = canvas.profile.as_deref().map(Into::into);
    info.pixel_dims = tags.resolution.map(pixel_dimensions);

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

fn pixel_dimensions(resolution: Resolution) -> PixelDimensions {
    let unit = if resolution.is_per_inch {
        Unit::Meter
    } else {
        Unit::Unspecified
    };
    let [xppu, yppu] = resolution.per_metre_or_ratio();
    PixelDimensions { xppu, yppu, unit }
}

/// A delay as its ticks and the ticks per second, in 16 bits each. A long delay gets longer ticks.
fn fraction(delay: Delay) -> [u16; 2] {
    if let Ok(ticks) = u16::try_from(delay.ticks) {
        return [ticks, delay.ticks_per_second];
    }
    let ticks_per_second = (f64::from(u16::MAX) / delay.seconds()).floor().max(1.0);
    let ticks = (delay.seconds() * ticks_per_second).round();
    [ticks as u16, ticks_per_second as u16]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_delay_keeps_its_length_in_longer_ticks() {
        let two_minutes = Delay {
            ticks: 120_000,
            ticks_per_second: 1000,
        };
        let [ticks, ticks_per_second] = fraction(two_minutes);
        assert_eq!(f64::from(ticks) / f64::from(ticks_per_second), 120.0);
    }
}
