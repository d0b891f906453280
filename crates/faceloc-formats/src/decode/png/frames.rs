//! The frames of an animated PNG. Each is made into a still PNG, and is read and salvaged as one.

use faceloc_tensor::Size;

use super::chunks::{self, Chunk, OVERHEAD_BYTES, SIGNATURE_BYTES};
use super::rows;
use crate::contents::Contents;
use crate::decode::depth::{Sample, Scale};
use crate::error::Cause;
use crate::patch::{Delay, Disposal, Patch, Patches};
use crate::{memory, pixels};

/// The chunk that announces an animation, the one that starts a frame, and those with its pixels.
const ANIMATION_CONTROL: &[u8; 4] = b"acTL";
const FRAME_CONTROL: &[u8; 4] = b"fcTL";
const IMAGE_DATA: &[u8; 4] = b"IDAT";
const FRAME_DATA: &[u8; 4] = b"fdAT";

/// A file's header starts with its width and its height.
const SIZE_BYTES: usize = 8;
/// Each chunk of a frame's pixels starts with its number in the file.
const SEQUENCE_NUMBER_BYTES: usize = 4;

/// Values in a frame's control chunk.
const DISPOSE_TO_BACKGROUND: u8 = 1;
const DISPOSE_TO_PREVIOUS: u8 = 2;
const BLEND_OVER: u8 = 1;

/// A frame that gives no ticks per second has this many.
const DEFAULT_TICKS_PER_SECOND: u16 = 100;

/// What the still PNGs of all frames have in common.
struct Template<'a> {
    signature: &'a [u8],
    /// The header's fields after the size.
    pixel_format: &'a [u8],
    palette: Option<&'a [u8]>,
    transparency: Option<&'a [u8]>,
    canvas: Size,
}

pub fn contents(bytes: &[u8]) -> Contents {
    let comes_before_pixels = |name: &[u8; 4]| {
        chunks::chunks(bytes)
            .take_while(|chunk| chunk.name != IMAGE_DATA)
            .any(|chunk| chunk.name == name)
    };
    if !comes_before_pixels(ANIMATION_CONTROL) {
        return Contents::Still;
    }
    let count = chunks::chunks(bytes)
        .filter(|chunk| chunk.name == FRAME_CONTROL)
        .count();
    // The still image need not be one of the frames, and then even a single frame is another image.
    let still_is_a_frame = comes_before_pixels(FRAME_CONTROL);
    if count == 1 && !still_is_a_frame {
        Contents::Animation(1)
    } else {
        Contents::of_frames(count)
    }
}

pub fn plays(bytes: &[u8]) -> u32 {
    let field = chunks::contents(bytes, ANIMATION_CONTROL).and_then(<[u8]>::last_chunk);
    field.map_or(0, |&plays| u32::from_be_bytes(plays))
}

pub fn patches(bytes: &[u8], canvas: Size) -> Result<Patches<'_>, Cause> {
    let header = chunks::contents(bytes, b"IHDR").unwrap_or_default();
    let template = Template {
        signature: bytes.get(..SIGNATURE_BYTES).unwrap_or_default(),
        pixel_format: header.get(SIZE_BYTES..).ok_or("it has no header")?,
        palette: chunks::contents(bytes, b"PLTE"),
        transparency: chunks::contents(bytes, b"tRNS"),
        canvas,
    };
    let mut rest = chunks::chunks(bytes).peekable();
    Ok(Box::new(std::iter::from_fn(move || {
        let control = rest.find(|chunk| chunk.name == FRAME_CONTROL)?;
        let mut data = Vec::new();
        while let Some(chunk) = rest.next_if(|chunk| chunk.name != FRAME_CONTROL) {
            if matches!(chunk.name, IMAGE_DATA | FRAME_DATA) {
                data.push(chunk);
            }
        }
        Some(template.patch(control.contents, &data))
    })))
}

impl Template<'_> {
    fn patch(&self, control: &[u8], data: &[Chunk<'_>]) -> Result<Patch, Cause> {
        let (&[_number, width, height, left, top, delay], &[disposal, blending]) =
            control.as_chunks()
        else {
            return Err("a frame's header is damaged".into());
        };
        let size = pixels::size(u32::from_be_bytes(width), u32::from_be_bytes(height));
        if size.width > self.canvas.width || size.height > self.canvas.height {
            return Err("a frame is larger than its image".into());
        }
        let still = self.still(&[&width, &height, self.pixel_format].concat(), data)?;
        // A scale that was fitted to each frame would make the animation flicker.
        let mut scale = Scale::nominal(Sample::Unsigned(16));
        Ok(Patch {
            left: u32::from_be_bytes(left),
            top: u32::from_be_bytes(top),
            pixels: rows::decode(&still, size, true, &mut scale)?,
            blends: blending == BLEND_OVER,
            disposal: match disposal {
                DISPOSE_TO_BACKGROUND => Disposal::Clear,
                DISPOSE_TO_PREVIOUS => Disposal::Restore,
                _ => Disposal::Keep,
            },
            delay: delay_of(delay),
        })
    }

    /// Makes a PNG of this header and these chunks of pixels.
    fn still(&self, header: &[u8], data: &[Chunk<'_>]) -> Result<Vec<u8>, Cause> {
        let mut file = self.signature.to_vec();
        chunks::append(&mut file, b"IHDR", header, false);
        if let Some(palette) = self.palette {
            chunks::append(&mut file, b"PLTE", palette, false);
        }
        if let Some(transparency) = self.transparency {
            chunks::append(&mut file, b"tRNS", transparency, false);
        }
        let contents_len: usize = data.iter().map(|chunk| chunk.contents.len()).sum();
        let len = contents_len + (data.len() + 1) * OVERHEAD_BYTES;
        file.try_reserve_exact(len)
            .map_err(|_| memory::shortage(len))?;
        for chunk in data {
            let start = if chunk.name == FRAME_DATA {
                SEQUENCE_NUMBER_BYTES
            } else {
                0
            };
            let contents = chunk.contents.get(start..).unwrap_or_default();
            chunks::append(&mut file, IMAGE_DATA, contents, chunk.has_wrong_checksum());
        }
        chunks::append(&mut file, b"IEND", &[], false);
        Ok(file)
    }
}

fn delay_of(field: [u8; 4]) -> Delay {
    let ticks = u16::from_be_bytes([field[0], field[1]]);
    let ticks_per_second = match u16::from_be_bytes([field[2], field[3]]) {
        0 => DEFAULT_TICKS_PER_SECOND,
        given => given,
    };
    Delay {
        ticks: ticks.into(),
        ticks_per_second,
    }
}
