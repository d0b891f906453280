//! The blocks of metadata that a photo carries within itself.

use std::borrow::Cow;
use std::io::Read;

use crate::ifd::Directory;

/// The most that a compressed block is unpacked to. A longer one counts as missing.
const MOST_UNPACKED_BYTES: u64 = 64 << 20;

/// What a JPEG has before its EXIF block. Some writers put it there in other formats too.
pub const EXIF_PREFIX: &[u8] = b"Exif\0\0";

/// What a JPEG has before its XMP packet.
pub const XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";

/// What a JPEG has before Photoshop's resources.
pub const PHOTOSHOP_PREFIX: &[u8] = b"Photoshop 3.0\0";

/// The tags of a TIFF's or an EXIF block's first directory that hold other kinds of metadata.
pub const XMP_TAG: u16 = 700;
const IPTC_TAG: u16 = 33723;
const PHOTOSHOP_TAG: u16 = 34377;

/// The number of the IPTC block among Photoshop's resources.
const IPTC_RESOURCE: u16 = 0x0404;

/// Each of IPTC's records starts with this byte.
const IPTC_MARKER: u8 = 0x1c;

/// A photo's own metadata, as it is stored. Nothing in it has been checked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata<'a> {
    /// The XMP packet.
    pub xmp: Option<Cow<'a, [u8]>>,
    /// A second packet, with the properties for which a JPEG's first had no room.
    pub extended_xmp: Option<Cow<'a, [u8]>>,
    /// The EXIF block, from its TIFF header on. In a TIFF, this is the whole file.
    pub exif: Option<Cow<'a, [u8]>>,
    /// The records of IPTC-IIM.
    pub iptc: Option<Cow<'a, [u8]>>,
}

/// A chunk that describes a PNG's colours in a few numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct ColorChunk {
    /// The chunk's name, such as `gAMA`.
    pub name: [u8; 4],
    /// The chunk's contents, of the length that the standard gives them.
    pub contents: Vec<u8>,
}

impl Metadata<'_> {
    /// Adds the blocks that are kept in EXIF's tags, as all of a TIFF's are, and removes padding.
    pub(crate) fn completed(mut self) -> Self {
        if let Some(directory) = self.exif.as_deref().and_then(Directory::first) {
            let xmp = directory.bytes(XMP_TAG);
            if self.xmp.is_none() && !xmp.is_empty() {
                self.xmp = Some(xmp.to_vec().into());
            }
            if self.iptc.is_none() {
                self.iptc = iptc_in(directory.bytes(IPTC_TAG))
                    .or_else(|| iptc_in(directory.bytes(PHOTOSHOP_TAG)));
            }
        }
        self.xmp = self.xmp.and_then(without_terminator);
        self
    }
}

/// Removes the zero bytes with which some writers end a packet, and which XML does not allow.
fn without_terminator(packet: Cow<'_, [u8]>) -> Option<Cow<'_, [u8]>> {
    let len = packet.iter().rposition(|&byte| byte != 0)? + 1;
    // In UTF-16, the last zero may be half of a character.
    let is_wide_text = packet[..len].contains(&0);
    if is_wide_text || len == packet.len() {
        return Some(packet);
    }
    Some(packet[..len].to_vec().into())
}

/// Finds the TIFF header of an EXIF block, and returns the block from there on.
pub fn exif_in(block: &[u8]) -> Option<&[u8]> {
    let exif = block.strip_prefix(EXIF_PREFIX).unwrap_or(block);
    let has_byte_order = exif.starts_with(b"II") || exif.starts_with(b"MM");
    has_byte_order.then_some(exif)
}

/// Copies the EXIF out of a HEIF's or JPEG XL's block, which starts with the distance to it.
pub fn exif_after_offset(block: &[u8]) -> Option<Cow<'static, [u8]>> {
    let (offset, rest) = block.split_first_chunk()?;
    let offset = u32::from_be_bytes(*offset) as usize;
    let at_offset = rest.get(offset..).and_then(exif_in);
    // Some writers leave the distance out.
    let exif = at_offset.or_else(|| exif_in(block))?;
    Some(exif.to_vec().into())
}

/// Copies IPTC's records out of a block that holds either those alone or Photoshop's resources.
pub fn iptc_in(block: &[u8]) -> Option<Cow<'static, [u8]>> {
    if block.first() == Some(&IPTC_MARKER) {
        return Some(block.to_vec().into());
    }
    let mut rest = block.strip_prefix(PHOTOSHOP_PREFIX).unwrap_or(block);
    loop {
        // A resource has a signature, a number, a name and its contents. The last two start with
        // their lengths, and are padded to an even number of bytes.
        let (_signature, after_signature) = rest.split_first_chunk::<4>()?;
        let (number, name) = after_signature.split_first_chunk()?;
        let name_bytes = (1 + usize::from(*name.first()?)).next_multiple_of(2);
        let (len, contents) = name.get(name_bytes..)?.split_first_chunk()?;
        let len = u32::from_be_bytes(*len) as usize;
        if u16::from_be_bytes(*number) == IPTC_RESOURCE {
            return Some(contents.get(..len)?.to_vec().into());
        }
        rest = contents.get(len.next_multiple_of(2)..)?;
    }
}

/// All that a decompressor gives, unless it fails or gives too much.
pub fn unpacked(decompressor: impl Read) -> Option<Vec<u8>> {
    let mut block = Vec::new();
    decompressor
        .take(MOST_UNPACKED_BYTES + 1)
        .read_to_end(&mut block)
        .ok()?;
    (block.len() as u64 <= MOST_UNPACKED_BYTES).then_some(block)
}
