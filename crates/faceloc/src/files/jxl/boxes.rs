//! The metadata in the boxes round a JPEG XL's codestream.

use std::borrow::Cow;

use brotli_decompressor::Decompressor;
use heifer::heifer_isobmff::BoxIter;

use crate::files::metadata::{self, Metadata};

const BROTLI_BUFFER_BYTES: usize = 1 << 12;

pub fn metadata(bytes: &[u8]) -> Metadata<'_> {
    let exif = contents(bytes, b"Exif").and_then(|block| Some(metadata::exif_after_offset(&block)?.to_vec().into()));
    Metadata { xmp: contents(bytes, b"xml "), exif, ..Metadata::default() }
}

/// The contents of the first box of this name. A `brob` box holds the name of another, and its compressed contents.
fn contents<'a>(bytes: &'a [u8], name: &[u8; 4]) -> Option<Cow<'a, [u8]>> {
    BoxIter::new(bytes).map_while(Result::ok).find_map(|found| match &found.header.box_type.0 {
        b"brob" => {
            let packed = found.content.strip_prefix(name)?;
            Some(metadata::unpacked(Decompressor::new(packed, BROTLI_BUFFER_BYTES))?.into())
        }
        own_name if own_name == name => Some(found.content.into()),
        _ => None,
    })
}
