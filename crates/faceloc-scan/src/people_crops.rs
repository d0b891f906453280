//! Tells the crops in a folder of people from photos, so that a walk can pass over them.

use std::io;
use std::path::Path;

use faceloc_saving::read_head;

use crate::mark::JPEG_OFFSET;

/// A folder that faces have been sorted into has a file of this name.
pub const PEOPLE_RECORD: &str = ".faceloc-faces";

/// The comment of a crop in such a folder starts with this.
pub const CROP_NOTE_PREFIX: &[u8] = b"faceloc face 1 ";

/// A JPEG's comment has a marker and a length before its text.
const TEXT_OFFSET: usize = JPEG_OFFSET + 4;

/// Whether a file is a crop as faceloc has saved it.
pub fn is_crop(file: &Path) -> io::Result<bool> {
    let head = read_head(file, (TEXT_OFFSET + CROP_NOTE_PREFIX.len()) as u64)?;
    Ok(head.get(TEXT_OFFSET..) == Some(CROP_NOTE_PREFIX))
}
