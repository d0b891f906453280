//! GIF, row by row.

mod blocks;

use blocks::Block;
pub use blocks::metadata;
use faceloc_tensor::Size;
use gif::{ColorOutput, DecodeOptions, Decoder, DecodingError, DisposalMethod};

use super::animation::{Delay, Disposal, Patch, Patches};
use super::{Cause, Contents, Decoded, Flaw, Header, Resolution, pixels};

/// Where the header has the shape of a pixel.
const PIXEL_ASPECT: usize = 12;

/// Rows that are stored together.
#[derive(Clone, Copy)]
struct Pass {
    first: usize,
    step: usize,
    /// How many rows each one fills, until a later pass has better.
    height: usize,
}

const IN_ORDER: &[Pass] = &[Pass {
    first: 0,
    step: 1,
    height: 1,
}];
const INTERLACED: &[Pass] = &[
    Pass {
        first: 0,
        step: 8,
        height: 8,
    },
    Pass {
        first: 4,
        step: 8,
        height: 4,
    },
    Pass {
        first: 2,
        step: 4,
        height: 2,
    },
    Pass {
        first: 1,
        step: 2,
        height: 1,
    },
];

fn decoder(bytes: &[u8]) -> Result<Decoder<&[u8]>, DecodingError> {
    let mut options = DecodeOptions::new();
    options.set_color_output(ColorOutput::RGBA);
    options.allow_unknown_blocks(true);
    options.read_info(bytes)
}

pub fn header(bytes: &[u8]) -> Result<Header, Cause> {
    let decoder = decoder(bytes)?;
    let mut header = Header::new(
        Size::new(decoder.width().into(), decoder.height().into()),
        0,
    );
    header.alpha_bytes_per_pixel = Some(0);
    let mut frames = 0;
    let mut has_end = false;
    for block in blocks::blocks(bytes) {
        frames += usize::from(matches!(block, Block::Image));
        has_end = matches!(block, Block::End);
    }
    header.contents = Contents::of_frames(frames);
    if frames > 1 && !has_end {
        header.flaw = Some(Flaw::CutShort);
    }
    Ok(header)
}

pub fn color_profile(bytes: &[u8]) -> Option<Vec<u8>> {
    blocks::application_data(bytes, b"ICCRGBG1012")
}

pub fn resolution(bytes: &[u8]) -> Option<Resolution> {
    match *bytes.get(PIXEL_ASPECT)? {
        0 => None,
        stored => Resolution::new(64.0, f64::from(stored) + 15.0, None),
    }
}

/// A GIF counts the repeats after the first time, and has 0 for no end.
pub fn plays(bytes: &[u8]) -> u32 {
    let looping = [b"NETSCAPE2.0", b"ANIMEXTS1.0"]
        .into_iter()
        .find_map(|name| blocks::application_data(bytes, name));
    match looping.as_deref() {
        Some([1, 0, 0, ..]) => 0,
        Some(&[1, low, high, ..]) => u32::from(u16::from_le_bytes([low, high])) + 1,
        _ => 1,
    }
}

/// The first frame, on a canvas of this `size`.
pub fn decode(bytes: &[u8], size: Size, keeps_alpha: bool) -> Result<Decoded, Cause> {
    let mut decoder = decoder(bytes)?;
    let frame = decoder.next_frame_info()?.ok_or("it has no frame")?.clone();
    let mut decoded = Decoded::blank(size, keeps_alpha)?;
    decoded.flaw = read_rows(&mut decoder, &frame, &mut decoded)?;
    Ok(decoded)
}

pub fn patches(bytes: &[u8], canvas: Size) -> Result<Patches<'_>, Cause> {
    let mut decoder = decoder(bytes)?;
    let mut has_failed = false;
    Ok(Box::new(std::iter::from_fn(move || {
        // The decoder cannot go on after an error.
        if has_failed {
            return None;
        }
        let patch = next_patch(&mut decoder, canvas);
        has_failed = !matches!(&patch, Ok(patch) if patch.pixels.flaw.is_none());
        Some(patch)
    })))
}

fn next_patch(decoder: &mut Decoder<&[u8]>, canvas: Size) -> Result<Patch, Cause> {
    let frame = decoder.next_frame_info()?.ok_or("it has no frame")?.clone();
    // A frame may claim to be far larger than the canvas, or to have no pixels.
    let width = usize::from(frame.width).clamp(1, canvas.width);
    let height = usize::from(frame.height).clamp(1, canvas.height);
    let mut pixels = Decoded::blank(Size::new(width, height), true)?;
    if frame.width > 0 {
        pixels.flaw = read_rows(
            decoder,
            &gif::Frame {
                left: 0,
                top: 0,
                ..frame.clone()
            },
            &mut pixels,
        )?;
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
    frame: &gif::Frame<'_>,
    target: &mut Decoded,
) -> Result<Option<Flaw>, Cause> {
    let [left, top, width, height] =
        [frame.left, frame.top, frame.width, frame.height].map(usize::from);
    let passes = if frame.interlaced {
        INTERLACED
    } else {
        IN_ORDER
    };
    let rows = passes.iter().flat_map(|pass| {
        (pass.first..height)
            .step_by(pass.step)
            .map(|y| (y, pass.height))
    });

    let target_width = target.image.width() as usize;
    let mut rgba = vec![0; 4 * width];
    for (y, copies) in rows {
        rgba.fill(0);
        match decoder.fill_buffer(&mut rgba) {
            Ok(true) => {}
            Ok(false) if y == 0 => return Err("its first frame has no pixels".into()),
            Err(error) if y == 0 => return Err(error.into()),
            Err(DecodingError::UnexpectedEof) => return Ok(Some(Flaw::CutShort)),
            Ok(false) | Err(_) => return Ok(Some(Flaw::Damaged)),
        }
        // A frame may stick out of the image.
        let copies = copies.min(height - y);
        for row in target
            .image
            .chunks_mut(3 * target_width)
            .skip(top + y)
            .take(copies)
        {
            pixels::bytes_to_rgb(&rgba, 4, row.get_mut(3 * left..).unwrap_or_default());
        }
        if let Some(alpha) = &mut target.alpha {
            for row in alpha.chunks_mut(target_width).skip(top + y).take(copies) {
                pixels::to_alpha(
                    &rgba,
                    4,
                    row.get_mut(left..).unwrap_or_default(),
                    |opacity| opacity,
                );
            }
        }
    }
    Ok(None)
}
