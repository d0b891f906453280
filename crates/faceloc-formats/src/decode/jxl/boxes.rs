//! The metadata in the boxes round a JPEG XL's codestream.

use std::borrow::Cow;
use std::ops::Range;

use brotli_decompressor::Decompressor;
use heifer_isobmff::{BoxIter, read_box_header};

use crate::metadata::{self, Metadata};

const BROTLI_BUFFER_BYTES: usize = 1 << 12;

/// Where a box has its name.
const NAME: Range<usize> = 4..8;

/// The name of a compressed box, and the name that hides such a box from the decoder.
const COMPRESSED: &[u8; 4] = b"brob";
const HIDDEN_COMPRESSED: &[u8; 4] = b"BROB";

/// Renames the compressed boxes. The decoder would unpack them without any limit, and would fail
/// if one is damaged.
pub fn hide_compressed(bytes: &mut [u8]) {
    let is_bare_codestream = bytes.first() != Some(&0);
    if is_bare_codestream {
        return;
    }
    let mut rest = bytes;
    while let Ok(header) = read_box_header(rest) {
        if header.box_type.0 == *COMPRESSED {
            rest[NAME].copy_from_slice(HIDDEN_COMPRESSED);
        }
        let Some(after) = header.size.and_then(|len| rest.get_mut(len as usize..)) else {
            return;
        };
        rest = after;
    }
}

pub fn metadata(bytes: &[u8]) -> Metadata<'_> {
    Metadata {
        xmp: contents(bytes, b"xml "),
        exif: contents(bytes, b"Exif").and_then(|block| metadata::exif_after_offset(&block)),
        ..Metadata::default()
    }
}

/// The contents of the first box of this name that can be read.
fn contents<'a>(bytes: &'a [u8], name: &[u8; 4]) -> Option<Cow<'a, [u8]>> {
    for found in BoxIter::new(bytes).map_while(Result::ok) {
        let own_name = &found.header.box_type.0;
        if own_name == name {
            return Some(found.content.into());
        }
        // A compressed box starts with the name that it stands for.
        if own_name == HIDDEN_COMPRESSED
            && let Some(packed) = found.content.strip_prefix(name)
            && let Some(block) = metadata::unpacked(Decompressor::new(packed, BROTLI_BUFFER_BYTES))
        {
            return Some(block.into());
        }
    }
    None
}
