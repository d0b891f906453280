//! The chunks of a WebP, and of one of its frames.

/// What comes before a file's first chunk.
const FILE_HEADER_BYTES: usize = 12;

#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub name: &'a [u8; 4],
    /// As far as the file goes.
    pub contents: &'a [u8],
    pub len: usize,
}

impl Chunk<'_> {
    pub fn is_whole(&self) -> bool {
        self.contents.len() == self.len
    }
}

pub fn length(field: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*field.first_chunk()?) as usize)
}

/// A number of three bytes.
pub fn number([low, middle, high]: [u8; 3]) -> u32 {
    u32::from_le_bytes([low, middle, high, 0])
}

pub fn in_file(bytes: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    in_list(bytes.get(FILE_HEADER_BYTES..).unwrap_or_default())
}

pub fn in_list(mut rest: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    std::iter::from_fn(move || {
        let name = rest.first_chunk()?;
        let len = length(rest.get(4..)?)?;
        let contents = &rest[8..][..len.min(rest.len() - 8)];
        rest = rest.get(8 + len.next_multiple_of(2)..).unwrap_or_default();
        Some(Chunk {
            name,
            contents,
            len,
        })
    })
}

/// The contents of a file's first chunk of this name.
pub fn contents<'a>(bytes: &'a [u8], name: &[u8; 4]) -> Option<&'a [u8]> {
    in_file(bytes)
        .find(|chunk| chunk.name == name)
        .map(|chunk| chunk.contents)
}
