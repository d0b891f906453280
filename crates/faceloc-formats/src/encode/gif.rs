//! GIF, still and animated. Each frame has its own palette.

use std::io::Write;

use gif::{DisposalMethod, Encoder, Frame, Repeat};
use image::RgbImage;

use super::error::{Result, WriteError};
use super::frame::{ChangedPart, Clock, Timing};
use super::palette::{Indexed, Pixel};
use super::picture::Tags;
use super::samples::{Canvas, Samples};

/// A GIF's pixel is either opaque or transparent. It is opaque from this alpha on.
const LEAST_OPAQUE: u8 = 128;

const TICKS_PER_SECOND: u16 = 100;

/// Viewers show a frame of fewer ticks than this for a tenth of a second.
const LEAST_TICKS: u32 = 2;
/// A frame whose delay was at most this many seconds was shown so in the original too.
const LONGEST_IGNORED_DELAY: f64 = 0.01;

/// The start of the extension that holds XMP.
const XMP_START: &[u8] = b"\x21\xff\x0bXMP DataXMP";

pub fn write_still(
    to: impl Write,
    samples: &Samples<'_>,
    original: Option<&RgbImage>,
    tags: &Tags,
) -> Result<()> {
    let once = Timing {
        frames: 1,
        plays: 1,
    };
    let mut writer = GifWriter::new(to, &samples.canvas, tags, once)?;
    writer
        .encoder
        .write_frame(&indexed_frame(samples, 0, 0, original)?)?;
    writer.finish()
}

pub struct GifWriter<W: Write> {
    encoder: Encoder<W>,
    /// What follows each frame. Only clearing the canvas can make a pixel transparent again.
    disposal: DisposalMethod,
    clock: Clock,
}

impl<W: Write> GifWriter<W> {
    pub fn new(to: W, canvas: &Canvas, tags: &Tags, timing: Timing) -> Result<Self> {
        let mut encoder = Encoder::new(to, side(canvas.width)?, side(canvas.height)?, &[])?;
        // A GIF counts the repeats after the first time.
        let repeat = match timing.plays {
            0 => Repeat::Infinite,
            plays => Repeat::Finite(u16::try_from(plays - 1).unwrap_or(u16::MAX)),
        };
        encoder.set_repeat(repeat)?;
        if let Some(xmp) = &tags.xmp {
            encoder.get_mut().write_all(&xmp_extension(xmp))?;
        }
        let disposal = if canvas.has_alpha() {
            DisposalMethod::Background
        } else {
            DisposalMethod::Keep
        };
        Ok(Self {
            encoder,
            disposal,
            clock: Clock::new(TICKS_PER_SECOND),
        })
    }

    /// Adds a frame. If the animation has transparency, the part has to be the whole frame.
    /// Otherwise the canvas stays as it is under the part's transparent pixels.
    pub fn add(&mut self, part: &ChangedPart<'_>, original: Option<&RgbImage>) -> Result<()> {
        let mut frame = indexed_frame(&part.samples, part.left, part.top, original)?;
        frame.dispose = self.disposal;
        let mut ticks = self.clock.ticks(part.delay);
        if part.delay.seconds() > LONGEST_IGNORED_DELAY {
            ticks = ticks.max(LEAST_TICKS);
        }
        frame.delay = u16::try_from(ticks).unwrap_or(u16::MAX);
        Ok(self.encoder.write_frame(&frame)?)
    }

    pub fn finish(self) -> Result<()> {
        self.encoder.into_inner()?;
        Ok(())
    }
}

/// The extension that holds an XMP packet.
///
/// Other extensions are cut into pieces that start with their lengths, and this one is not. So
/// falling numbers follow the text, which lead a reader of pieces to the end wherever it lands.
fn xmp_extension(xmp: &str) -> Vec<u8> {
    let mut extension = [XMP_START, xmp.as_bytes()].concat();
    extension.push(1);
    extension.extend((0..=u8::MAX).rev());
    extension.push(0);
    extension
}

/// Chooses a palette for the samples, which are at `left` and `top` within the `original`.
fn indexed_frame(
    samples: &Samples<'_>,
    left: u32,
    top: u32,
    original: Option<&RgbImage>,
) -> Result<Frame<'static>> {
    let canvas = &samples.canvas;
    let width = canvas.width as usize;
    let pixels = samples
        .values
        .chunks_exact(canvas.channels.count())
        .enumerate()
        .map(|(index, values)| {
            let x = left + (index % width) as u32;
            let y = top + (index / width) as u32;
            pixel_of(values, original.map(|original| original[(x, y)].0))
        });
    // Some viewers take an animation for opaque unless its first frame names a transparent colour,
    // so a frame names one even if it has no such pixel.
    let indexed = Indexed::of(pixels, canvas.has_alpha());
    Ok(Frame {
        left: side(left)?,
        top: side(top)?,
        width: side(canvas.width)?,
        height: side(canvas.height)?,
        palette: Some(indexed.palette.into_flattened()),
        transparent: indexed.transparent,
        buffer: indexed.indexes.into(),
        ..Frame::default()
    })
}

/// Tells what an RGB or RGBA pixel is to the palette, by the colour that it had `before`.
fn pixel_of(values: &[u8], before: Option<[u8; 3]>) -> Pixel {
    if values.get(3).is_some_and(|&opacity| opacity < LEAST_OPAQUE) {
        return Pixel::Transparent;
    }
    let color = [values[0], values[1], values[2]];
    if before.is_some_and(|before| before != color) {
        Pixel::New(color)
    } else {
        Pixel::Original(color)
    }
}

fn side(pixels: u32) -> Result<u16> {
    let too_long = WriteError::DoesNotFit("a GIF has at most 65,535 pixels on a side");
    u16::try_from(pixels).or(Err(too_long))
}
