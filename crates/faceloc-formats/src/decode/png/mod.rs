//! PNG, still and animated.

mod chunks;
mod colors;
mod frames;
mod rows;

use std::io::Cursor;

use faceloc_tensor::Size;

use super::depth::{self, Sample};
use crate::codec::{Codec, DecodeRequest};
use crate::decoded::Decoded;
use crate::error::Cause;
use crate::flaw::Flaw;
use crate::header::Header;
use crate::metadata::{ColorChunk, Metadata};
use crate::patch::Patches;
use crate::resolution::{METRES_PER_INCH, Resolution};
use crate::{orientation, pixels};

/// About how many rows the decoder holds at a time.
const DECODER_ROWS: usize = 8;

/// The one unit of resolution that a PNG has.
const PER_METRE: u8 = 1;

pub struct Png;

impl Codec for Png {
    fn header(&self, bytes: &mut Vec<u8>) -> Result<Header, Cause> {
        let bytes = &bytes[..];
        let mut decoder = png::Decoder::new(Cursor::new(bytes));
        decoder.ignore_checksums(true);
        let info = decoder.read_header_info()?;
        let size = pixels::size(info.width, info.height);

        let is_whole = chunks::contents(bytes, b"IEND").is_some();
        let has_alpha =
            rows::has_alpha_channel(info.color_type) || chunks::contents(bytes, b"tRNS").is_some();
        let exif = chunks::exif(bytes);
        let xmp = chunks::xmp(bytes);
        Ok(Header {
            orientation: orientation::find(exif.as_deref(), xmp.as_deref()),
            flaw: (!is_whole).then_some(Flaw::CutShort),
            contents: frames::contents(bytes),
            // A palette's index may be expanded to four bytes.
            decoder_bytes: DECODER_ROWS * info.bytes_per_pixel().max(4) * size.width,
            alpha_bytes_per_pixel: has_alpha.then_some(0),
            ..Header::new(size)
        })
    }

    fn decode(&self, request: &DecodeRequest<'_>) -> Result<Decoded, Cause> {
        depth::with_fitting_scale(Sample::Unsigned(16), |scale| {
            rows::decode(
                request.bytes,
                request.header.size,
                request.keeps_alpha(),
                scale,
            )
        })
    }

    fn metadata<'a>(&self, bytes: &'a [u8]) -> Metadata<'a> {
        chunks::metadata(bytes)
    }

    fn color_profile(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        colors::color_profile(bytes)
    }

    fn color_chunks(&self, bytes: &[u8]) -> Vec<ColorChunk> {
        colors::color_chunks(bytes)
    }

    fn resolution(&self, bytes: &[u8]) -> Option<Resolution> {
        let (&[across, down], &[unit]) = chunks::contents(bytes, b"pHYs")?.as_chunks() else {
            return None;
        };
        let units_per_inch = (unit == PER_METRE).then_some(METRES_PER_INCH);
        Resolution::new(
            u32::from_be_bytes(across).into(),
            u32::from_be_bytes(down).into(),
            units_per_inch,
        )
    }

    fn plays(&self, bytes: &[u8]) -> u32 {
        frames::plays(bytes)
    }

    fn patches<'a>(&self, bytes: &'a [u8], canvas: Size) -> Result<Patches<'a>, Cause> {
        frames::patches(bytes, canvas)
    }
}
