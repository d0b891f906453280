//! An animated GIF, PNG or WebP, written one frame at a time. Only the part of each frame that has
//! changed is stored.

use std::io::{Seek, Write};
use std::ops::Range;
use std::path::Path;

use image::{RgbImage, RgbaImage};

use super::colors::ColorHandling;
use super::error::{Result, WriteError};
use super::format::Format;
use super::frame::{ChangedPart, Timing};
use super::gif::GifWriter;
use super::picture::Tags;
use super::png::PngWriter;
use super::samples::{Canvas, Channels, Samples, to_rgba};
use super::webp::WebPWriter;
use crate::patch::Delay;
use crate::raster::Raster;

/// What has to be known of an animation before its first frame is written.
pub struct Animation {
    /// The width of every frame.
    pub width: u32,
    /// The height of every frame.
    pub height: u32,
    /// Whether any frame has transparency.
    pub has_alpha: bool,
    /// The ICC profile of the colours, unless they are sRGB.
    pub profile: Option<Vec<u8>>,
    /// The number of frames, and how often they play.
    pub timing: Timing,
}

enum FormatWriter<W: Write> {
    Gif(GifWriter<W>),
    Png(PngWriter<W>),
    WebP(WebPWriter<W>),
}

/// Writes an animation. It holds two frames in memory, however many there are.
pub struct AnimationWriter<W: Write> {
    writer: FormatWriter<W>,
    colors: ColorHandling,
    has_alpha: bool,
    previous: Option<RgbaImage>,
}

impl<W: Write + Seek> AnimationWriter<W> {
    /// Writes all that comes before the first frame.
    pub fn new(
        to: W,
        animation: Animation,
        tags: &Tags,
        format: Format,
        target: &Path,
    ) -> Result<Self> {
        let colors = ColorHandling::new(animation.profile, false, tags, format, target);
        let canvas = Canvas {
            width: animation.width,
            height: animation.height,
            channels: Channels::of_color(animation.has_alpha),
            profile: colors.profile.clone(),
        };
        let timing = animation.timing;
        let writer = match format {
            Format::Gif => FormatWriter::Gif(GifWriter::new(to, &canvas, tags, timing)?),
            Format::Png => FormatWriter::Png(PngWriter::new(to, &canvas, tags, timing)?),
            Format::WebP => FormatWriter::WebP(WebPWriter::new(to, &canvas, tags, timing)?),
            _ => return Err(WriteError::DoesNotFit("its format holds no animation")),
        };
        Ok(Self {
            writer,
            colors,
            has_alpha: animation.has_alpha,
            previous: None,
        })
    }

    /// Adds a changed copy of an `original` frame. A GIF favours the colours of the unchanged
    /// pixels.
    pub fn add(&mut self, raster: Raster, original: Option<&RgbImage>, delay: Delay) -> Result<()> {
        let frame = self.frame_of(raster)?;

        // A GIF's frame leaves whatever is under its transparent pixels. So it cannot make a pixel
        // transparent, and an animation with transparency needs whole frames. One without can leave
        // out each pixel that stays the same.
        let is_gif = matches!(self.writer, FormatWriter::Gif(_));
        let previous = if is_gif && self.has_alpha {
            None
        } else {
            self.previous.take()
        };
        let area = match &previous {
            Some(previous) => Area::changed(previous, &frame),
            None => Area::whole(&frame),
        };
        let left_out = if is_gif { previous.as_ref() } else { None };
        let channels = Channels::of_color(self.has_alpha || left_out.is_some());
        let part = ChangedPart {
            left: area.columns.start,
            top: area.rows.start,
            samples: area.cut(&frame, left_out, channels),
            delay,
        };

        self.previous = Some(frame);
        match &mut self.writer {
            FormatWriter::Gif(writer) => writer.add(&part, original),
            FormatWriter::Png(writer) => writer.add(&part),
            FormatWriter::WebP(writer) => writer.add(&part),
        }
    }

    /// Writes all that comes after the last frame.
    pub fn finish(self) -> Result<()> {
        match self.writer {
            FormatWriter::Gif(writer) => writer.finish(),
            FormatWriter::Png(writer) => writer.finish(),
            FormatWriter::WebP(writer) => writer.finish(),
        }
    }

    fn frame_of(&self, mut raster: Raster) -> Result<RgbaImage> {
        self.colors.convert(&mut raster.image)?;
        let values = to_rgba(&raster.image, raster.alpha.as_ref())?;
        RgbaImage::from_raw(raster.image.width(), raster.image.height(), values)
            .ok_or(WriteError::DoesNotFit("a frame has too few pixels"))
    }
}

/// A part of a frame.
#[derive(Debug, PartialEq)]
struct Area {
    columns: Range<u32>,
    rows: Range<u32>,
}

impl Area {
    fn whole(frame: &RgbaImage) -> Self {
        Self {
            columns: 0..frame.width(),
            rows: 0..frame.height(),
        }
    }

    /// An area that holds all that differs, and at least one pixel. It starts at even coordinates,
    /// as WebP needs.
    fn changed(previous: &RgbaImage, frame: &RgbaImage) -> Self {
        let mut changes = frame
            .enumerate_pixels()
            .filter(|&(x, y, pixel)| *pixel != previous[(x, y)]);
        let (first_x, first_y) = changes.next().map_or((0, 0), |(x, y, _)| (x, y));
        let mut columns = first_x..first_x + 1;
        let mut rows = first_y..first_y + 1;
        for (x, y, _) in changes {
            columns.start = columns.start.min(x);
            columns.end = columns.end.max(x + 1);
            rows.end = y + 1;
        }
        columns.start -= columns.start % 2;
        rows.start -= rows.start % 2;
        Self { columns, rows }
    }

    /// Copies this area out of a frame. A pixel that is the same in `left_out` becomes transparent.
    fn cut(
        &self,
        frame: &RgbaImage,
        left_out: Option<&RgbaImage>,
        channels: Channels,
    ) -> Samples<'static> {
        let width = self.columns.len();
        let height = self.rows.len();
        let mut values = Vec::with_capacity(channels.count() * width * height);
        for y in self.rows.clone() {
            for x in self.columns.clone() {
                let pixel = frame[(x, y)];
                let is_left_out = left_out.is_some_and(|other| other[(x, y)] == pixel);
                let rgba = if is_left_out { [0; 4] } else { pixel.0 };
                values.extend_from_slice(&rgba[..channels.count()]);
            }
        }
        let canvas = Canvas {
            width: width as u32,
            height: height as u32,
            channels,
            profile: None,
        };
        Samples {
            canvas,
            values: values.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use image::Rgba;

    use super::*;

    #[test]
    fn the_changed_area_holds_each_change_and_starts_at_even_coordinates() {
        let previous = RgbaImage::new(10, 10);
        let mut frame = previous.clone();
        frame[(7, 3)] = Rgba([1; 4]);
        frame[(5, 6)] = Rgba([1; 4]);
        assert_eq!(
            Area::changed(&previous, &frame),
            Area {
                columns: 4..8,
                rows: 2..7
            }
        );
    }

    #[test]
    fn a_frame_without_changes_still_has_one_pixel() {
        let frame = RgbaImage::new(10, 10);
        assert_eq!(
            Area::changed(&frame, &frame),
            Area {
                columns: 0..1,
                rows: 0..1
            }
        );
    }
}
