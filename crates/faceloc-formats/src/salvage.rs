//! Gets the first rows of a file that is cut short out of a decoder that gives all or nothing.

use image::{ImageBuffer, Pixel};

use super::{Cause, memory};

/// A decoder may reject what one of these stands for.
const FILLERS: [u8; 8] = [0x00, 0xff, 0x55, 0xaa, 0x01, 0x80, 0x33, 0xcc];

/// Decodes twice, with the missing bytes made up in different ways. The rows on which both agree are the file's own,
/// and the rest is made black and transparent.
///
/// `decode` is given the byte to fill up with.
pub fn rows_before_the_cut<P: Pixel<Subpixel = u8>>(
    mut decode: impl FnMut(u8) -> Result<ImageBuffer<P, Vec<u8>>, Cause>,
) -> Result<ImageBuffer<P, Vec<u8>>, Cause> {
    let mut first: Option<ImageBuffer<P, Vec<u8>>> = None;
    for filler in FILLERS {
        let mut image = match decode(filler) {
            Ok(image) => image,
            Err(cause) if memory::is_shortage(&cause) => return Err(cause),
            Err(_) => continue,
        };
        let Some(first) = &first else {
            first = Some(image);
            continue;
        };
        let row_len = usize::from(P::CHANNEL_COUNT) * image.width() as usize;
        let rows = image
            .chunks(row_len)
            .zip(first.chunks(row_len))
            .take_while(|(one, other)| one == other)
            .count();
        if rows == 0 {
            break;
        }
        image.as_mut()[rows * row_len..].fill(0);
        return Ok(image);
    }
    Err("no row of it can be read".into())
}

/// `parts`, and then `len` times `filler`.
pub fn filled_up(parts: &[&[u8]], filler: u8, len: usize) -> Result<Vec<u8>, Cause> {
    let total = parts
        .iter()
        .map(|part| part.len())
        .fold(len, usize::saturating_add);
    let mut bytes = memory::with_capacity(total)?;
    for part in parts {
        bytes.extend_from_slice(part);
    }
    bytes.resize(total, filler);
    Ok(bytes)
}
