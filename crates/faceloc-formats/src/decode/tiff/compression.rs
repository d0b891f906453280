//! The ways in which a page's chunks can be compressed.

use hayro_ccitt::EncodingMode;

use super::tags;
use crate::error::Cause;
use crate::ifd::Directory;

/// The largest window of LZMA and Zstandard, at their highest levels.
pub const MOST_WINDOW_BYTES: usize = 128 << 20;

/// The bit of a Group 3 fax's options which says that rows are coded by the row above.
const TWO_DIMENSIONAL: usize = 1;

#[derive(Clone, Copy, PartialEq)]
pub enum Compression {
    None,
    PackBits,
    Lzw,
    Deflate,
    Lzma,
    Zstandard,
    Fax(FaxCoding),
    Jpeg,
    /// The form of JPEG that TIFF withdrew in 1995, and that scanners wrote for long after.
    OldJpeg,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FaxCoding {
    /// Group 3 in one dimension, with each row starting at a byte and no mark at its end.
    Huffman,
    Standard(EncodingMode),
}

impl Compression {
    pub fn of(directory: &Directory<'_>) -> Result<Self, Cause> {
        let unsupported =
            |name: &str| Err(format!("its compression, {name}, is not supported").into());
        let fax = |mode| Self::Fax(FaxCoding::Standard(mode));
        Ok(match directory.get(tags::COMPRESSION).unwrap_or(1) {
            1 => Self::None,
            2 => Self::Fax(FaxCoding::Huffman),
            3 => match directory.get(tags::T4_OPTIONS).unwrap_or(0) & TWO_DIMENSIONAL {
                0 => fax(EncodingMode::Group3_1D),
                _ => fax(EncodingMode::Group3_2D),
            },
            4 => fax(EncodingMode::Group4),
            5 => Self::Lzw,
            6 => Self::OldJpeg,
            7 => Self::Jpeg,
            8 | 32946 => Self::Deflate,
            32773 => Self::PackBits,
            34925 => Self::Lzma,
            34926 | 50000 => Self::Zstandard,
            33003..=33005 | 34712 => return unsupported("JPEG 2000"),
            34887 => return unsupported("LERC"),
            34927 | 50001 => return unsupported("WebP"),
            50002 | 52546 => return unsupported("JPEG XL"),
            other => return unsupported(&format!("number {other}")),
        })
    }

    pub fn is_jpeg(self) -> bool {
        matches!(self, Self::Jpeg | Self::OldJpeg)
    }

    /// Whether this compresses any bytes, and so may have a predictor before it.
    pub fn takes_predictor(self) -> bool {
        matches!(
            self,
            Self::PackBits | Self::Lzw | Self::Deflate | Self::Lzma | Self::Zstandard
        )
    }

    /// Refuses samples that the coding cannot hold.
    pub fn check(self, bits: u32, samples_per_pixel: usize) -> Result<(), Cause> {
        if matches!(self, Self::Fax(_)) && (bits != 1 || samples_per_pixel != 1) {
            return Err("fax coding needs one bit for each pixel".into());
        }
        if self.is_jpeg() && bits != 8 {
            return Err(format!("JPEG with {bits} bits is not supported").into());
        }
        Ok(())
    }

    /// The memory for a chunk that has `stored` bytes in the file, and `len` once decompressed.
    pub fn working_bytes(self, len: usize, stored: usize) -> usize {
        match self {
            Self::None | Self::PackBits | Self::Lzw | Self::Deflate => 0,
            // The window grows by doubling, and the old one is there while the new one is made.
            Self::Zstandard => 3 * len.min(MOST_WINDOW_BYTES),
            Self::Lzma => MOST_WINDOW_BYTES,
            Self::Fax(_) | Self::Jpeg => len.saturating_add(stored),
            Self::OldJpeg => len.saturating_add(stored).saturating_mul(2),
        }
    }
}
