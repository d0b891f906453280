//! Decompresses a chunk, as a stream where the coding allows it.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};

use faceloc_tensor::Size;
use hayro_ccitt::EncodingMode;
use weezl::decode::Configuration;
use weezl::{BitOrder, LzwStatus};

use super::layout::Layout;
use super::{fax, tags};
use crate::ifd::Directory;
use crate::{Cause, Flaw, jpeg, memory};

/// The largest window of LZMA and Zstandard, at their highest levels.
const MOST_WINDOW_BYTES: usize = 128 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Compression {
    None,
    PackBits,
    Lzw,
    Deflate,
    Lzma,
    Zstandard,
    /// Group 3 in one dimension, with no line ends.
    Huffman,
    Fax(EncodingMode),
    Jpeg,
    /// The form that TIFF withdrew in 1995, and scanners wrote for long after.
    OldJpeg,
}

impl Compression {
    pub fn of(directory: &Directory<'_>) -> Result<Self, Cause> {
        let unsupported =
            |name: &str| Err(format!("its compression, {name}, is not supported").into());
        Ok(match directory.get(tags::COMPRESSION).unwrap_or(1) {
            1 => Self::None,
            2 => Self::Huffman,
            3 if directory.get(tags::T4_OPTIONS).unwrap_or(0) & 1 == 0 => {
                Self::Fax(EncodingMode::Group3_1D)
            }
            3 => Self::Fax(EncodingMode::Group3_2D),
            4 => Self::Fax(EncodingMode::Group4),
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

    /// Refuses samples that the coding cannot hold.
    pub fn check(self, layout: &Layout<'_>) -> Result<(), Cause> {
        let bits = layout.sample.bits();
        match self {
            Self::Huffman | Self::Fax(_) if (bits, layout.samples_per_pixel) != (1, 1) => {
                Err("fax coding needs one bit for each pixel".into())
            }
            Self::Jpeg | Self::OldJpeg if bits != 8 => {
                Err(format!("JPEG with {bits} bits is not supported").into())
            }
            _ => Ok(()),
        }
    }

    /// The memory for a chunk that has `stored` bytes in the file, and `len` once it is decompressed.
    pub fn working_bytes(self, len: usize, stored: usize) -> usize {
        match self {
            Self::None | Self::PackBits | Self::Lzw | Self::Deflate => 0,
            // A window grows by doubling.
            Self::Zstandard => 3 * len.min(MOST_WINDOW_BYTES),
            Self::Lzma => MOST_WINDOW_BYTES,
            Self::Huffman | Self::Fax(_) | Self::Jpeg => len.saturating_add(stored),
            Self::OldJpeg => len.saturating_add(stored).saturating_mul(2),
        }
    }
}

/// A chunk's decompressed bytes.
pub struct Rows<'a> {
    pub bytes: Box<dyn Read + 'a>,
    /// A JPEG says for itself how long its rows are.
    pub row_len: usize,
    pub flaw: Option<Flaw>,
}

/// Opens a chunk, of which the first `rows` are wanted.
pub fn open<'a>(layout: &Layout<'a>, chunk: usize, rows: usize) -> Result<Rows<'a>, Cause> {
    if layout.compression == Compression::Jpeg {
        return open_jpeg(layout, layout.stored(chunk));
    }
    let stored = in_usual_bit_order(layout, chunk, rows)?;
    let mut flaw = None;
    let bytes: Box<dyn Read> = match layout.compression {
        Compression::None | Compression::Jpeg | Compression::OldJpeg => {
            Box::new(Cursor::new(stored))
        }
        Compression::PackBits => Box::new(PackBits {
            stored: Cursor::new(stored),
            run: Cursor::default(),
        }),
        Compression::Lzw => Box::new(Lzw::new(stored)),
        Compression::Deflate => Box::new(flate2::bufread::ZlibDecoder::new(Cursor::new(stored))),
        Compression::Lzma => Box::new(lzma_rust2::XzReader::new_mem_limit(
            Cursor::new(stored),
            false,
            MOST_WINDOW_BYTES as u32 >> 10,
        )),
        Compression::Zstandard => Box::new(
            ruzstd::decoding::StreamingDecoder::new_with_max_window_size(
                Cursor::new(stored),
                MOST_WINDOW_BYTES as u64,
            )?,
        ),
        Compression::Huffman | Compression::Fax(_) => {
            let bits;
            (bits, flaw) = fax::decode(&stored, layout.compression, layout.chunk_size.width, rows)?;
            Box::new(Cursor::new(bits))
        }
    };
    Ok(Rows {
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
        stored = &stored[..stored.len().min(rows.saturating_mul(layout.row_len()))];
    }
    if layout.directory.get(tags::FILL_ORDER) != Some(2) {
        return Ok(stored.into());
    }
    let mut usual = memory::joined(&[stored])?;
    usual
        .iter_mut()
        .for_each(|byte| *byte = byte.reverse_bits());
    Ok(usual.into())
}

fn open_jpeg<'a>(layout: &Layout<'a>, stored: &[u8]) -> Result<Rows<'a>, Cause> {
    // The tables that all chunks share are a JPEG of their own, whose end gives way to the chunk.
    let stream = match (layout.directory.values(tags::JPEG_TABLES)?.bytes, stored) {
        ([tables @ .., _, _], [_, _, rest @ ..]) if !tables.is_empty() => {
            memory::joined(&[tables, rest])?
        }
        _ => memory::joined(&[stored])?,
    };
    jpeg_rows(layout, stream, layout.chunk_size)
}

/// Opens a page in the old form of JPEG, which is read where it is one ordinary JPEG.
pub fn open_old_jpeg<'a>(layout: &Layout<'a>) -> Result<Rows<'a>, Cause> {
    let directory = &layout.directory;
    let first_strip = layout.offset(0);
    let start = directory
        .get(tags::JPEG_INTERCHANGE_FORMAT)
        .or(first_strip)
        .unwrap_or(0);
    let len = directory
        .get(tags::JPEG_INTERCHANGE_FORMAT_LENGTH)
        .unwrap_or(usize::MAX);
    let stream = directory.file.get(start..).unwrap_or_default();
    let holds_pixels =
        first_strip.is_none_or(|strip| (start..=start.saturating_add(len)).contains(&strip));
    if !stream.starts_with(&[0xff, 0xd8]) || !holds_pixels {
        return Err(
            "its compression, old-style JPEG with its tables kept apart, is not supported".into(),
        );
    }
    jpeg_rows(layout, memory::joined(&[stream])?, layout.size)
}

fn jpeg_rows<'a>(layout: &Layout<'a>, stream: Vec<u8>, size: Size) -> Result<Rows<'a>, Cause> {
    // It may be padded to whole blocks.
    let most_pixels = size
        .width
        .next_multiple_of(32)
        .saturating_mul(size.height.next_multiple_of(32));
    let jpeg = jpeg::decode_components(stream, most_pixels)?;
    if jpeg.count != layout.samples_per_pixel {
        return Err(format!(
            "its JPEG has {} samples, and not {}",
            jpeg.count, layout.samples_per_pixel
        )
        .into());
    }
    Ok(Rows {
        bytes: Box::new(Cursor::new(jpeg.samples)),
        row_len: jpeg.row_len,
        flaw: jpeg.flaw,
    })
}

struct PackBits<'a> {
    stored: Cursor<Cow<'a, [u8]>>,
    run: Cursor<Vec<u8>>,
}

impl Read for PackBits<'_> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        while self.run.position() == self.run.get_ref().len() as u64 {
            let mut code = [0];
            if self.stored.read(&mut code)? == 0 {
                return Ok(0);
            }
            self.run.set_position(0);
            let run = self.run.get_mut();
            run.clear();
            match code[0] {
                128 => {}
                literals @ ..128 => {
                    _ = self
                        .stored
                        .by_ref()
                        .take(u64::from(literals) + 1)
                        .read_to_end(run)?
                }
                repeats => {
                    self.stored.read_exact(&mut code)?;
                    run.resize(257 - usize::from(repeats), code[0]);
                }
            }
        }
        self.run.read(to)
    }
}

struct Lzw<'a> {
    stored: Cow<'a, [u8]>,
    taken: usize,
    decoder: weezl::decode::Decoder,
}

impl<'a> Lzw<'a> {
    fn new(stored: Cow<'a, [u8]>) -> Self {
        // The first code is known, and so shows the bit order of the oldest writers.
        let configuration = match stored[..] {
            [0, second, ..] if second & 1 == 1 => Configuration::new(BitOrder::Lsb, 8),
            _ => Configuration::with_tiff_size_switch(BitOrder::Msb, 8),
        };
        Self {
            stored,
            taken: 0,
            decoder: configuration.with_yield_on_full_buffer(true).build(),
        }
    }
}

impl Read for Lzw<'_> {
    fn read(&mut self, to: &mut [u8]) -> io::Result<usize> {
        loop {
            let step = self.decoder.decode_bytes(&self.stored[self.taken..], to);
            self.taken += step.consumed_in;
            match step.status {
                Err(error) => return Err(io::Error::new(io::ErrorKind::InvalidData, error)),
                Ok(LzwStatus::Ok) if step.consumed_out == 0 && !to.is_empty() => {}
                Ok(LzwStatus::NoProgress) if step.consumed_out == 0 => {
                    return Err(io::ErrorKind::UnexpectedEof.into());
                }
                Ok(_) => return Ok(step.consumed_out),
            }
        }
    }
}
