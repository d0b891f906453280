//! The chunks of a WebP, and of one of its frames.

/// A picture is in one of these two chunks, or in a frame that holds one of them.
pub const LOSSY: &[u8; 4] = b"VP8 ";
pub const LOSSLESS: &[u8; 4] = b"VP8L";
pub const FRAME: &[u8; 4] = b"ANMF";

/// The chunk with a lossy picture's alpha. A lossless picture holds its own.
pub const ALPHA: &[u8; 4] = b"ALPH";

/// The chunk with the file's flags and the size of its canvas, and two of those flags.
pub const EXTENDED_HEADER: &[u8; 4] = b"VP8X";
pub const ALPHA_FLAG: u8 = 0x10;
pub const ANIMATION_FLAG: u8 = 0x02;

/// What comes before a file's first chunk.
const FILE_HEADER_BYTES: usize = 12;

#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub name: &'a [u8; 4],
    /// The contents, as far as the file goes.
    pub contents: &'a [u8],
    /// The length that the chunk gives for its contents.
    pub len: usize,
}

impl Chunk<'_> {
    pub fn is_whole(&self) -> bool {
        self.contents.len() == self.len
    }
}

/// Reads a number of three bytes.
pub fn number([low, middle, high]: [u8; 3]) -> u32 {
    u32::from_le_bytes([low, middle, high, 0])
}

/// Whether the file is as long as its header says. The whole file is laid out as one chunk.
pub fn has_its_length(bytes: &[u8]) -> bool {
    // Some writers count a last byte of padding that they leave out.
    in_list(bytes)
        .next()
        .is_some_and(|file| file.contents.len() + 1 >= file.len)
}

pub fn in_file(bytes: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    in_list(bytes.get(FILE_HEADER_BYTES..).unwrap_or_default())
}

/// The chunks that follow each other in these bytes.
pub fn in_list(mut rest: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    std::iter::from_fn(move || {
        let (name, after_name) = rest.split_first_chunk()?;
        let (len, after_len) = after_name.split_first_chunk()?;
        let len = u32::from_le_bytes(*len) as usize;
        let contents = &after_len[..len.min(after_len.len())];
        // Chunks start at even places.
        rest = after_len.get(len.next_multiple_of(2)..).unwrap_or_default();
        Some(Chunk {
            name,
            contents,
            len,
        })
    })
}

/// The contents of a file's first chunk of this name.
pub fn contents<'a>(bytes: &'a [u8], name: &[u8; 4]) -> Option<&'a [u8]> {
    let chunk = in_file(bytes).find(|chunk| chunk.name == name)?;
    Some(chunk.contents)
}
