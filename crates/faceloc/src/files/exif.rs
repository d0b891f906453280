//! The orientation in an EXIF block, and where a PNG keeps that block.

use std::io::Cursor;

use image::metadata::Orientation;

const ORIENTATION: usize = 0x0112;
const SHORT: usize = 3;
const LONG: usize = 4;

/// The most text of a PNG that is unpacked. EXIF has at most 64 KB, and takes twice that in hexadecimal.
const MOST_TEXT_BYTES: usize = 1 << 18;

/// The block may have the prefix that JPEG gives it.
pub fn orientation(exif: Option<&[u8]>) -> Orientation {
    let find = |exif: &[u8]| {
        let read = |at: usize, len: usize| number(exif, at, len);
        let directory = read(4, 4)?;
        let mut entries = (0..read(directory, 2)?).map(|entry| directory + 2 + 12 * entry);
        let entry = entries.find(|&entry| read(entry, 2) == Some(ORIENTATION))?;
        // The standard asks for a SHORT, and some programs write a LONG.
        let len = match read(entry + 2, 2)? {
            SHORT => 2,
            LONG => 4,
            _ => return None,
        };
        Orientation::from_exif(read(entry + 8, len)?.try_into().ok()?)
    };
    exif.and_then(|exif| find(exif.strip_prefix(b"Exif\0\0").unwrap_or(exif))).unwrap_or(Orientation::NoTransforms)
}

/// A number of `len` bytes in an EXIF block or a TIFF, in its own byte order.
pub fn number(bytes: &[u8], at: usize, len: usize) -> Option<usize> {
    let (field, digit) =
        (bytes.get(at..at.checked_add(len)?)?.iter(), |value: usize, &byte: &u8| value << 8 | usize::from(byte));
    Some(if bytes.starts_with(b"II") { field.rev().fold(0, digit) } else { field.fold(0, digit) })
}

pub fn in_png(bytes: &[u8]) -> Option<Vec<u8>> {
    own_chunk(bytes).map(Into::into).or_else(|| raw_profile(bytes))
}

/// The `eXIf` chunk. The decoder sees only one that comes before the pixels, and some writers put it after them.
fn own_chunk(bytes: &[u8]) -> Option<&[u8]> {
    let mut rest = bytes.get(8..)?;
    loop {
        let len = u32::from_be_bytes(*rest.first_chunk()?) as usize;
        if rest.get(4..8)? == b"eXIf" {
            return rest.get(8..)?.get(..len);
        }
        rest = rest.get(12..)?.get(len..)?;
    }
}

/// ImageMagick's and GIMP's older form: a text of a name, a length, and the block in hexadecimal.
fn raw_profile(bytes: &[u8]) -> Option<Vec<u8>> {
    let reader = png::Decoder::new(Cursor::new(bytes)).read_info().ok()?;
    let is_it = |keyword: &str| matches!(keyword, "Raw profile type exif" | "Raw profile type APP1");
    let plain = reader.info().uncompressed_latin1_text.iter().find(|chunk| is_it(&chunk.keyword));
    let text = plain.map(|chunk| chunk.text.clone()).or_else(|| {
        let mut chunk = reader.info().compressed_latin1_text.iter().find(|chunk| is_it(&chunk.keyword))?.clone();
        chunk.decompress_text_with_limit(MOST_TEXT_BYTES).and_then(|()| chunk.get_text()).ok()
    })?;
    let digits: Vec<u32> =
        text.split_whitespace().skip(2).flat_map(str::chars).map_while(|digit| digit.to_digit(16)).collect();
    Some(digits.as_chunks().0.iter().map(|[high, low]| (high << 4 | low) as u8).collect())
}
