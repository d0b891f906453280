//! A PNG's chunks, and the metadata in them.
//!
//! The decoder sees only the chunks before the pixels, and some writers put metadata after them.

use std::borrow::Cow;

use flate2::Crc;
use flate2::read::ZlibDecoder;

use crate::metadata::{self, Metadata};

/// What comes before a file's first chunk.
pub const SIGNATURE_BYTES: usize = 8;

/// What a chunk has beside its contents: a length, a name and a checksum.
pub const OVERHEAD_BYTES: usize = 12;

pub struct Chunk<'a> {
    /// Where the chunk starts in the file.
    pub start: usize,
    pub name: &'a [u8; 4],
    /// The contents, as far as the file goes.
    pub contents: &'a [u8],
    /// The stored checksum, unless the file ends before it.
    checksum: Option<u32>,
}

impl Chunk<'_> {
    pub fn has_wrong_checksum(&self) -> bool {
        self.checksum
            .is_some_and(|stored| stored != checksum(self.name, self.contents))
    }
}

fn checksum(name: &[u8; 4], contents: &[u8]) -> u32 {
    let mut crc = Crc::new();
    crc.update(name);
    crc.update(contents);
    crc.sum()
}

/// Adds a chunk to a file. A copy of a damaged chunk is given a wrong checksum again.
pub fn append(file: &mut Vec<u8>, name: &[u8; 4], contents: &[u8], is_damaged: bool) {
    let checksum = checksum(name, contents) ^ u32::from(is_damaged);
    file.extend((contents.len() as u32).to_be_bytes());
    file.extend(name);
    file.extend(contents);
    file.extend(checksum.to_be_bytes());
}

/// A file's chunks, of which the last may be cut short.
pub fn chunks(bytes: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    let mut rest = bytes.get(SIGNATURE_BYTES..).unwrap_or_default();
    std::iter::from_fn(move || {
        let start = bytes.len() - rest.len();
        let (len, after_len) = rest.split_first_chunk()?;
        let (name, after_name) = after_len.split_first_chunk()?;
        let len = after_name.len().min(u32::from_be_bytes(*len) as usize);
        let (contents, after_contents) = after_name.split_at(len);
        let checksum = after_contents
            .first_chunk()
            .copied()
            .map(u32::from_be_bytes);
        rest = after_contents.get(size_of::<u32>()..).unwrap_or_default();
        Some(Chunk {
            start,
            name,
            contents,
            checksum,
        })
    })
}

fn whole_chunks(bytes: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    chunks(bytes).filter(|chunk| chunk.checksum.is_some())
}

/// The contents of the first chunk of this name, if it is there whole.
pub fn contents<'a>(bytes: &'a [u8], name: &[u8; 4]) -> Option<&'a [u8]> {
    let chunk = whole_chunks(bytes).find(|chunk| chunk.name == name)?;
    Some(chunk.contents)
}

pub fn metadata(bytes: &[u8]) -> Metadata<'_> {
    let iptc = ["iptc", "8bim"]
        .into_iter()
        .find_map(|kind| metadata::iptc_in(&raw_profile(bytes, kind)?));
    Metadata {
        xmp: xmp(bytes),
        extended_xmp: None,
        exif: exif(bytes),
        iptc,
    }
}

pub fn xmp(bytes: &[u8]) -> Option<Cow<'_, [u8]>> {
    text(bytes, "XML:com.adobe.xmp").or_else(|| raw_profile(bytes, "xmp").map(Cow::Owned))
}

pub fn exif(bytes: &[u8]) -> Option<Cow<'_, [u8]>> {
    if let Some(block) = contents(bytes, b"eXIf") {
        return Some(metadata::exif_in(block)?.into());
    }
    let block = raw_profile(bytes, "exif").or_else(|| raw_profile(bytes, "APP1"))?;
    Some(metadata::exif_in(&block)?.to_vec().into())
}

/// The text of this keyword, from any of the three kinds of chunk that hold text.
fn text<'a>(bytes: &'a [u8], keyword: &str) -> Option<Cow<'a, [u8]>> {
    match whole_chunks(bytes).find_map(|chunk| StoredText::of(&chunk, keyword))? {
        StoredText::Plain(text) => Some(text.into()),
        StoredText::Packed(stream) => metadata::unpacked(ZlibDecoder::new(stream)).map(Cow::Owned),
    }
}

enum StoredText<'a> {
    Plain(&'a [u8]),
    Packed(&'a [u8]),
}

impl<'a> StoredText<'a> {
    /// The text in a chunk, if it has one with this keyword.
    fn of(chunk: &Chunk<'a>, keyword: &str) -> Option<Self> {
        let rest = chunk
            .contents
            .strip_prefix(keyword.as_bytes())?
            .strip_prefix(b"\0")?;
        match (chunk.name, rest) {
            (b"tEXt", _) => Some(Self::Plain(rest)),
            (b"zTXt", [_method, stream @ ..]) => Some(Self::Packed(stream)),
            (b"iTXt", [is_packed, _method, fields @ ..]) => {
                // A language and a translated keyword come before the text.
                let text = fields.splitn(3, |&byte| byte == 0).nth(2)?;
                Some(if *is_packed == 1 {
                    Self::Packed(text)
                } else {
                    Self::Plain(text)
                })
            }
            _ => None,
        }
    }
}

/// Reads ImageMagick's and GIMP's older form of metadata: a line with a name, a line with a length,
/// and the block in hexadecimal.
fn raw_profile(bytes: &[u8], kind: &str) -> Option<Vec<u8>> {
    let text = text(bytes, &format!("Raw profile type {kind}"))?;
    let hexadecimal = text
        .trim_ascii_start()
        .splitn(3, |&byte| byte == b'\n')
        .nth(2)?;
    let symbols = hexadecimal
        .iter()
        .filter(|symbol| !symbol.is_ascii_whitespace());
    let mut digits = symbols.map_while(|&symbol| char::from(symbol).to_digit(16));
    let mut block = Vec::new();
    while let Some(high) = digits.next()
        && let Some(low) = digits.next()
    {
        block.push((16 * high + low) as u8);
    }
    Some(block)
}
