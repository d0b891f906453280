//! Rewrites tags of a TIFF's first image.
//!
//! The `tiff` crate decompresses everything that scanners write, but refuses some ways of interpreting the result:
//! palettes, odd bit depths and subsampled colour. Described as plain gray, those come through as they are stored.

use tiff::tags::Tag;

use super::exif::number as read;

const LONG: u64 = 4;

/// Gives each of these tags that the first image has a single value. Returns `None` if its directory is damaged.
pub fn set(bytes: &mut [u8], values: &[(Tag, usize)]) -> Option<()> {
    let little = bytes.starts_with(b"II");
    // BigTIFF has counts and offsets of 8 bytes.
    let (word, count_len) = if read(bytes, 2, 2)? == 43 { (8, 8) } else { (4, 2) };
    let directory = read(bytes, word, word)?;
    for entry in 0..read(bytes, directory, count_len)? {
        let at = directory + count_len + entry * (4 + 2 * word);
        let tag = read(bytes, at, 2)?;
        let Some(&(_, value)) = values.iter().find(|(known, _)| usize::from(known.to_u16()) == tag) else { continue };
        for (offset, len, number) in [(2, 2, LONG), (4, word, 1), (4 + word, 4, value as u64)] {
            let field = bytes.get_mut(at + offset..at + offset + len)?;
            field.copy_from_slice(&number.to_le_bytes()[..len]);
            if !little {
                field.reverse();
            }
        }
    }
    Some(())
}
