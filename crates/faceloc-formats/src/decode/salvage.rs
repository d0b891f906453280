//! Gets the first rows of a file that is cut short out of a decoder that gives all or nothing.

use image::Pixel;

use crate::error::Cause;
use crate::memory;
use crate::pixels::Image;

/// The bytes to fill a file up with. There are several, since a decoder may reject some.
const FILLERS: [u8; 8] = [0x00, 0xff, 0x55, 0xaa, 0x01, 0x80, 0x33, 0xcc];

/// Decodes twice, with the missing bytes made up in different ways. The rows on which both images
/// agree are the file's own, and the rest is made black and transparent.
///
/// `decode` is given the byte to fill up with.
pub fn rows_before_the_cut<P: Pixel<Subpixel = u8>>(
    mut decode: impl FnMut(u8) -> Result<Image<P>, Cause>,
) -> Result<Image<P>, Cause> {
    let mut first: Option<Image<P>> = None;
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
        let row_pairs = image.chunks(row_len).zip(first.chunks(row_len));
        let sound_rows = row_pairs.take_while(|(one, other)| one == other).count();
        if sound_rows == 0 {
            break;
        }
        image.as_mut()[sound_rows * row_len..].fill(0);
        return Ok(image);
    }
    Err("no row of it can be read".into())
}
