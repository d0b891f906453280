//! The items of a HEIF file that hold its primary image's metadata.

use std::borrow::Cow;

use flate2::read::ZlibDecoder;
use heifer::heifer_isobmff::{HeifFile, Item};

use crate::metadata::{self, Metadata};

const XMP_CONTENT_TYPE: &str = "application/rdf+xml";

/// The first byte of a zlib stream. No XML starts with it.
const ZLIB_START: u8 = 0x78;

pub fn metadata(bytes: &[u8]) -> Metadata<'_> {
    let Ok(file) = HeifFile::parse(bytes) else {
        return Metadata::default();
    };
    let xmp = block(&file, |item| {
        item.content_type.as_deref() == Some(XMP_CONTENT_TYPE)
    });
    let exif = block(&file, |item| item.item_type.0 == *b"Exif");
    let iptc = block(&file, |item| item.item_type.0 == *b"iptc");
    Metadata {
        xmp: xmp.and_then(unpacked),
        extended_xmp: None,
        exif: exif.and_then(|block| metadata::exif_after_offset(&block)),
        iptc: iptc.and_then(|block| metadata::iptc_in(&block)),
    }
}

/// The first block of a kind that describes the primary image, or no image in particular. A phone's
/// depth map and gain map have XMP of their own.
fn block<'a>(file: &HeifFile<'a>, is_of_kind: impl Fn(&Item) -> bool) -> Option<Cow<'a, [u8]>> {
    let describes_primary = |item: &Item| {
        let described = file.referenced_items(item.id, b"cdsc");
        described.is_empty() || described.contains(&file.primary_id)
    };
    let item = file
        .items
        .iter()
        .find(|item| is_of_kind(item) && describes_primary(item))?;
    file.item_data(item.id).ok()
}

fn unpacked(xmp: Cow<'_, [u8]>) -> Option<Cow<'_, [u8]>> {
    if xmp.first() != Some(&ZLIB_START) {
        return Some(xmp);
    }
    metadata::unpacked(ZlibDecoder::new(&xmp[..])).map(Cow::Owned)
}
