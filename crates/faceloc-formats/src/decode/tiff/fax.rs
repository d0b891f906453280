//! The codings of fax machines.

use faceloc_tensor::Size;
use hayro_ccitt::{DecodeSettings, Decoder, EncodingMode};

use super::compression::FaxCoding;
use crate::error::Cause;
use crate::flaw::Flaw;
use crate::memory;

/// Rows of one bit for each pixel, with the first pixel in a byte's highest bit.
pub struct Bitmap {
    pub bits: Vec<u8>,
    pub flaw: Option<Flaw>,
}

/// The rows that the decoder has yet to fill.
struct UnfilledRows<'a> {
    rows: std::slice::ChunksMut<'a, u8>,
    width: usize,
}

impl Decoder for UnfilledRows<'_> {
    /// `changes` holds the places at which a black run starts and ends, in turn.
    fn push_row(&mut self, changes: &[u32]) {
        let Some(row) = self.rows.next() else { return };
        row.fill(0);
        for run in changes.chunks(2) {
            let end = run
                .get(1)
                .map_or(self.width, |&end| self.width.min(end as usize));
            for x in run[0] as usize..end {
                row[x / 8] |= 0x80 >> (x % 8);
            }
        }
    }
}

/// Decodes a chunk's rows, as far as they go. A fax often has a few damaged lines, and those do not
/// fail it.
pub fn decode(stored: &[u8], coding: FaxCoding, size: Size) -> Result<Bitmap, Cause> {
    let row_len = size.width.div_ceil(8);
    let mut bits = memory::zeroed(row_len * size.height)?;
    let mut fill_rows = |is_strict| {
        let mut unfilled = UnfilledRows {
            rows: bits.chunks_mut(row_len),
            width: size.width,
        };
        // An error shows in the rows that are left unfilled.
        let _ = hayro_ccitt::decode(stored, &mut unfilled, &settings(coding, size, is_strict));
        size.height - unfilled.rows.len()
    };
    if fill_rows(true) == size.height {
        return Ok(Bitmap { bits, flaw: None });
    }
    let filled = fill_rows(false);
    bits.truncate(filled * row_len);
    Ok(Bitmap {
        bits,
        flaw: Some(Flaw::Damaged),
    })
}

fn settings(coding: FaxCoding, size: Size, strict: bool) -> DecodeSettings {
    let is_huffman = coding == FaxCoding::Huffman;
    let encoding = match coding {
        FaxCoding::Huffman => EncodingMode::Group3_1D,
        FaxCoding::Standard(mode) => mode,
    };
    DecodeSettings {
        columns: size.width as u32,
        rows: size.height as u32,
        end_of_block: encoding == EncodingMode::Group4,
        end_of_line: !is_huffman && encoding != EncodingMode::Group4,
        rows_are_byte_aligned: is_huffman,
        encoding,
        strict,
        cancel: None,
    }
}
