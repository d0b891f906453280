//! Each saved picture carries a mark that stands for its input.
//!
//! So a picture only ever replaces an earlier one of the same input, an update can find the
//! pictures of a deleted photo, and a walk can pass over the pictures that faceloc has saved.

use std::path::Path;
use std::{fs, io};

use faceloc_formats::is_shortage;
use faceloc_saving::read_head;
use sha2::{Digest, Sha256};

/// The hexadecimal digits in a mark.
const DIGITS: usize = 12;

/// A JPEG comment, up to the digits.
const JPEG_PREFIX: &[u8] = b"\xff\xfe\x00\x16faceloc ";

/// Where the comment goes in a JPEG: after its start and its JFIF segment, which has to come first.
pub const JPEG_OFFSET: usize = 20;

/// A PNG's chunk of text, up to the digits. A checksum follows those.
const PNG_PREFIX: &[u8] = b"\0\0\0\x1ctEXtComment\0faceloc ";

/// Where the chunk goes in a PNG: after its signature and its header.
pub const PNG_OFFSET: usize = 33;

/// A chunk starts with its length, which its checksum does not cover.
const PNG_LENGTH_BYTES: usize = 4;

/// A hash of an input's full path, or of whatever else tells it from others, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mark(String);

impl Mark {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        let hash = Sha256::digest(bytes);
        Self(hex::encode(&hash[..DIGITS / 2]))
    }

    pub fn of_path(path: &Path) -> Self {
        Self::of_bytes(path.as_os_str().as_encoded_bytes())
    }

    /// Reads a picture's mark. A file that cannot be read has none, unless the reason is a
    /// shortage: then nothing is known, and that is an error.
    pub fn read(picture: &Path) -> io::Result<Option<Self>> {
        match head_of_ordinary_file(picture) {
            Ok(head) => Ok(Self::find(&head)),
            Err(error) if is_shortage(&error) => Err(error),
            Err(_) => Ok(None),
        }
    }

    fn find(head: &[u8]) -> Option<Self> {
        let digits_after =
            |offset: usize, prefix: &[u8]| head.get(offset..)?.strip_prefix(prefix)?.get(..DIGITS);
        let digits = digits_after(JPEG_OFFSET, JPEG_PREFIX)
            .or_else(|| digits_after(PNG_OFFSET, PNG_PREFIX))?;
        Some(Self(String::from_utf8_lossy(digits).into()))
    }

    pub fn digits(&self) -> &str {
        &self.0
    }

    /// The bytes to insert into a JPEG at [`JPEG_OFFSET`].
    pub fn jpeg_comment(&self) -> Vec<u8> {
        [JPEG_PREFIX, self.0.as_bytes()].concat()
    }

    /// The bytes to insert into a PNG at [`PNG_OFFSET`].
    pub fn png_chunk(&self) -> Vec<u8> {
        let mut chunk = [PNG_PREFIX, self.0.as_bytes()].concat();
        let mut checksum = flate2::Crc::new();
        checksum.update(&chunk[PNG_LENGTH_BYTES..]);
        chunk.extend(checksum.sum().to_be_bytes());
        chunk
    }
}

/// Whether faceloc has saved this file.
pub fn is_marked(picture: &Path) -> io::Result<bool> {
    Ok(Mark::read(picture)?.is_some())
}

/// The bytes in which a mark can be. A link has none.
fn head_of_ordinary_file(path: &Path) -> io::Result<Vec<u8>> {
    if !fs::symlink_metadata(path)?.is_file() {
        return Ok(Vec::new());
    }
    read_head(path, (PNG_OFFSET + PNG_PREFIX.len() + DIGITS) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_is_found_only_at_its_offset() {
        let mark = Mark::of_bytes(b"");
        assert_eq!(mark.digits(), "e3b0c44298fc");
        for (offset, bytes) in [
            (JPEG_OFFSET, mark.jpeg_comment()),
            (PNG_OFFSET, mark.png_chunk()),
        ] {
            let head = [vec![0; offset], bytes].concat();
            assert_eq!(Mark::find(&head).as_ref(), Some(&mark));
            assert_eq!(Mark::find(&head[1..]), None);
        }
    }
}
