//! GIF, still and animated. Each frame has its own palette.

use std::io::Write;

use super::error::{Result, WriteError};
use gif::{DisposalMethod, Encoder, Frame, Repeat};
use image::RgbImage;

use super::animation::{Clock, Patch, Timing};
use super::palette::{Indexed, Pixel};
use super::{Pixels, Tags};

/// A GIF's pixel is opaque or transparent. It is opaque from this alpha on.
const LEAST_OPAQUE: u8 = 128;

/// Viewers show a frame with fewer hundredths of a second for a tenth.
const LEAST_TICKS: u32 = 2;

/// The start of the extension that holds XMP.
const XMP_START: &[u8] = b"\x21\xff\x0bXMP DataXMP";

pub fn write_still(
    to: impl Write,
    pixels: &Pixels<'_>,
    original: Option<&RgbImage>,
    tags: &Tags,
) -> Result<()> {
    let mut frames = Frames::new(
        to,
        pixels,
        tags,
        Timing {
            frames: 1,
            plays: 1,
        },
    )?;
    let frame = indexed_frame(pixels, [0, 0], original)?;
    frames.encoder.write_frame(&frame)?;
    frames.finish()
}

pub struct Frames<W: Write> {
    encoder: Encoder<W>,
    /// Whether the animation has transparency. Only clearing can make a pixel transparent again.
    clears_frames: bool,
    clock: Clock,
}

impl<W: Write> Frames<W> {
    /// `canvas` gives the size and the colours. Its values are not used.
    pub fn new(to: W, canvas: &Pixels<'_>, tags: &Tags, timing: Timing) -> Result<Self> {
        let mut encoder = Encoder::new(to, side(canvas.width)?, side(canvas.height)?, &[])?;
        // A GIF counts the repeats after the first time.
        let repeat = match timing.plays {
            0 => Repeat::Infinite,
            plays => Repeat::Finite(u16::try_from(plays - 1).unwrap_or(u16::MAX)),
        };
        encoder.set_repeat(repeat)?;
        if let Some(xmp) = &tags.xmp {
            // The text is not cut into pieces. Wherever a reader of pieces lands after it, these lead it to the end.
            let trailer: Vec<u8> = [1]
                .into_iter()
                .chain((0..=u8::MAX).rev())
                .chain([0])
                .collect();
            encoder
                .get_mut()
                .write_all(&[XMP_START, xmp.as_bytes(), &trailer].concat())?;
        }
        Ok(Self {
            encoder,
            clears_frames: canvas.has_alpha(),
            clock: Clock::new(100),
        })
    }

    /// If the animation has transparency, a patch is a whole frame. Otherwise its transparent pixels stay as they are.
    pub fn add(&mut self, patch: &Patch<'_>, original: Option<&RgbImage>) -> Result<()> {
        let mut frame = indexed_frame(&patch.pixels, [patch.left, patch.top], original)?;
        frame.dispose = if self.clears_frames {
            DisposalMethod::Background
        } else {
            DisposalMethod::Keep
        };
        let mut ticks = self.clock.ticks(patch.delay);
        if patch.delay.seconds() > 0.01 {
            ticks = ticks.max(LEAST_TICKS);
        }
        frame.delay = u16::try_from(ticks).unwrap_or(u16::MAX);
        self.encoder.write_frame(&frame).map_err(Into::into)
    }

    pub fn finish(self) -> Result<()> {
        self.encoder.into_inner().map(drop).map_err(Into::into)
    }
}

/// `original` is of the whole canvas.
fn indexed_frame(
    pixels: &Pixels<'_>,
    [left, top]: [u32; 2],
    original: Option<&RgbImage>,
) -> Result<Frame<'static>> {
    let channels = if pixels.has_alpha() { 4 } else { 3 };
    let width = pixels.width as usize;
    let pixel = |(index, values): (usize, &[u8])| {
        if values.get(3).is_some_and(|&opacity| opacity < LEAST_OPAQUE) {
            return Pixel::Transparent;
        }
        let color = [values[0], values[1], values[2]];
        let place = (left + (index % width) as u32, top + (index / width) as u32);
        let is_new = original.is_some_and(|original| original[place].0 != color);
        if is_new {
            Pixel::New(color)
        } else {
            Pixel::Original(color)
        }
    };
    // Some viewers take an animation for opaque unless its first frame names a transparent colour.
    let indexed = Indexed::of(
        pixels.values.chunks_exact(channels).enumerate().map(pixel),
        pixels.has_alpha(),
    );
    Ok(Frame {
        left: side(left)?,
        top: side(top)?,
        width: side(pixels.width)?,
        height: side(pixels.height)?,
        palette: Some(indexed.palette.into_flattened()),
        transparent: indexed.transparent,
        buffer: indexed.indexes.into(),
        ..Frame::default()
    })
}

fn side(pixels: u32) -> Result<u16> {
    u16::try_from(pixels)
        .map_err(|_| WriteError::DoesNotFit("a GIF has at most 65,535 pixels on a side"))
}
