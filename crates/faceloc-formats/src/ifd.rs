//! The directories of tags in a TIFF or an EXIF block. Nothing is read until it is asked for, so a fault in one tag
//! does no harm to the others.

use super::Cause;

const BIG_TIFF: usize = 43;

#[derive(Clone, Copy)]
pub struct Directory<'a> {
    pub file: &'a [u8],
    start: usize,
    /// The bytes of an offset: 4, or 8 in a BigTIFF.
    word: usize,
    len: usize,
}

/// The values of a tag, as whole numbers.
#[derive(Clone, Copy, Default)]
pub struct Values<'a> {
    pub bytes: &'a [u8],
    width: usize,
    is_little_endian: bool,
}

impl Values<'_> {
    pub fn len(&self) -> usize {
        self.bytes.len() / self.width.max(1)
    }

    pub fn get(&self, index: usize) -> Option<usize> {
        (index < self.len()).then(|| {
            number(
                &self.bytes[index * self.width..][..self.width],
                self.is_little_endian,
            )
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter_map(|index| self.get(index))
    }
}

fn number(field: &[u8], is_little_endian: bool) -> usize {
    let digit = |value: usize, &byte: &u8| value << 8 | usize::from(byte);
    if is_little_endian {
        field.iter().rev().fold(0, digit)
    } else {
        field.iter().fold(0, digit)
    }
}

/// The bytes of one value of a type. Those of a type that we do not know are never read.
fn width_of(kind: usize) -> usize {
    match kind {
        1 | 2 | 6 | 7 => 1,
        3 | 8 => 2,
        4 | 9 | 11 | 13 => 4,
        5 | 10 | 12 | 16..=18 => 8,
        _ => 0,
    }
}

impl<'a> Directory<'a> {
    pub fn first(file: &'a [u8]) -> Option<Self> {
        let header = Self {
            file,
            start: 0,
            word: 4,
            len: 0,
        };
        let word = if header.read(2, 2)? == BIG_TIFF { 8 } else { 4 };
        Self { word, ..header }.at(header.read(word, word)?)
    }

    /// Another directory of the same file.
    pub fn at(&self, offset: usize) -> Option<Self> {
        let count_width = if self.word == 8 { 8 } else { 2 };
        let len = self.read(offset, count_width).filter(|_| offset != 0)?;
        Some(Self {
            start: offset + count_width,
            len: len.min(u16::MAX.into()),
            ..*self
        })
    }

    pub fn next(&self) -> Option<Self> {
        self.at(self.read(self.entry(self.len), self.word)?)
    }

    pub fn is_little_endian(&self) -> bool {
        self.file.starts_with(b"II")
    }

    /// Whether the file holds the whole list of tags.
    pub fn has_all_tags(&self) -> bool {
        self.entry(self.len) <= self.file.len()
    }

    /// Whether the file holds each tag's values, and the next directory if there is one.
    pub fn has_all_values(&self) -> bool {
        let is_last = self
            .read(self.entry(self.len), self.word)
            .is_none_or(|offset| offset == 0);
        (is_last || self.next().is_some())
            && (0..self.len).all(|index| self.values_at(self.entry(index)).is_some())
    }

    /// A tag's values. There are none if the directory lacks it.
    pub fn values(&self, tag: u16) -> Result<Values<'a>, Cause> {
        let mut entries = (0..self.len).map(|index| self.entry(index));
        let Some(entry) = entries.find(|&entry| self.read(entry, 2) == Some(tag.into())) else {
            return Ok(Values::default());
        };
        self.values_at(entry)
            .ok_or_else(|| format!("it is cut short before the values of tag {tag}").into())
    }

    /// A tag's first value, if it can be read.
    pub fn get(&self, tag: u16) -> Option<usize> {
        self.values(tag).ok()?.get(0)
    }

    /// The value of a tag that holds a fraction.
    pub fn fraction(&self, tag: u16) -> Option<f64> {
        let values = self.values(tag).ok()?;
        let halves = Values {
            width: values.width / 2,
            ..values
        };
        match values.width {
            8 => Some(halves.get(0)? as f64 / halves.get(1)? as f64),
            // Some writers give a whole number.
            _ => Some(values.get(0)? as f64),
        }
    }

    /// What tells it from the file's other directories.
    pub fn place(&self) -> usize {
        self.start
    }

    /// The bytes that its list of tags takes.
    pub fn list_bytes(&self) -> usize {
        self.entry(self.len) - self.start
    }

    fn entry(&self, index: usize) -> usize {
        self.start + index * (4 + 2 * self.word)
    }

    fn values_at(&self, entry: usize) -> Option<Values<'a>> {
        let width = width_of(self.read(entry + 2, 2)?);
        let len = self.read(entry + 4, self.word)?.checked_mul(width)?;
        let field = entry + 4 + self.word;
        let start = if len <= self.word {
            field
        } else {
            self.read(field, self.word)?
        };
        Some(Values {
            bytes: self.file.get(start..)?.get(..len)?,
            width,
            is_little_endian: self.is_little_endian(),
        })
    }

    fn read(&self, at: usize, len: usize) -> Option<usize> {
        Some(number(
            self.file.get(at..)?.get(..len)?,
            self.is_little_endian(),
        ))
    }
}
