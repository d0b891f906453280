//! The metadata in the boxes round a JPEG XL's codestream.

use std::borrow::Cow;

use brotli_decompressor::Decompressor;
use heifer::heifer_isobmff::{BoxIter, read_box_header};

use crate::metadata::{self, Metadata};

const BROTLI_BUFFER_BYTES: usize = 1 << 12;

/// A name that means nothing to the decoder.
const HIDDEN_COMPRESSED: &[u8; 4] = b"BROB";

/// Renames the compressed boxes, which the decoder would unpack without any limit, and fail on if they are damaged.
pub fn hide_compressed(bytes: &mut [u8]) {
    // A bare codestream has no boxes.
    if bytes.first() != Some(&0) {
        return;
    }
    let mut rest = bytes;
    while let Ok(header) = read_box_header(rest) {
        if header.box_type.0 == *b"brob" {
            rest[4..8].copy_from_slice(HIDDEN_COMPRESSED);
        }
        let Some(after) = header.size.and_then(|len| rest.get_mut(len as usize..)) else {
            return;
        };
        rest = after;
    }
}

pub fn metadata(bytes: &[u8]) -> Metadata<'_> {
    let exif = contents(bytes, b"Exif")
        .and_then(|block| Some(metadata::exif_after_offset(&block)?.to_vec().into()));
    Metadata {
        xmp: contents(bytes, b"xml "),
        exif,
        ..Metadata::default()
    }
}

/// The contents of the first box of this name. A compressed box starts with the name that it stands for.
fn contents<'a>(bytes: &'a [u8], name: &[u8; 4]) -> Option<Cow<'a, [u8]>> {
    BoxIter::new(bytes)
        .map_while(Result::ok)
        .find_map(|found| match &found.header.box_type.0 {
            HIDDEN_COMPRESSED => {
                let packed = found.content.strip_prefix(name)?;
                Some(metadata::unpacked(Decompressor::new(packed, BROTLI_BUFFER_BYTES))?.into())
            }
            own_name if own_name == name => Some(found.content.into()),
            _ => None,
        })
}
