//! What the decoder of each format provides.

use std::panic::RefUnwindSafe;

use faceloc_tensor::Size;

use crate::decoded::{Decoded, Purpose};
use crate::error::Cause;
use crate::header::Header;
use crate::metadata::{ColorChunk, Metadata};
use crate::patch::Patches;
use crate::resolution::Resolution;

/// A file whose main image is to be decoded.
pub struct DecodeRequest<'a> {
    pub bytes: &'a [u8],
    pub header: &'a Header,
    pub purpose: Purpose,
    /// For a search, a JPEG may be decoded at a reduced size that is no smaller than this.
    pub least: Size,
}

impl DecodeRequest<'_> {
    /// Whether the image may have transparency, and that is wanted.
    pub fn keeps_alpha(&self) -> bool {
        self.purpose == Purpose::Copy && self.header.alpha_bytes_per_pixel.is_some()
    }
}

/// The decoder of one format. Each method is given the whole file, which may be damaged in any way.
pub trait Codec: Sync + RefUnwindSafe {
    /// Reads what is known before any pixel is decoded. This may mend the bytes, and all other
    /// methods are then given the mended ones.
    fn header(&self, bytes: &mut Vec<u8>) -> Result<Header, Cause>;

    /// Decodes the main image, or the first frame or page, without turning it.
    fn decode(&self, request: &DecodeRequest<'_>) -> Result<Decoded, Cause>;

    /// Whether the memory for decoding depends on more than the header, so that [`Self::decode`]
    /// claims it. Otherwise the caller does.
    fn claims_own_memory(&self) -> bool {
        false
    }

    /// Finds the XMP, EXIF and IPTC blocks.
    fn metadata<'a>(&self, _bytes: &'a [u8]) -> Metadata<'a> {
        Metadata::default()
    }

    /// Finds the ICC profile, or makes one for colours that the file describes in another way.
    fn color_profile(&self, _bytes: &[u8]) -> Option<Vec<u8>> {
        None
    }

    /// Finds the chunks in which a PNG without a profile describes its colours.
    fn color_chunks(&self, _bytes: &[u8]) -> Vec<ColorChunk> {
        Vec::new()
    }

    /// Finds the resolution of the image as it is stored, apart from any in EXIF.
    fn resolution(&self, _bytes: &[u8]) -> Option<Resolution> {
        None
    }

    /// How often an animation plays, or 0 if it never stops.
    fn plays(&self, _bytes: &[u8]) -> u32 {
        1
    }

    /// Starts to read an animation whose canvas has this size.
    fn patches<'a>(&self, _bytes: &'a [u8], _canvas: Size) -> Result<Patches<'a>, Cause> {
        Err("its frames are not read".into())
    }
}
