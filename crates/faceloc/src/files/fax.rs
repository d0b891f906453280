//! The codings of fax machines that the `tiff` crate lacks: Group 3, and its one-dimensional form without line ends.

use hayro_ccitt::{DecodeSettings, Decoder, EncodingMode};

use super::Cause;

#[derive(Clone, Copy, PartialEq)]
pub enum Coding {
    Huffman,
    Group3,
    Group3In2d,
}

struct Rows<'a>(std::slice::ChunksMut<'a, u8>);

impl Decoder for Rows<'_> {
    fn push_row(&mut self, changes: &[u32]) {
        let Some(row) = self.0.next() else { return };
        for run in changes.chunks(2) {
            let end = run.get(1).map_or(row.len(), |&end| row.len().min(end as usize));
            row.iter_mut().take(end).skip(run[0] as usize).for_each(|sample| *sample = 255);
        }
    }
}

/// Sets to 255 the samples that are 1 in a strip. A fax often has a few damaged lines, and those do not fail it.
pub fn decode(strip: &[u8], coding: Coding, width: usize, samples: &mut [u8]) -> Result<(), Cause> {
    let settings = DecodeSettings {
        columns: width as u32,
        rows: (samples.len() / width) as u32,
        end_of_block: false,
        end_of_line: coding != Coding::Huffman,
        rows_are_byte_aligned: coding == Coding::Huffman,
        encoding: if coding == Coding::Group3In2d { EncodingMode::Group3_2D } else { EncodingMode::Group3_1D },
        strict: false,
        cancel: None,
    };
    hayro_ccitt::decode(strip, &mut Rows(samples.chunks_mut(width)), &settings)
        .map(drop)
        .map_err(|error| error.to_string().into())
}
