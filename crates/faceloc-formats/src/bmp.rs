//! What a BMP holds that its decoder passes over.

use faceloc_tensor::Size;
use image::GrayImage;

use super::resolution::METRES_PER_INCH;
use super::{Cause, Resolution, pixels};

/// Places in the file.
const PIXELS_OFFSET: usize = 10;
const INFO_HEADER: usize = 14;
const HEIGHT: usize = 22;
const PLANES_AND_BITS: usize = 26;
const COMPRESSION: usize = 30;
const PIXELS_PER_METRE: usize = 38;
const COLOR_SPACE: usize = 70;
const PROFILE_OFFSET: usize = 126;
const PROFILE_LEN: usize = 130;

/// The lengths of the first header that has a compression and a resolution, and of the first that has a profile.
const USUAL_HEADER_BYTES: u32 = 40;
const PROFILE_HEADER_BYTES: u32 = 124;

fn field(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?))
}

/// Whether each pixel has a fourth byte that the header gives no meaning.
pub fn has_spare_bytes(bytes: &[u8]) -> bool {
    let bits = field(bytes, PLANES_AND_BITS).map(|both| both >> 16);
    field(bytes, INFO_HEADER) >= Some(USUAL_HEADER_BYTES)
        && bits == Some(32)
        && field(bytes, COMPRESSION) == Some(0)
}

/// Those bytes. Pillow and ffmpeg save alpha in them, and programs that have none write zeros.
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
        pixels::to_alpha(row, 4, &mut alpha.as_mut()[y * size.width..], |opacity| {
            opacity
        });
    }
    Ok(alpha)
}

pub fn resolution(bytes: &[u8]) -> Option<Resolution> {
    if field(bytes, INFO_HEADER)? < USUAL_HEADER_BYTES {
        return None;
    }
    let across = field(bytes, PIXELS_PER_METRE)?.cast_signed();
    let down = field(bytes, PIXELS_PER_METRE + 4)?.cast_signed();
    Resolution::new(across.into(), down.into(), Some(METRES_PER_INCH))
}

pub fn color_profile(bytes: &[u8]) -> Option<Vec<u8>> {
    let is_embedded = field(bytes, COLOR_SPACE)?.to_be_bytes() == *b"MBED";
    if field(bytes, INFO_HEADER)? < PROFILE_HEADER_BYTES || !is_embedded {
        return None;
    }
    let rest = bytes
        .get(INFO_HEADER..)?
        .get(field(bytes, PROFILE_OFFSET)? as usize..)?;
    Some(rest.get(..field(bytes, PROFILE_LEN)? as usize)?.to_vec())
}
