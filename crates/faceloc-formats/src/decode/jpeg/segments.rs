//! The metadata in the segments before a JPEG's pixels.

use memchr::{memchr, memmem};

use super::markers::{
    APP0, APP1, APP13, END_OF_IMAGE, FILL, FIRST_RESTART, START_OF_IMAGE, START_OF_SCAN, STUFFING,
    TEMPORARY, contents,
};
use crate::metadata::{self, EXIF_PREFIX, Metadata, PHOTOSHOP_PREFIX, XMP_PREFIX};
use crate::resolution::{CENTIMETRES_PER_INCH, Resolution};

const EXTENDED_XMP_PREFIX: &[u8] = b"http://ns.adobe.com/xmp/extension/\0";

/// JFIF's units of density.
const PER_INCH: u8 = 1;
const PER_CENTIMETRE: u8 = 2;

struct Segment<'a> {
    marker: u8,
    contents: &'a [u8],
}

/// One segment's share of the extended XMP.
struct XmpPart<'a> {
    /// The digest of the whole packet, by which the first packet names it.
    digest: &'a [u8; 32],
    whole_len: usize,
    offset: usize,
    text: &'a [u8],
}

impl<'a> XmpPart<'a> {
    fn of(segment: &'a [u8]) -> Option<Self> {
        let (digest, rest) = segment.split_first_chunk()?;
        let (whole_len, rest) = rest.split_first_chunk()?;
        let (offset, text) = rest.split_first_chunk()?;
        Some(Self {
            digest,
            whole_len: u32::from_be_bytes(*whole_len) as usize,
            offset: u32::from_be_bytes(*offset) as usize,
            text,
        })
    }
}

pub fn metadata(bytes: &[u8]) -> Metadata<'_> {
    let xmp = with_prefix(bytes, APP1, XMP_PREFIX).next();
    let exif = with_prefix(bytes, APP1, EXIF_PREFIX).find_map(metadata::exif_in);
    // Photoshop's resources may go on over several segments.
    let resources: Vec<&[u8]> = with_prefix(bytes, APP13, PHOTOSHOP_PREFIX).collect();
    Metadata {
        xmp: xmp.map(Into::into),
        extended_xmp: xmp.and_then(|xmp| extended_xmp(bytes, xmp)).map(Into::into),
        exif: exif.map(Into::into),
        iptc: metadata::iptc_in(&resources.concat()),
    }
}

pub fn resolution(bytes: &[u8]) -> Option<Resolution> {
    let jfif = with_prefix(bytes, APP0, b"JFIF\0").next()?;
    let (&[_major, _minor, unit], densities) = jfif.split_first_chunk()?;
    let &[across, down, ..] = densities.as_chunks().0 else {
        return None;
    };
    let units_per_inch = match unit {
        PER_INCH => Some(1.0),
        PER_CENTIMETRE => Some(CENTIMETRES_PER_INCH),
        _ => None,
    };
    Resolution::new(
        u16::from_be_bytes(across).into(),
        u16::from_be_bytes(down).into(),
        units_per_inch,
    )
}

/// The packet that `xmp` names, if all its parts are there. Any others are left from earlier edits.
fn extended_xmp(bytes: &[u8], xmp: &[u8]) -> Option<Vec<u8>> {
    let mut parts: Vec<XmpPart<'_>> = with_prefix(bytes, APP1, EXTENDED_XMP_PREFIX)
        .filter_map(XmpPart::of)
        .collect();
    let is_named = |part: &&XmpPart<'_>| memmem::find(xmp, part.digest).is_some();
    let digest = parts.iter().find(is_named)?.digest;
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

/// What follows the prefix in each segment that has this marker and starts with this prefix.
fn with_prefix<'a>(
    bytes: &'a [u8],
    marker: u8,
    prefix: &'static [u8],
) -> impl Iterator<Item = &'a [u8]> {
    let mut at = 0;
    std::iter::from_fn(move || next_segment(bytes, &mut at))
        .filter(move |segment| segment.marker == marker)
        .filter_map(move |segment| segment.contents.strip_prefix(prefix))
}

/// Finds the next segment from `at` on, and moves `at` past it. The first scan ends the search.
fn next_segment<'a>(bytes: &'a [u8], at: &mut usize) -> Option<Segment<'a>> {
    loop {
        *at += memchr(FILL, bytes.get(*at..)?)? + 1;
        match *bytes.get(*at)? {
            START_OF_SCAN | END_OF_IMAGE => return None,
            // These markers have no contents.
            STUFFING | FILL | TEMPORARY | FIRST_RESTART..=START_OF_IMAGE => {}
            marker => {
                let place = contents(bytes, *at)?;
                *at = place.end;
                return Some(Segment {
                    marker,
                    contents: &bytes[place],
                });
            }
        }
    }
}
