//! Decodes a still PNG row by row, so that a damaged file still gives its first rows.

use std::io::{self, Cursor, Read};

use faceloc_tensor::Size;
use flate2::read::ZlibDecoder;
use png::{
    BitDepth, ColorType, DecodeOptions, Decoder, InterlaceInfo, Limits, Reader, Transformations,
};

use super::chunks::{self, Chunk};
use crate::decode::depth::Scale;
use crate::decoded::Decoded;
use crate::error::{Cause, LOST_ALPHA};
use crate::flaw::Flaw;
use crate::{memory, pixels};

/// What the decoder may allocate for chunks and rows.
const MOST_DECODER_BYTES: usize = 256 << 20;

/// No pixel takes more than this once it is decompressed, even with its row's filter byte.
const MOST_BYTES_PER_PIXEL: u64 = 16;

#[derive(Clone, Copy, PartialEq)]
enum Checksums {
    Check,
    Ignore,
}

pub fn has_alpha_channel(color: ColorType) -> bool {
    matches!(color, ColorType::GrayscaleAlpha | ColorType::Rgba)
}

/// Decodes a file as it is, and if that fails, again without regard to its checksums.
pub fn decode(
    bytes: &[u8],
    size: Size,
    keeps_alpha: bool,
    scale: &mut Scale,
) -> Result<Decoded, Cause> {
    let mut decoded = Decoded::blank(size, keeps_alpha)?;
    let mut rows = 0;
    if read_rows(bytes, Checksums::Check, scale, &mut decoded, &mut rows).is_ok() {
        return Ok(decoded);
    }

    let mut usable = bytes;
    if keeps_alpha {
        usable = before_garbled_pixels(bytes, size)?;
        // The first try may have left garbled alpha. One image is in memory at a time.
        drop(decoded);
        decoded = Decoded::blank(size, true)?;
    }
    rows = 0;
    let second_try = read_rows(usable, Checksums::Ignore, scale, &mut decoded, &mut rows);
    if let Err(cause) = second_try
        && rows == 0
    {
        let is_garbled = usable.len() < bytes.len();
        return Err(if is_garbled { LOST_ALPHA.into() } else { cause });
    }
    decoded.flaw = Some(Flaw::Damaged);
    Ok(decoded)
}

/// The file up to the chunk in which its pixels go wrong, if they do. Garbled alpha would uncover
/// what was erased.
fn before_garbled_pixels(bytes: &[u8], size: Size) -> Result<&[u8], Cause> {
    let pixel_chunks = || chunks::chunks(bytes).filter(|chunk| chunk.name == b"IDAT");
    let Some(first_wrong) = pixel_chunks().find(Chunk::has_wrong_checksum) else {
        return Ok(bytes);
    };

    // The compressed stream has a checksum of its own, which tells if only the chunk's is wrong.
    let parts: Vec<&[u8]> = pixel_chunks().map(|chunk| chunk.contents).collect();
    let stream = memory::joined(&parts)?;
    let most_len = MOST_BYTES_PER_PIXEL.saturating_mul(size.area() as u64);
    let mut decompressed = ZlibDecoder::new(&stream[..]).take(most_len);
    let is_sound = io::copy(&mut decompressed, &mut io::sink()).is_ok_and(|len| len < most_len);
    if is_sound {
        return Ok(bytes);
    }
    Ok(&bytes[..first_wrong.start])
}

fn reader(bytes: &[u8], checksums: Checksums) -> Result<Reader<Cursor<&[u8]>>, Cause> {
    let mut options = DecodeOptions::default();
    options.set_ignore_checksums(checksums == Checksums::Ignore);
    options.set_skip_ancillary_crc_failures(checksums == Checksums::Ignore);
    options.set_ignore_text_chunk(true);
    options.set_ignore_iccp_chunk(true);
    let mut decoder = Decoder::new_with_options(Cursor::new(bytes), options);
    decoder.set_limits(Limits {
        bytes: MOST_DECODER_BYTES,
    });
    decoder.set_transformations(Transformations::EXPAND);
    Ok(decoder.read_info()?)
}

/// Fills `target` until the end or an error, and counts in `rows` how many were read.
fn read_rows(
    bytes: &[u8],
    checksums: Checksums,
    scale: &mut Scale,
    target: &mut Decoded,
    rows: &mut usize,
) -> Result<(), Cause> {
    let mut reader = reader(bytes, checksums)?;
    let (color, depth) = reader.output_color_type();
    let format = RowFormat { color, depth };
    let width = target.image.width() as usize;
    let spread = match checksums {
        Checksums::Check => png::expand_interlaced_row,
        // The later passes may be lost, so each pixel also stands in for theirs.
        Checksums::Ignore => png::splat_interlaced_row,
    };
    let mut pass_row = Vec::new();
    while let Some(row) = reader.next_interlaced_row()? {
        let samples = row.data();
        if let InterlaceInfo::Adam7(pass) = row.interlace() {
            let count = samples.len() / format.pixel_bytes();
            pass_row.resize(3 * count, 0);
            format.fill_rgb(samples, scale, &mut pass_row);
            spread(&mut target.image, 3 * width, &pass_row, pass, 3 * 8);
            if let Some(alpha) = &mut target.alpha {
                format.fill_alpha(samples, &mut pass_row[..count]);
                spread(alpha, width, &pass_row[..count], pass, 8);
            }
        } else {
            let start = *rows * width;
            format.fill_rgb(
                samples,
                scale,
                &mut target.image.as_mut()[3 * start..][..3 * width],
            );
            if let Some(alpha) = &mut target.alpha {
                format.fill_alpha(samples, &mut alpha.as_mut()[start..][..width]);
            }
        }
        *rows += 1;
    }
    Ok(())
}

/// The pixels that the decoder gives. Their samples have 8 or 16 bits.
#[derive(Clone, Copy)]
struct RowFormat {
    color: ColorType,
    depth: BitDepth,
}

impl RowFormat {
    fn pixel_bytes(self) -> usize {
        self.color.samples() * (self.depth as usize / 8)
    }

    fn fill_rgb(self, samples: &[u8], scale: &mut Scale, rgb: &mut [u8]) {
        let channels = self.color.samples();
        if self.depth == BitDepth::Sixteen {
            let to_byte = |pair| scale.byte(u16::from_be_bytes(pair).into());
            pixels::to_rgb(samples.as_chunks().0, channels, rgb, to_byte);
        } else {
            pixels::bytes_to_rgb(samples, channels, rgb);
        }
    }

    fn fill_alpha(self, samples: &[u8], alpha: &mut [u8]) {
        let channels = self.color.samples();
        if !has_alpha_channel(self.color) {
            alpha.fill(u8::MAX);
        } else if self.depth == BitDepth::Sixteen {
            let high_byte = |[high, _low]: [u8; 2]| high;
            pixels::to_alpha(samples.as_chunks().0, channels, alpha, high_byte);
        } else {
            pixels::bytes_to_alpha(samples, channels, alpha);
        }
    }
}
