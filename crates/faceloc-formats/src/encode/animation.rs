//! An animated GIF, PNG or WebP, written a frame at a time. Of each frame only the part that has changed is stored.

use std::io::{Seek, Write};
use std::ops::Range;
use std::path::Path;

use super::error::{Result, WriteError};
use crate::{Delay, Raster};
use image::{ExtendedColorType, RgbImage, RgbaImage};

use super::{Colors, Format, Pixels, Tags, gif, png, to_rgba, webp};

#[derive(Clone, Copy)]
pub struct Timing {
    pub frames: usize,
    /// How often it plays, or 0 if it never stops.
    pub plays: u32,
}

/// What has to be known of an animation before its first frame is written.
pub struct Animation {
    pub width: u32,
    pub height: u32,
    /// Whether any frame has transparency.
    pub has_alpha: bool,
    pub profile: Option<Vec<u8>>,
    pub timing: Timing,
}

/// The part of a frame that is stored.
pub(super) struct Patch<'a> {
    pub left: u32,
    pub top: u32,
    pub pixels: Pixels<'a>,
    pub delay: Delay,
}

enum Frames<W: Write> {
    Gif(gif::Frames<W>),
    Png(png::Frames<W>),
    WebP(webp::Frames<W>),
}

pub struct AnimationWriter<W: Write> {
    frames: Frames<W>,
    colors: Colors,
    has_alpha: bool,
    previous: Option<RgbaImage>,
}

impl<W: Write + Seek> AnimationWriter<W> {
    /// `target` is named in a warning.
    pub fn new(
        to: W,
        animation: Animation,
        tags: &Tags,
        format: Format,
        target: &Path,
    ) -> Result<Self> {
        let Animation {
            width,
            height,
            has_alpha,
            profile,
            timing,
        } = animation;
        let colors = Colors::new(profile, false, tags, format, target);
        let color = color_type(has_alpha);
        let canvas = Pixels {
            values: Vec::new().into(),
            width,
            height,
            color,
            profile: colors.profile.clone(),
        };
        let frames = match format {
            Format::Gif => Frames::Gif(gif::Frames::new(to, &canvas, tags, timing)?),
            Format::Png => Frames::Png(png::Frames::new(to, &canvas, tags, timing)?),
            Format::WebP => Frames::WebP(webp::Frames::new(to, &canvas, tags, timing)?),
            _ => return Err(WriteError::DoesNotFit("its format holds no animation")),
        };
        Ok(Self {
            frames,
            colors,
            has_alpha,
            previous: None,
        })
    }

    /// Adds a changed copy of an `original` frame. A GIF favours the colours of the pixels that are unchanged.
    pub fn add(
        &mut self,
        mut raster: Raster,
        original: Option<&RgbImage>,
        delay: Delay,
    ) -> Result<()> {
        self.colors.convert(&mut raster.image)?;
        let values = to_rgba(&raster.image, raster.alpha.as_ref())?;
        let frame = RgbaImage::from_raw(raster.image.width(), raster.image.height(), values);
        let frame = frame.ok_or(WriteError::DoesNotFit("a frame has too few pixels"))?;
        drop(raster);

        // A GIF's patch cannot make a pixel transparent, and leaves what is under its own transparent pixels.
        let is_gif = matches!(self.frames, Frames::Gif(_));
        let previous = if is_gif && self.has_alpha {
            None
        } else {
            self.previous.take()
        };
        let area = previous.as_ref().map_or_else(
            || Area::whole(&frame),
            |previous| Area::changed(previous, &frame),
        );
        let left_out = if is_gif { previous.as_ref() } else { None };
        let pixels = area.cut(&frame, left_out, self.has_alpha || left_out.is_some());

        let patch = Patch {
            left: area.columns.start,
            top: area.rows.start,
            pixels,
            delay,
        };
        self.previous = Some(frame);
        match &mut self.frames {
            Frames::Gif(frames) => frames.add(&patch, original),
            Frames::Png(frames) => frames.add(&patch),
            Frames::WebP(frames) => frames.add(&patch),
        }
    }

    pub fn finish(self) -> Result<()> {
        match self.frames {
            Frames::Gif(frames) => frames.finish(),
            Frames::Png(frames) => frames.finish(),
            Frames::WebP(frames) => frames.finish(),
        }
    }
}

fn color_type(has_alpha: bool) -> ExtendedColorType {
    if has_alpha {
        ExtendedColorType::Rgba8
    } else {
        ExtendedColorType::Rgb8
    }
}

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

    /// It holds all that differs, and at least one pixel. It starts at even coordinates, as WebP needs.
    fn changed(previous: &RgbaImage, frame: &RgbaImage) -> Self {
        let mut changes = frame
            .enumerate_pixels()
            .filter(|&(x, y, pixel)| *pixel != previous[(x, y)]);
        let (first_x, first_y) = changes.next().map_or((0, 0), |(x, y, _)| (x, y));
        let mut columns = first_x..first_x + 1;
        let mut rows = first_y..first_y + 1;
        for (x, y, _) in changes {
            columns = columns.start.min(x)..columns.end.max(x + 1);
            rows.end = y + 1;
        }
        columns.start -= columns.start % 2;
        rows.start -= rows.start % 2;
        Self { columns, rows }
    }

    /// This area of a frame. A pixel that is the same in `left_out` becomes transparent.
    fn cut(
        &self,
        frame: &RgbaImage,
        left_out: Option<&RgbaImage>,
        has_alpha: bool,
    ) -> Pixels<'static> {
        let channels = if has_alpha { 4 } else { 3 };
        let mut values = Vec::with_capacity(channels * self.columns.len() * self.rows.len());
        for y in self.rows.clone() {
            for x in self.columns.clone() {
                let pixel = frame[(x, y)];
                let is_left_out = left_out.is_some_and(|other| other[(x, y)] == pixel);
                values.extend_from_slice(if is_left_out {
                    &[0; 4]
                } else {
                    &pixel.0[..channels]
                });
            }
        }
        let width = self.columns.len() as u32;
        let height = self.rows.len() as u32;
        Pixels {
            values: values.into(),
            width,
            height,
            color: color_type(has_alpha),
            profile: None,
        }
    }
}

/// Rounds delays to a format's ticks, so that the roundings do not add up.
pub(super) struct Clock {
    ticks_per_second: f64,
    /// The ticks by which the frames so far are too short.
    owed: f64,
}

impl Clock {
    pub fn new(ticks_per_second: u16) -> Self {
        Self {
            ticks_per_second: ticks_per_second.into(),
            owed: 0.0,
        }
    }

    pub fn ticks(&mut self, delay: Delay) -> u32 {
        self.owed += delay.seconds() * self.ticks_per_second;
        let ticks = self.owed.round().max(0.0);
        self.owed -= ticks;
        ticks as u32
    }
}
