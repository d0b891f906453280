//! Makes and walks the small images that a chip goes through.

use std::ops::Range;

use faceloc_cpu::RgbBuffer;
use faceloc_tensor::{Pixels, Size};

use crate::error::Error;

pub fn black(size: Size) -> Result<RgbBuffer, Error> {
    RgbBuffer::black(size).ok_or_else(|| Error::no_memory_for(size))
}

/// A copy of some rows of an image that is at least one pixel wide.
pub fn copy_of(image: Pixels<'_>, rows: Range<usize>) -> Result<RgbBuffer, Error> {
    let mut copy = black(Size::new(image.size().width, rows.len()))?;
    for (row, y) in rows_mut(&mut copy).zip(rows) {
        image.copy_rgb_row(y, row.as_flattened_mut());
    }
    Ok(copy)
}

/// The pixels of each row, from the top down. The image has to be at least one pixel wide.
pub fn rows_mut(image: &mut RgbBuffer) -> impl Iterator<Item = &mut [[u8; 3]]> {
    let width = image.pixels().size().width;
    let (pixels, _) = image.bytes_mut().as_chunks_mut();
    pixels.chunks_exact_mut(width)
}
