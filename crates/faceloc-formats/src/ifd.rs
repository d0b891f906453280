//! The directories of tags in a TIFF or an EXIF block.
//!
//! Nothing is read until it is asked for, so a fault in one tag does no harm to the others.

use crate::error::Cause;

/// The version number of a BigTIFF, whose offsets and counts have eight bytes.
const BIG_TIFF: usize = 43;

/// An entry starts with its tag and its type. A count and a value follow, of an offset's width.
const TAG_BYTES: usize = 2;
const TYPE_BYTES: usize = 2;

/// A list of tags within a file.
#[derive(Clone, Copy)]
pub struct Directory<'a> {
    pub file: &'a [u8],
    /// Where the first entry is.
    start: usize,
    /// The bytes of an offset: 4, or 8 in a BigTIFF.
    offset_width: usize,
    entry_count: usize,
}

/// The values of a tag, as whole numbers.
#[derive(Clone, Copy, Default)]
pub struct Values<'a> {
    pub bytes: &'a [u8],
    /// The bytes of one value.
    width: usize,
    is_little_endian: bool,
}

impl Values<'_> {
    pub fn len(&self) -> usize {
        self.bytes.len() / self.width.max(1)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, index: usize) -> Option<usize> {
        if index >= self.len() {
            return None;
        }
        let field = &self.bytes[index * self.width..][..self.width];
        Some(number(field, self.is_little_endian))
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter_map(|index| self.get(index))
    }
}

fn number(field: &[u8], is_little_endian: bool) -> usize {
    let append = |value: usize, &byte: &u8| (value << 8) | usize::from(byte);
    if is_little_endian {
        field.iter().rev().fold(0, append)
    } else {
        field.iter().fold(0, append)
    }
}

/// The bytes of one value of a type. An unknown type has none, so its values are never read.
fn width_of(value_type: usize) -> usize {
    match value_type {
        // BYTE, ASCII, SBYTE and UNDEFINED.
        1 | 2 | 6 | 7 => 1,
        // SHORT and SSHORT.
        3 | 8 => 2,
        // LONG, SLONG, FLOAT and IFD.
        4 | 9 | 11 | 13 => 4,
        // RATIONAL, SRATIONAL, DOUBLE and BigTIFF's three types.
        5 | 10 | 12 | 16..=18 => 8,
        _ => 0,
    }
}

impl<'a> Directory<'a> {
    /// The directory that the file's header leads to.
    pub fn first(file: &'a [u8]) -> Option<Self> {
        let mut header = Self {
            file,
            start: 0,
            offset_width: 4,
            entry_count: 0,
        };
        let version = header.read(2, 2)?;
        if version == BIG_TIFF {
            header.offset_width = 8;
        }
        // In both kinds of file, the first offset lies as far in as it is wide.
        header.at(header.read(header.offset_width, header.offset_width)?)
    }

    /// Another directory of the same file. The offset 0 stands for none.
    pub fn at(&self, offset: usize) -> Option<Self> {
        if offset == 0 {
            return None;
        }
        let count_width = if self.offset_width == 8 { 8 } else { 2 };
        let entry_count = self.read(offset, count_width)?;
        Some(Self {
            start: offset + count_width,
            entry_count: entry_count.min(u16::MAX.into()),
            ..*self
        })
    }

    /// The directory that this one names as the next.
    pub fn next(&self) -> Option<Self> {
        self.at(self.next_offset()?)
    }

    pub fn is_little_endian(&self) -> bool {
        self.file.starts_with(b"II")
    }

    /// Whether the file holds the whole list of tags.
    pub fn has_all_tags(&self) -> bool {
        self.end() <= self.file.len()
    }

    /// Whether the file holds each tag's values, and the next directory if there is one.
    pub fn has_all_values(&self) -> bool {
        let is_last = self.next_offset().is_none_or(|offset| offset == 0);
        (is_last || self.next().is_some())
            && self.entries().all(|entry| self.values_at(entry).is_some())
    }

    /// A tag's values. There are none if the directory lacks the tag.
    pub fn values(&self, tag: u16) -> Result<Values<'a>, Cause> {
        let has_tag = |&entry: &usize| self.read(entry, TAG_BYTES) == Some(tag.into());
        let Some(entry) = self.entries().find(has_tag) else {
            return Ok(Values::default());
        };
        self.values_at(entry)
            .ok_or_else(|| format!("it is cut short before the values of tag {tag}").into())
    }

    /// The bytes of a tag's values. There are none if the tag is missing or cannot be read.
    pub fn bytes(&self, tag: u16) -> &'a [u8] {
        self.values(tag).unwrap_or_default().bytes
    }

    /// A tag's first value, if it can be read.
    pub fn get(&self, tag: u16) -> Option<usize> {
        self.values(tag).ok()?.get(0)
    }

    /// The value of a tag that holds a fraction.
    pub fn fraction(&self, tag: u16) -> Option<f64> {
        let values = self.values(tag).ok()?;
        // Some writers give a whole number.
        if values.width != 8 {
            return Some(values.get(0)? as f64);
        }
        let halves = Values { width: 4, ..values };
        Some(halves.get(0)? as f64 / halves.get(1)? as f64)
    }

    /// Where the directory is in the file, which tells it from the file's other directories.
    pub fn place(&self) -> usize {
        self.start
    }

    /// The bytes that the list of tags takes.
    pub fn list_bytes(&self) -> usize {
        self.entry_count * self.entry_bytes()
    }

    fn entry_bytes(&self) -> usize {
        TAG_BYTES + TYPE_BYTES + 2 * self.offset_width
    }

    /// Where each entry is.
    fn entries(&self) -> impl Iterator<Item = usize> {
        (self.start..self.end()).step_by(self.entry_bytes())
    }

    fn end(&self) -> usize {
        self.start + self.list_bytes()
    }

    fn next_offset(&self) -> Option<usize> {
        self.read(self.end(), self.offset_width)
    }

    fn values_at(&self, entry: usize) -> Option<Values<'a>> {
        let type_field = entry + TAG_BYTES;
        let count_field = type_field + TYPE_BYTES;
        let value_field = count_field + self.offset_width;

        let width = width_of(self.read(type_field, TYPE_BYTES)?);
        let len = self
            .read(count_field, self.offset_width)?
            .checked_mul(width)?;
        // Values that fit are in the entry itself, in the place of their offset.
        let start = if len <= self.offset_width {
            value_field
        } else {
            self.read(value_field, self.offset_width)?
        };
        Some(Values {
            bytes: self.file.get(start..)?.get(..len)?,
            width,
            is_little_endian: self.is_little_endian(),
        })
    }

    fn read(&self, at: usize, len: usize) -> Option<usize> {
        let field = self.file.get(at..)?.get(..len)?;
        Some(number(field, self.is_little_endian()))
    }
}
