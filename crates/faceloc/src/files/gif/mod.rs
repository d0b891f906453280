//! The first frame of a GIF, row by row.

mod blocks;

pub use blocks::metadata;
use faceloc_tensor::Size;
use gif::{ColorOutput, DecodeOptions, Decoder, DecodingError};

use super::{Cause, Decoded, Flaw, Header, pixels};

/// Rows that are stored together.
#[derive(Clone, Copy)]
struct Pass {
    first: usize,
    step: usize,
    /// How many rows each one fills, until a later pass has better.
    height: usize,
}

const IN_ORDER: &[Pass] = &[Pass { first: 0, step: 1, height: 1 }];
const INTERLACED: &[Pass] = &[
    Pass { first: 0, step: 8, height: 8 },
    Pass { first: 4, step: 8, height: 4 },
    Pass { first: 2, step: 4, height: 2 },
    Pass { first: 1, step: 2, height: 1 },
];

fn decoder(bytes: &[u8]) -> Result<Decoder<&[u8]>, DecodingError> {
    let mut options = DecodeOptions::new();
    options.set_color_output(ColorOutput::RGBA);
    options.allow_unknown_blocks(true);
    options.read_info(bytes)
}

pub fn header(bytes: &[u8]) -> Result<Header, Cause> {
    let decoder = decoder(bytes)?;
    Ok(Header::new(Size::new(decoder.width().into(), decoder.height().into()), 0))
}

pub fn decode(bytes: &[u8], size: Size) -> Result<Decoded, Cause> {
    let mut decoder = decoder(bytes)?;
    let frame = decoder.next_frame_info()?.ok_or("it has no frame")?;
    let [left, top, width, height] = [frame.left, frame.top, frame.width, frame.height].map(usize::from);
    let passes = if frame.interlaced { INTERLACED } else { IN_ORDER };
    let rows = passes.iter().flat_map(|pass| (pass.first..height).step_by(pass.step).map(|y| (y, pass.height)));

    let mut image = pixels::black(size)?;
    let mut rgba = vec![0; 4 * width];
    for (y, copies) in rows {
        rgba.fill(0);
        let flaw = match decoder.fill_buffer(&mut rgba) {
            Ok(true) => None,
            Ok(false) if y == 0 => return Err("its first frame has no pixels".into()),
            Err(error) if y == 0 => return Err(error.into()),
            Err(DecodingError::UnexpectedEof) => Some(Flaw::CutShort),
            Ok(false) | Err(_) => Some(Flaw::Damaged),
        };
        if flaw.is_some() {
            return Ok(Decoded { image, flaw });
        }
        // A frame may stick out of the image.
        for row in image.chunks_mut(3 * size.width).skip(top + y).take(copies.min(height - y)) {
            pixels::bytes_to_rgb(&rgba, 4, row.get_mut(3 * left..).unwrap_or_default());
        }
    }
    Ok(Decoded { image, flaw: None })
}
