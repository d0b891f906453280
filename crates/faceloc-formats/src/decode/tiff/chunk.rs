//! Decompresses a chunk, as a stream where the coding allows it.

use std::borrow::Cow;
use std::io::{Cursor, Read};

use faceloc_tensor::Size;
use flate2::bufread::ZlibDecoder;
use lzma_rust2::XzReader;
use ruzstd::decoding::StreamingDecoder;

use super::compression::{Compression, MOST_WINDOW_BYTES};
use super::layout::Layout;
use super::streams::{Lzw, PackBits};
use super::{fax, tags};
use crate::decode::jpeg;
use crate::error::Cause;
use crate::flaw::Flaw;
use crate::memory;

/// The fill order in which each byte has its lowest bit first.
const LOWEST_BIT_FIRST: usize = 2;

const JPEG_START: &[u8] = &[0xff, 0xd8];

/// A JPEG may be padded to whole blocks, whose sides have at most this many pixels.
const LARGEST_JPEG_BLOCK: usize = 32;

/// A chunk's decompressed bytes.
pub struct ChunkRows<'a> {
    pub bytes: Box<dyn Read + 'a>,
    /// The length of a row. A JPEG gives its own, which may differ from the layout's.
    pub row_len: usize,
    pub flaw: Option<Flaw>,
}

/// Opens a chunk, of which the first `rows` are wanted.
pub fn open<'a>(layout: &Layout<'a>, chunk: usize, rows: usize) -> Result<ChunkRows<'a>, Cause> {
    if layout.compression == Compression::Jpeg {
        return open_jpeg(layout, layout.stored(chunk));
    }
    let stored = in_usual_bit_order(layout, chunk, rows)?;
    let mut flaw = None;
    let bytes: Box<dyn Read> = match layout.compression {
        // Neither kind of JPEG comes this way.
        Compression::None | Compression::Jpeg | Compression::OldJpeg => {
            Box::new(Cursor::new(stored))
        }
        Compression::PackBits => Box::new(PackBits::new(stored)),
        Compression::Lzw => Box::new(Lzw::new(stored)),
        Compression::Deflate => Box::new(ZlibDecoder::new(Cursor::new(stored))),
        Compression::Lzma => {
            let most_kilobytes = (MOST_WINDOW_BYTES / 1024) as u32;
            Box::new(XzReader::new_mem_limit(
                Cursor::new(stored),
                false,
                most_kilobytes,
            ))
        }
        Compression::Zstandard => {
            let most_bytes = MOST_WINDOW_BYTES as u64;
            Box::new(StreamingDecoder::new_with_max_window_size(
                Cursor::new(stored),
                most_bytes,
            )?)
        }
        Compression::Fax(coding) => {
            let bitmap = fax::decode(&stored, coding, Size::new(layout.chunk_size.width, rows))?;
            flaw = bitmap.flaw;
            Box::new(Cursor::new(bitmap.bits))
        }
    };
    Ok(ChunkRows {
        bytes,
        row_len: layout.row_len(),
        flaw,
    })
}

/// A chunk with the highest bit of each byte first. Fax software often has the lowest first.
fn in_usual_bit_order<'a>(
    layout: &Layout<'a>,
    chunk: usize,
    rows: usize,
) -> Result<Cow<'a, [u8]>, Cause> {
    let mut stored = layout.stored(chunk);
    if layout.compression == Compression::None {
        let wanted = rows.saturating_mul(layout.row_len());
        stored = &stored[..stored.len().min(wanted)];
    }
    if layout.directory.get(tags::FILL_ORDER) != Some(LOWEST_BIT_FIRST) {
        return Ok(stored.into());
    }
    let mut usual = memory::joined(&[stored])?;
    for byte in &mut usual {
        *byte = byte.reverse_bits();
    }
    Ok(usual.into())
}

fn open_jpeg<'a>(layout: &Layout<'a>, stored: &[u8]) -> Result<ChunkRows<'a>, Cause> {
    // The tables that all chunks share are a JPEG of their own. Joining the two takes the end
    // marker off the tables, and the start marker off the chunk.
    let shared = layout.directory.values(tags::JPEG_TABLES)?.bytes;
    let stream = match (shared, stored) {
        ([tables @ .., _, _], [_, _, rest @ ..]) if !tables.is_empty() => {
            memory::joined(&[tables, rest])?
        }
        _ => memory::joined(&[stored])?,
    };
    jpeg_rows(layout, stream, layout.chunk_size)
}

/// Opens a whole page in the old form of JPEG, which is read only if it is one ordinary JPEG.
pub fn open_old_jpeg<'a>(layout: &Layout<'a>) -> Result<ChunkRows<'a>, Cause> {
    let directory = &layout.directory;
    let first_strip = layout.offset(0);
    let start = directory
        .get(tags::JPEG_INTERCHANGE_FORMAT)
        .or(first_strip)
        .unwrap_or(0);
    let len = directory
        .get(tags::JPEG_INTERCHANGE_FORMAT_LENGTH)
        .unwrap_or(usize::MAX);
    let place = start..=start.saturating_add(len);
    let holds_pixels = first_strip.is_none_or(|strip| place.contains(&strip));
    let stream = directory.file.get(start..).unwrap_or_default();
    if !stream.starts_with(JPEG_START) || !holds_pixels {
        let cause = "its compression, old-style JPEG with its tables kept apart, is not supported";
        return Err(cause.into());
    }
    jpeg_rows(layout, memory::joined(&[stream])?, layout.size)
}

fn jpeg_rows<'a>(layout: &Layout<'a>, stream: Vec<u8>, size: Size) -> Result<ChunkRows<'a>, Cause> {
    let most_width = size.width.next_multiple_of(LARGEST_JPEG_BLOCK);
    let most_height = size.height.next_multiple_of(LARGEST_JPEG_BLOCK);
    let jpeg = jpeg::decode_components(stream, most_width.saturating_mul(most_height))?;
    let found = jpeg.samples_per_pixel;
    let expected = layout.samples_per_pixel;
    if found != expected {
        return Err(format!("its JPEG has {found} samples, and not {expected}").into());
    }
    Ok(ChunkRows {
        bytes: Box::new(Cursor::new(jpeg.samples)),
        row_len: jpeg.row_len,
        flaw: jpeg.flaw,
    })
}
