//! GIF, decoded row by row, so that a damaged file still gives its first rows.

mod blocks;

use blocks::Block;
use faceloc_tensor::Size;
use gif::{ColorOutput, DecodeOptions, Decoder, DecodingError, DisposalMethod, Frame};

use crate::codec::{Codec, DecodeRequest};
use crate::contents::Contents;
use crate::decoded::Decoded;
use crate::error::Cause;
use crate::flaw::Flaw;
use crate::header::Header;
use crate::metadata::Metadata;
use crate::patch::{Delay, Disposal, Patch, Patches};
use crate::pixels;
use crate::resolution::Resolution;

/// Where the header has the shape of a pixel.
const PIXEL_ASPECT: usize = 12;

/// The rows that are stored together: every `step`th from `first` on.
#[derive(Clone, Copy)]
struct Pass {
    first: usize,
    step: usize,
    /// Each row is repeated to fill this many, until a later pass replaces the copies.
    copies: usize,
}

impl Pass {
    const fn new(first: usize, step: usize, copies: usize) -> Self {
        Self {
            first,
            step,
            copies,
        }
    }
}

const IN_ORDER: &[Pass] = &[Pass::new(0, 1, 1)];
const INTERLACED: &[Pass] = &[
    Pass::new(0, 8, 8),
    Pass::new(4, 8, 4),
    Pass::new(2, 4, 2),
    Pass::new(1, 2, 1),
];

pub struct Gif;

impl Codec for Gif {
    fn header(&self, bytes: &mut Vec<u8>) -> Result<Header, Cause> {
        let decoder = decoder(bytes)?;
        let mut header = Header::new(Size::new(decoder.width().into(), decoder.height().into()));
        header.alpha_bytes_per_pixel = Some(0);

        let mut frames = 0;
        let mut has_end = false;
        for block in blocks::blocks(bytes) {
            match block {
                Block::Image => frames += 1,
                Block::End => has_end = true,
                Block::Extension { .. } => {}
            }
        }
        header.contents = Contents::of_frames(frames);
        // A cut in a still image shows when that is decoded.
        if frames > 1 && !has_end {
            header.flaw = Some(Flaw::CutShort);
        }
        Ok(header)
    }

    fn decode(&self, request: &DecodeRequest<'_>) -> Result<Decoded, Cause> {
        let mut decoder = decoder(request.bytes)?;
        let frame = next_frame(&mut decoder)?;
        let mut canvas = Decoded::blank(request.header.size, request.keeps_alpha())?;
        canvas.flaw = read_rows(&mut decoder, &frame, &mut canvas)?;
        Ok(canvas)
    }

    fn metadata<'a>(&self, bytes: &'a [u8]) -> Metadata<'a> {
        blocks::metadata(bytes)
    }

    fn color_profile(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        blocks::application_data(bytes, b"ICCRGBG1012")
    }

    fn resolution(&self, bytes: &[u8]) -> Option<Resolution> {
        match *bytes.get(PIXEL_ASPECT)? {
            0 => None,
            // A pixel is (stored + 15) / 64 times as wide as it is high.
            stored => Resolution::new(64.0, f64::from(stored) + 15.0, None),
        }
    }

    fn plays(&self, bytes: &[u8]) -> u32 {
        let looping = [b"NETSCAPE2.0", b"ANIMEXTS1.0"]
            .into_iter()
            .find_map(|name| blocks::application_data(bytes, name));
        let Some(&[1, low, high, ..]) = looping.as_deref() else {
            return 1;
        };
        // A GIF counts the repeats after the first time, and has 0 for no end.
        match u16::from_le_bytes([low, high]) {
            0 => 0,
            repeats => u32::from(repeats) + 1,
        }
    }

    fn patches<'a>(&self, bytes: &'a [u8], canvas: Size) -> Result<Patches<'a>, Cause> {
        let mut decoder = decoder(bytes)?;
        let mut has_failed = false;
        Ok(Box::new(std::iter::from_fn(move || {
            // The decoder cannot go on after an error.
            if has_failed {
                return None;
            }
            let patch = next_patch(&mut decoder, canvas);
            has_failed = !patch
                .as_ref()
                .is_ok_and(|patch| patch.pixels.flaw.is_none());
            Some(patch)
        })))
    }
}

fn decoder(bytes: &[u8]) -> Result<Decoder<&[u8]>, DecodingError> {
    let mut options = DecodeOptions::new();
    options.set_color_output(ColorOutput::RGBA);
    options.allow_unknown_blocks(true);
    options.read_info(bytes)
}

/// Reads the next frame's header, and none of its pixels.
fn next_frame(decoder: &mut Decoder<&[u8]>) -> Result<Frame<'static>, Cause> {
    let frame = decoder.next_frame_info()?.ok_or("it has no frame")?;
    Ok(frame.clone())
}

fn next_patch(decoder: &mut Decoder<&[u8]>, canvas: Size) -> Result<Patch, Cause> {
    let frame = next_frame(decoder)?;
    // A frame may claim to be far larger than the canvas, or to have no pixels.
    let width = usize::from(frame.width).clamp(1, canvas.width);
    let height = usize::from(frame.height).clamp(1, canvas.height);
    let mut pixels = Decoded::blank(Size::new(width, height), true)?;
    if frame.width > 0 {
        let in_the_corner = Frame {
            left: 0,
            top: 0,
            ..frame.clone()
        };
        pixels.flaw = read_rows(decoder, &in_the_corner, &mut pixels)?;
    }
    Ok(Patch {
        left: frame.left.into(),
        top: frame.top.into(),
        pixels,
        blends: true,
        disposal: match frame.dispose {
            DisposalMethod::Any | DisposalMethod::Keep => Disposal::Keep,
            DisposalMethod::Background => Disposal::Clear,
            DisposalMethod::Previous => Disposal::Restore,
        },
        delay: Delay {
            ticks: frame.delay.into(),
            ticks_per_second: 100,
        },
    })
}

/// Puts a frame's rows at its place in `target`, as far as they can be read.
fn read_rows(
    decoder: &mut Decoder<&[u8]>,
    frame: &Frame<'_>,
    target: &mut Decoded,
) -> Result<Option<Flaw>, Cause> {
    let height = usize::from(frame.height);
    let passes = if frame.interlaced {
        INTERLACED
    } else {
        IN_ORDER
    };
    let mut rgba = vec![0; 4 * usize::from(frame.width)];
    for pass in passes {
        for y in (pass.first..height).step_by(pass.step) {
            rgba.fill(0);
            match decoder.fill_buffer(&mut rgba) {
                Ok(true) => {}
                Ok(false) if y == 0 => return Err("its first frame has no pixels".into()),
                Err(error) if y == 0 => return Err(error.into()),
                Err(DecodingError::UnexpectedEof) => return Ok(Some(Flaw::CutShort)),
                Ok(false) | Err(_) => return Ok(Some(Flaw::Damaged)),
            }
            let top = usize::from(frame.top) + y;
            put_row(
                &rgba,
                frame.left.into(),
                top,
                pass.copies.min(height - y),
                target,
            );
        }
    }
    Ok(None)
}

/// Writes `copies` of a row below each other. Whatever sticks out of `target` is dropped.
fn put_row(rgba: &[u8], left: usize, top: usize, copies: usize, target: &mut Decoded) {
    let width = target.image.width() as usize;
    for row in target.image.chunks_mut(3 * width).skip(top).take(copies) {
        pixels::bytes_to_rgb(rgba, 4, row.get_mut(3 * left..).unwrap_or_default());
    }
    if let Some(alpha) = &mut target.alpha {
        for row in alpha.chunks_mut(width).skip(top).take(copies) {
            pixels::bytes_to_alpha(rgba, 4, row.get_mut(left..).unwrap_or_default());
        }
    }
}
