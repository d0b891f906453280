//! What a BMP holds that its decoder passes over: alpha in spare bytes, a resolution and a profile.

use faceloc_tensor::Size;
use image::GrayImage;

use crate::error::Cause;
use crate::pixels;
use crate::resolution::{METRES_PER_INCH, Resolution};

/// Where the header's fields are in the file. Each has four bytes.
const PIXELS_OFFSET: usize = 10;
const INFO_HEADER: usize = 14;
const HEIGHT: usize = 22;
const PLANES_AND_BITS: usize = 26;
const COMPRESSION: usize = 30;
const PIXELS_PER_METRE_ACROSS: usize = 38;
const PIXELS_PER_METRE_DOWN: usize = 42;
const COLOR_SPACE: usize = 70;
const PROFILE_OFFSET: usize = 126;
const PROFILE_LEN: usize = 130;

/// The info header starts with its length. From this length on, it has a compression and a
/// resolution.
const USUAL_HEADER_BYTES: u32 = 40;
/// From this length on, the info header has the place of a profile.
const PROFILE_HEADER_BYTES: u32 = 124;

const UNCOMPRESSED: u32 = 0;

fn field(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

fn has_header_of(bytes: &[u8], least_len: u32) -> bool {
    field(bytes, INFO_HEADER).is_some_and(|len| len >= least_len)
}

/// Whether each pixel has a fourth byte that the header gives no meaning.
pub fn has_spare_bytes(bytes: &[u8]) -> bool {
    let bits = field(bytes, PLANES_AND_BITS).map(|both| both >> 16);
    has_header_of(bytes, USUAL_HEADER_BYTES)
        && bits == Some(32)
        && field(bytes, COMPRESSION) == Some(UNCOMPRESSED)
}

/// Reads each pixel's fourth byte. Pillow and ffmpeg save alpha there, and other programs zeros.
pub fn spare_bytes(bytes: &[u8], size: Size) -> Result<GrayImage, Cause> {
    let stored = field(bytes, PIXELS_OFFSET)
        .and_then(|start| bytes.get(start as usize..))
        .unwrap_or_default();
    let is_top_down = field(bytes, HEIGHT).is_some_and(|height| height.cast_signed() < 0);
    let mut alpha: GrayImage = pixels::black(size)?;
    for (index, row) in stored.chunks(4 * size.width).take(size.height).enumerate() {
        let y = if is_top_down {
            index
        } else {
            size.height - 1 - index
        };
        pixels::bytes_to_alpha(row, 4, &mut alpha.as_mut()[y * size.width..]);
    }
    Ok(alpha)
}

pub fn resolution(bytes: &[u8]) -> Option<Resolution> {
    if !has_header_of(bytes, USUAL_HEADER_BYTES) {
        return None;
    }
    let across = field(bytes, PIXELS_PER_METRE_ACROSS)?.cast_signed();
    let down = field(bytes, PIXELS_PER_METRE_DOWN)?.cast_signed();
    Resolution::new(across.into(), down.into(), Some(METRES_PER_INCH))
}

pub fn color_profile(bytes: &[u8]) -> Option<Vec<u8>> {
    let is_embedded = field(bytes, COLOR_SPACE)?.to_be_bytes() == *b"MBED";
    if !has_header_of(bytes, PROFILE_HEADER_BYTES) || !is_embedded {
        return None;
    }
    // The offset counts from the info header.
    let offset = field(bytes, PROFILE_OFFSET)? as usize;
    let len = field(bytes, PROFILE_LEN)? as usize;
    let profile = bytes.get(INFO_HEADER..)?.get(offset..)?.get(..len)?;
    Some(profile.to_vec())
}
