//! The frames of an animated GIF, PNG or WebP, one at a time and as a browser shows them.
//!
//! All three store a frame as a patch, which is drawn on a canvas that starts out transparent.

use image::{GenericImage, GenericImageView, Rgba, RgbaImage};

use crate::decoded::Decoded;
use crate::error::{Cause, ReadError, guarded};
use crate::flaw::Flaw;
use crate::patch::{Delay, Disposal, Patch, Patches};
use crate::raster::Raster;
use crate::stored::StoredImage;
use crate::{memory, pixels};

/// What a frame takes for each pixel of the canvas: a patch and its decoder, the canvas that is put
/// back after it, and the frame itself with a turn.
const FRAME_BYTES_PER_PIXEL: usize = 24;

/// One upright frame, of the whole canvas.
#[derive(Clone, Debug)]
pub struct Frame {
    /// What the frame shows.
    pub raster: Raster,
    /// How long the frame is shown.
    pub delay: Delay,
}

/// Reads the frames of an animation, and ends after the first error.
///
/// A damaged frame is left out, and the file gets a warning. Only a shortage of memory, or a file
/// of which no frame can be read, is an error.
pub struct Frames<'a> {
    file: &'a StoredImage,
    patches: Patches<'a>,
    canvas: RgbaImage,
    /// How many of the frames that the file lists are yet to be tried.
    untried: usize,
    has_read_any: bool,
}

impl StoredImage {
    /// How often an animation plays, or 0 if it never stops.
    pub fn plays(&self) -> u32 {
        self.codec.plays(&self.bytes)
    }

    /// The frames of a file whose [`Self::contents`] are an animation.
    pub fn frames(&self) -> Result<Frames<'_>, ReadError> {
        let count = self.header.contents.count();
        let size = self.header.size;
        let all_pixels = (size.area() as u64).saturating_mul(count as u64);
        self.options
            .check_sequence(count, all_pixels)
            .map_err(|kind| self.error(kind))?;

        let start = || {
            Ok(Frames {
                file: self,
                patches: self.codec.patches(&self.bytes, size)?,
                canvas: pixels::black(size)?,
                untried: count,
                has_read_any: false,
            })
        };
        guarded(start).map_err(|cause| self.undecodable(cause))
    }
}

impl Iterator for Frames<'_> {
    type Item = Result<Frame, ReadError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.untried > 0 {
            self.untried -= 1;
            let cause = match guarded(|| self.next_frame()) {
                Ok(frame) => {
                    self.has_read_any = true;
                    return Some(Ok(frame));
                }
                Err(cause) => cause,
            };
            let have_all_failed = self.untried == 0 && !self.has_read_any;
            if have_all_failed || memory::is_shortage(&cause) {
                self.untried = 0;
                return Some(Err(self.file.undecodable(cause)));
            }
            self.file.note(Some(Flaw::Damaged));
        }
        None
    }
}

impl Frames<'_> {
    fn next_frame(&mut self) -> Result<Frame, Cause> {
        let header = &self.file.header;
        let claim = memory::claim(header.size.area().saturating_mul(FRAME_BYTES_PER_PIXEL))?;
        let Some(patch) = self.patches.next().transpose()? else {
            return Err("none of its frames can be read".into());
        };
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

        // Turning the frame makes its own claim.
        drop(claim);
        Ok(Frame {
            raster: shown.into_upright(header.orientation)?,
            delay: patch.delay,
        })
    }
}

/// Draws one pixel of a patch on the pixel of the canvas that is under it.
fn draw(patch: &Patch, x: u32, y: u32, under: &mut Rgba<u8>) {
    let [red, green, blue] = patch.pixels.image[(x, y)].0;
    let opacity = match &patch.pixels.alpha {
        Some(alpha) => alpha[(x, y)][0],
        None => u8::MAX,
    };
    let over = [red, green, blue, opacity];
    under.0 = match opacity {
        0 if patch.blends => under.0,
        0 => [0; 4],
        u8::MAX => over,
        _ if patch.blends => blended(over, under.0),
        _ => over,
    };
}

/// Lays one RGBA pixel over another. The upper one must not be wholly transparent.
fn blended(over: [u8; 4], under: [u8; 4]) -> [u8; 4] {
    let over_weight = u32::from(over[3]) * 255;
    let under_weight = u32::from(under[3]) * u32::from(u8::MAX - over[3]);
    let weight = over_weight + under_weight;
    let mix = |channel: usize| {
        let sum = u32::from(over[channel]) * over_weight + u32::from(under[channel]) * under_weight;
        ((sum + weight / 2) / weight) as u8
    };
    let opacity = ((weight + 127) / 255) as u8;
    [mix(0), mix(1), mix(2), opacity]
}
