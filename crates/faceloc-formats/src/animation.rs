//! The frames of an animated GIF, PNG or WebP, one at a time and as a browser shows them.
//!
//! All three store a frame as a patch, which is drawn on a canvas that starts out transparent.

use image::{GenericImage, GenericImageView, Rgba, RgbaImage};

use super::{
    Cause, Decoded, Flaw, Format, Raster, StoredImage, gif, guarded, memory, pixels, png, webp,
};
use crate::ReadError;

/// What a frame takes for each pixel of the canvas: a patch and its decoder, the canvas that is put back after it, and
/// the frame itself with a turn.
const FRAME_BYTES_PER_PIXEL: usize = 24;

/// How long a frame is shown, as a fraction of seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Delay {
    /// The number of ticks.
    pub ticks: u32,
    /// It is never 0.
    pub ticks_per_second: u16,
}

impl Delay {
    /// As it is stored. Viewers show a frame of 10 ms or less for longer.
    pub fn seconds(self) -> f64 {
        f64::from(self.ticks) / f64::from(self.ticks_per_second)
    }
}

/// One upright frame, of the whole canvas.
#[derive(Clone, Debug)]
pub struct Frame {
    /// What it shows.
    pub raster: Raster,
    /// For how long.
    pub delay: Delay,
}

/// What becomes of a patch's area once its frame has been shown.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Disposal {
    Keep,
    Clear,
    Restore,
}

pub(super) struct Patch {
    pub left: u32,
    pub top: u32,
    pub pixels: Decoded,
    /// Whether the canvas shows through its transparency, and is not replaced by it.
    pub blends: bool,
    pub disposal: Disposal,
    pub delay: Delay,
}

/// A file's patches, each decoded when it is asked for.
pub(super) type Patches<'a> = Box<dyn Iterator<Item = Result<Patch, Cause>> + 'a>;

/// Reads the frames of an animation. One that is damaged is left out, and the file gets a warning.
pub struct Frames<'a> {
    file: &'a StoredImage,
    patches: Patches<'a>,
    canvas: RgbaImage,
    /// How many frames the file lists, how many of them have been tried, and how many could be read.
    listed: usize,
    tried: usize,
    read: usize,
}

impl StoredImage {
    /// How often an animation plays, or 0 if it never stops.
    pub fn plays(&self) -> u32 {
        match self.format {
            Format::Gif => gif::plays(&self.bytes),
            Format::Png => png::plays(&self.bytes),
            Format::WebP => webp::plays(&self.bytes),
            _ => 1,
        }
    }

    /// The frames of a file whose [`StoredImage::contents`] are an animation.
    pub fn frames(&self) -> Result<Frames<'_>, ReadError> {
        let listed = self.header.contents.count();
        let size = self.header.size;
        self.options
            .check_sequence(listed, (size.area() as u64).saturating_mul(listed as u64))
            .map_err(|kind| self.error(kind))?;
        let start = || {
            let patches = match self.format {
                Format::Gif => gif::patches(&self.bytes, size)?,
                Format::Png => png::patches(&self.bytes, size)?,
                Format::WebP => webp::patches(&self.bytes, size),
                _ => return Err("its frames are not read".into()),
            };
            Ok(Frames {
                file: self,
                patches,
                canvas: pixels::black(size)?,
                listed,
                tried: 0,
                read: 0,
            })
        };
        guarded(start).map_err(|cause| self.undecodable(cause))
    }
}

impl Iterator for Frames<'_> {
    type Item = Result<Frame, ReadError>;

    /// There is nothing after an error.
    fn next(&mut self) -> Option<Self::Item> {
        while self.tried < self.listed {
            self.tried += 1;
            match guarded(|| self.next_frame()) {
                Ok(frame) => {
                    self.read += 1;
                    return Some(Ok(frame));
                }
                Err(cause)
                    if memory::is_shortage(&cause)
                        || (self.read == 0 && self.tried == self.listed) =>
                {
                    self.tried = self.listed;
                    return Some(Err(self.file.undecodable(cause)));
                }
                Err(_) => self.file.note(Some(Flaw::Damaged)),
            }
        }
        None
    }
}

impl Frames<'_> {
    fn next_frame(&mut self) -> Result<Frame, Cause> {
        let claim = memory::claim(
            self.file
                .header
                .size
                .area()
                .saturating_mul(FRAME_BYTES_PER_PIXEL),
        )?;
        let patch = self
            .patches
            .next()
            .ok_or("none of its frames can be read")??;
        self.file.note(patch.pixels.flaw);

        // A patch may stick out of the canvas.
        let left = patch.left.min(self.canvas.width());
        let top = patch.top.min(self.canvas.height());
        let width = patch.pixels.image.width().min(self.canvas.width() - left);
        let height = patch.pixels.image.height().min(self.canvas.height() - top);
        let afterwards = match patch.disposal {
            Disposal::Keep => None,
            Disposal::Clear => Some(RgbaImage::new(width, height)),
            Disposal::Restore => Some(self.canvas.view(left, top, width, height).to_image()),
        };
        for y in 0..height {
            for x in 0..width {
                draw(&patch, x, y, &mut self.canvas[(left + x, top + y)]);
            }
        }
        let shown = Decoded::from_rgba(&self.canvas, None)?;
        if let Some(area) = afterwards {
            self.canvas.copy_from(&area, left, top)?;
        }

        // A turn makes its own claim.
        drop(claim);
        Ok(Frame {
            raster: shown.into_upright(self.file.header.orientation)?,
            delay: patch.delay,
        })
    }
}

/// Draws one pixel of a patch on the pixel of the canvas that is under it.
fn draw(patch: &Patch, x: u32, y: u32, under: &mut Rgba<u8>) {
    let [red, green, blue] = patch.pixels.image[(x, y)].0;
    let opacity = patch
        .pixels
        .alpha
        .as_ref()
        .map_or(u8::MAX, |alpha| alpha[(x, y)][0]);
    match opacity {
        0 if patch.blends => {}
        0 => *under = Rgba([0; 4]),
        _ if patch.blends && opacity < u8::MAX => {
            *under = blended([red, green, blue, opacity], under.0)
        }
        _ => *under = Rgba([red, green, blue, opacity]),
    }
}

/// `over` is not wholly transparent.
fn blended(over: [u8; 4], under: [u8; 4]) -> Rgba<u8> {
    let over_weight = u32::from(over[3]) * 255;
    let under_weight = u32::from(under[3]) * u32::from(!over[3]);
    let weight = over_weight + under_weight;
    let mix = |channel: usize| {
        let sum = u32::from(over[channel]) * over_weight + u32::from(under[channel]) * under_weight;
        ((sum + weight / 2) / weight) as u8
    };
    Rgba([mix(0), mix(1), mix(2), ((weight + 127) / 255) as u8])
}
