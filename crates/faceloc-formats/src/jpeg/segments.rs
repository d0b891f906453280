//! The metadata in the segments before a JPEG's pixels.

use memchr::{memchr, memmem};

use super::markers::{APP0, APP1, END_OF_IMAGE, FILL, START_OF_SCAN, STUFFING, contents};
use crate::metadata::{self, Metadata};
use crate::resolution::{CENTIMETRES_PER_INCH, Resolution};

const APP13: u8 = 0xed;

const XMP_NAME: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";
const EXTENDED_XMP_NAME: &[u8] = b"http://ns.adobe.com/xmp/extension/\0";
const PHOTOSHOP_NAME: &[u8] = b"Photoshop 3.0\0";

/// One segment's share of the extended XMP.
struct Part<'a> {
    /// The digest of the whole packet, by which the first packet names it.
    digest: &'a [u8; 32],
    whole_len: usize,
    offset: usize,
    text: &'a [u8],
}

impl<'a> Part<'a> {
    fn of(segment: &'a [u8]) -> Option<Self> {
        let (digest, rest) = segment.split_first_chunk()?;
        let (whole_len, rest) = rest.split_first_chunk()?;
        let (offset, text) = rest.split_first_chunk()?;
        let whole_len = u32::from_be_bytes(*whole_len) as usize;
        let offset = u32::from_be_bytes(*offset) as usize;
        Some(Self {
            digest,
            whole_len,
            offset,
            text,
        })
    }
}

pub fn metadata(bytes: &[u8]) -> Metadata<'_> {
    let xmp = named(bytes, APP1, XMP_NAME).next();
    // Photoshop's resources may go on over several segments.
    let resources = named(bytes, APP13, PHOTOSHOP_NAME)
        .collect::<Vec<_>>()
        .concat();
    Metadata {
        xmp: xmp.map(Into::into),
        extended_xmp: xmp.and_then(|xmp| extended_xmp(bytes, xmp)).map(Into::into),
        exif: named(bytes, APP1, b"Exif\0\0")
            .find_map(metadata::exif_in)
            .map(Into::into),
        iptc: metadata::iptc_in(&resources),
    }
}

pub fn resolution(bytes: &[u8]) -> Option<Resolution> {
    let (&[_, _, unit], densities) = named(bytes, APP0, b"JFIF\0").next()?.split_first_chunk()?;
    let &[across, down, ..] = densities.as_chunks().0 else {
        return None;
    };
    let units_per_inch = match unit {
        1 => Some(1.0),
        2 => Some(CENTIMETRES_PER_INCH),
        _ => None,
    };
    Resolution::new(
        u16::from_be_bytes(across).into(),
        u16::from_be_bytes(down).into(),
        units_per_inch,
    )
}

/// The packet that `xmp` names, if all its parts are there. Others are left over from earlier edits.
fn extended_xmp(bytes: &[u8], xmp: &[u8]) -> Option<Vec<u8>> {
    let mut parts: Vec<Part<'_>> = named(bytes, APP1, EXTENDED_XMP_NAME)
        .filter_map(Part::of)
        .collect();
    let digest = parts
        .iter()
        .map(|part| part.digest)
        .find(|&digest| memmem::find(xmp, digest).is_some())?;
    parts.retain(|part| part.digest == digest);
    parts.sort_by_key(|part| part.offset);

    let mut packet = Vec::new();
    for part in &parts {
        if part.offset == packet.len() {
            packet.extend_from_slice(part.text);
        }
    }
    (packet.len() == parts.first()?.whole_len).then_some(packet)
}

/// What follows the name in each segment that has this marker and starts with this name.
fn named<'a>(bytes: &'a [u8], marker: u8, name: &'static [u8]) -> impl Iterator<Item = &'a [u8]> {
    segments(bytes)
        .filter(move |segment| segment.0 == marker)
        .filter_map(move |segment| segment.1.strip_prefix(name))
}

/// The marker and contents of each segment before the first scan.
fn segments(bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            at += memchr(0xff, bytes.get(at..)?)? + 1;
            match *bytes.get(at)? {
                START_OF_SCAN | END_OF_IMAGE => return None,
                // These have no contents.
                STUFFING | FILL | 0x01 | 0xd0..=0xd8 => {}
                marker => {
                    let place = contents(bytes, at)?;
                    at = place.end;
                    return Some((marker, &bytes[place]));
                }
            }
        }
    })
}
