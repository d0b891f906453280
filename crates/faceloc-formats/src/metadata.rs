//! The blocks of metadata that a photo carries within itself.

use std::borrow::Cow;
use std::io::Read;

use super::ifd::Directory;

/// The most that a compressed block is unpacked to. A longer one counts as missing.
pub const MOST_BYTES: u64 = 64 << 20;

/// The tags of a TIFF's or an EXIF block's first directory that hold other kinds of metadata.
const XMP_TAG: u16 = 700;
const IPTC_TAG: u16 = 33723;
const PHOTOSHOP_TAG: u16 = 34377;

/// The number of the IPTC block among Photoshop's resources.
const IPTC_RESOURCE: u16 = 0x0404;

/// Each of IPTC's records starts with this.
const IPTC_MARKER: u8 = 0x1c;

/// A photo's own metadata, as it is stored. Nothing in it has been checked.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Metadata<'a> {
    /// The XMP packet.
    pub xmp: Option<Cow<'a, [u8]>>,
    /// A second packet, with the properties for which a JPEG's first had no room.
    pub extended_xmp: Option<Cow<'a, [u8]>>,
    /// The EXIF block, from its TIFF header on. Of a TIFF this is the whole file.
    pub exif: Option<Cow<'a, [u8]>>,
    /// The records of IPTC-IIM.
    pub iptc: Option<Cow<'a, [u8]>>,
}

impl Metadata<'_> {
    /// Adds the blocks that are kept in EXIF's tags, as a TIFF's all are, and removes padding.
    pub(super) fn completed(mut self) -> Self {
        if let Some(directory) = self.exif.as_deref().and_then(Directory::first) {
            let tag = |tag| {
                directory
                    .values(tag)
                    .map(|values| values.bytes)
                    .unwrap_or_default()
            };
            if self.xmp.is_none() && !tag(XMP_TAG).is_empty() {
                self.xmp = Some(tag(XMP_TAG).to_vec().into());
            }
            if self.iptc.is_none() {
                self.iptc = iptc_in(tag(IPTC_TAG)).or_else(|| iptc_in(tag(PHOTOSHOP_TAG)));
            }
        }
        self.xmp = self.xmp.and_then(without_terminator);
        self
    }
}

/// Some writers end a packet with zero bytes, which XML does not allow.
fn without_terminator(packet: Cow<'_, [u8]>) -> Option<Cow<'_, [u8]>> {
    let len = packet.iter().rposition(|&byte| byte != 0)? + 1;
    let is_wide_text = packet[..len].contains(&0);
    if is_wide_text || len == packet.len() {
        return Some(packet);
    }
    Some(packet[..len].to_vec().into())
}

/// An EXIF block from its TIFF header on. Writers put JPEG's prefix before that in other formats too.
pub fn exif_in(block: &[u8]) -> Option<&[u8]> {
    let exif = block.strip_prefix(b"Exif\0\0").unwrap_or(block);
    (exif.starts_with(b"II") || exif.starts_with(b"MM")).then_some(exif)
}

/// The same for HEIF and JPEG XL, where a block starts with the distance to its header.
pub fn exif_after_offset(block: &[u8]) -> Option<&[u8]> {
    let (offset, rest) = block.split_first_chunk()?;
    let at_offset = rest
        .get(u32::from_be_bytes(*offset) as usize..)
        .and_then(exif_in);
    // Some writers leave the distance out.
    at_offset.or_else(|| exif_in(block))
}

/// IPTC's records, from a block that is either they or a list of Photoshop's resources.
pub fn iptc_in(block: &[u8]) -> Option<Cow<'static, [u8]>> {
    if block.first() == Some(&IPTC_MARKER) {
        return Some(block.to_vec().into());
    }
    let mut rest = block.strip_prefix(b"Photoshop 3.0\0").unwrap_or(block);
    loop {
        // A resource has a signature, a number, a name and its contents. The last two are padded to even lengths.
        let &[_, _, _, _, high, low, name_len] = rest.first_chunk()?;
        let after_name = rest.get(6 + (1 + usize::from(name_len)).next_multiple_of(2)..)?;
        let (len, contents) = after_name.split_first_chunk()?;
        let len = u32::from_be_bytes(*len) as usize;
        if u16::from_be_bytes([high, low]) == IPTC_RESOURCE {
            return Some(contents.get(..len)?.to_vec().into());
        }
        rest = contents.get(len.next_multiple_of(2)..)?;
    }
}

/// All that a decompressor gives, unless it fails or gives more than [`MOST_BYTES`].
pub fn unpacked(decompressor: impl Read) -> Option<Vec<u8>> {
    let mut block = Vec::new();
    decompressor
        .take(MOST_BYTES + 1)
        .read_to_end(&mut block)
        .ok()?;
    (block.len() as u64 <= MOST_BYTES).then_some(block)
}
