//! The frames of an animated PNG. Each is made into a still PNG, so that it is read and salvaged as one.

use faceloc_tensor::Size;

use super::chunks::{self, Chunk};
use crate::animation::{Delay, Disposal, Patch, Patches};
use crate::depth::{Sample, Scale};
use crate::{Cause, Contents, memory, pixels};

/// The bytes of a chunk beside its contents.
const CHUNK_FRAME_BYTES: usize = 12;

/// What the still PNG of every frame has.
struct Shared<'a> {
    signature: &'a [u8],
    /// The header, after its size.
    format: &'a [u8],
    palette: Option<&'a [u8]>,
    transparency: Option<&'a [u8]>,
    canvas: Size,
}

pub fn contents(bytes: &[u8]) -> Contents {
    let before_pixels = || chunks::chunks(bytes).take_while(|chunk| chunk.name != b"IDAT");
    if !before_pixels().any(|chunk| chunk.name == b"acTL") {
        return Contents::Still;
    }
    let count = chunks::chunks(bytes)
        .filter(|chunk| chunk.name == b"fcTL")
        .count();
    // The still image need not be one of the frames.
    let has_other_still = !before_pixels().any(|chunk| chunk.name == b"fcTL");
    if count == 1 && has_other_still {
        Contents::Animation(1)
    } else {
        Contents::of_frames(count)
    }
}

pub fn plays(bytes: &[u8]) -> u32 {
    chunks::contents(bytes, b"acTL")
        .and_then(<[u8]>::last_chunk)
        .map_or(0, |&plays| u32::from_be_bytes(plays))
}

pub fn patches(bytes: &[u8], canvas: Size) -> Result<Patches<'_>, Cause> {
    let shared = Shared {
        signature: bytes.get(..8).unwrap_or_default(),
        format: chunks::contents(bytes, b"IHDR")
            .and_then(|header| header.get(8..))
            .ok_or("it has no header")?,
        palette: chunks::contents(bytes, b"PLTE"),
        transparency: chunks::contents(bytes, b"tRNS"),
        canvas,
    };
    let mut rest = chunks::chunks(bytes).peekable();
    Ok(Box::new(std::iter::from_fn(move || {
        let control = rest.find(|chunk| chunk.name == b"fcTL")?;
        let own_chunks = std::iter::from_fn(|| rest.next_if(|chunk| chunk.name != b"fcTL"));
        let data: Vec<_> = own_chunks
            .filter(|chunk| matches!(chunk.name, b"IDAT" | b"fdAT"))
            .collect();
        Some(shared.patch(control.contents, &data))
    })))
}

impl Shared<'_> {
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
        let still = self.still(&[&width, &height, self.format].concat(), data)?;
        // A scale that fitted each frame would make the animation flicker.
        let pixels = super::decode_with_scale(
            &still,
            size,
            true,
            &mut Scale::nominal(Sample::Unsigned(16)),
        )?;

        let ticks = u16::from_be_bytes([delay[0], delay[1]]).into();
        let ticks_per_second = match u16::from_be_bytes([delay[2], delay[3]]) {
            0 => 100,
            given => given,
        };
        Ok(Patch {
            left: u32::from_be_bytes(left),
            top: u32::from_be_bytes(top),
            pixels,
            blends: blending == 1,
            disposal: match disposal {
                1 => Disposal::Clear,
                2 => Disposal::Restore,
                _ => Disposal::Keep,
            },
            delay: Delay {
                ticks,
                ticks_per_second,
            },
        })
    }

    fn still(&self, header: &[u8], data: &[Chunk<'_>]) -> Result<Vec<u8>, Cause> {
        let mut file = self.signature.to_vec();
        chunks::append(&mut file, b"IHDR", header, false);
        for (name, contents) in [(b"PLTE", self.palette), (b"tRNS", self.transparency)] {
            if let Some(contents) = contents {
                chunks::append(&mut file, name, contents, false);
            }
        }
        let len = data
            .iter()
            .map(|chunk| chunk.contents.len() + CHUNK_FRAME_BYTES)
            .sum::<usize>()
            + CHUNK_FRAME_BYTES;
        file.try_reserve_exact(len)
            .map_err(|_| memory::shortage(len))?;
        for chunk in data {
            // A frame's chunks start with their number.
            let start = if chunk.name == b"fdAT" { 4 } else { 0 };
            let contents = chunk.contents.get(start..).unwrap_or_default();
            chunks::append(&mut file, b"IDAT", contents, chunk.has_wrong_checksum());
        }
        chunks::append(&mut file, b"IEND", &[], false);
        Ok(file)
    }
}
