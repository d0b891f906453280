//! The codings of fax machines.

use hayro_ccitt::{DecodeSettings, Decoder, EncodingMode};

use super::compression::Compression;
use crate::{Cause, Flaw, memory};

struct Rows<'a> {
    rows: std::slice::ChunksMut<'a, u8>,
    width: usize,
}

impl Decoder for Rows<'_> {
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

/// The rows of a chunk as bits, as far as they go. A fax often has a few damaged lines, and those do not fail it.
pub fn decode(
    stored: &[u8],
    coding: Compression,
    width: usize,
    rows: usize,
) -> Result<(Vec<u8>, Option<Flaw>), Cause> {
    let row_len = width.div_ceil(8);
    let mut bits = memory::zeroed(row_len * rows)?;
    let encoding = if let Compression::Fax(encoding) = coding {
        encoding
    } else {
        EncodingMode::Group3_1D
    };
    let mut read = |strict| {
        let settings = DecodeSettings {
            columns: width as u32,
            rows: rows as u32,
            end_of_block: encoding == EncodingMode::Group4,
            end_of_line: coding != Compression::Huffman && encoding != EncodingMode::Group4,
            rows_are_byte_aligned: coding == Compression::Huffman,
            encoding,
            strict,
            cancel: None,
        };
        let mut to = Rows {
            rows: bits.chunks_mut(row_len),
            width,
        };
        // An error shows in the rows that are left.
        let _ = hayro_ccitt::decode(stored, &mut to, &settings);
        rows - to.rows.len()
    };
    if read(true) == rows {
        return Ok((bits, None));
    }
    let rows_read = read(false);
    bits.truncate(rows_read * row_len);
    Ok((bits, Some(Flaw::Damaged)))
}
