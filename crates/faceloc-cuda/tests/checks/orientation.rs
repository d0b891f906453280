//! Turns pixels upright as plainly as possible.

use faceloc_tensor::Size;

/// The image that stored pixels show with an EXIF orientation.
pub fn turned(bytes: &[u8], stored: Size, orientation: u8) -> (Size, Vec<u8>) {
    let size = if orientation < 5 {
        stored
    } else {
        Size::new(stored.height, stored.width)
    };
    let right = stored.width - 1;
    let bottom = stored.height - 1;
    let mut upright = Vec::new();
    for (y, x) in ndarray::indices((size.height, size.width)) {
        let (column, row) = match orientation {
            1 => (x, y),
            2 => (right - x, y),
            3 => (right - x, bottom - y),
            4 => (x, bottom - y),
            5 => (y, x),
            6 => (y, bottom - x),
            7 => (right - y, bottom - x),
            _ => (right - y, x),
        };
        upright.extend(&bytes[3 * (row * stored.width + column)..][..3]);
    }
    (size, upright)
}
