//! PNG, row by row.

mod chunks;
mod colors;
mod frames;

use std::io::{self, Cursor, Read};

pub use chunks::metadata;
pub use colors::{ColorChunk, color_chunks, color_profile};
use faceloc_tensor::Size;
use flate2::read::ZlibDecoder;
pub use frames::{patches, plays};
use png::{
    BitDepth, ColorType, DecodeOptions, Decoder, InterlaceInfo, Limits, Reader, Transformations,
};

use super::depth::{self, Sample, Scale};
use super::resolution::METRES_PER_INCH;
use super::{Cause, Decoded, Flaw, Header, Resolution, memory, orientation, pixels};

/// What the decoder may allocate for chunks and rows.
const MOST_DECODER_BYTES: usize = 256 << 20;

/// No pixel takes more once it is decompressed, even with a share of its row's first byte.
const MOST_BYTES_PER_PIXEL: u64 = 16;

#[derive(Clone, Copy, PartialEq)]
enum Checksums {
    Check,
    Ignore,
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

pub fn header(bytes: &[u8]) -> Result<Header, Cause> {
    let mut decoder = Decoder::new(Cursor::new(bytes));
    decoder.ignore_checksums(true);
    let info = decoder.read_header_info()?;
    let size = pixels::size(info.width, info.height);

    let is_whole = chunks::contents(bytes, b"IEND").is_some();
    let has_alpha =
        has_alpha_channel(info.color_type) || chunks::contents(bytes, b"tRNS").is_some();
    Ok(Header {
        orientation: orientation::find(
            chunks::exif(bytes).as_deref(),
            chunks::xmp(bytes).as_deref(),
        ),
        flaw: (!is_whole).then_some(Flaw::CutShort),
        contents: frames::contents(bytes),
        // It holds a few rows.
        decoder_bytes: 8 * info.bytes_per_pixel().max(4) * size.width,
        alpha_bytes_per_pixel: has_alpha.then_some(0),
        ..Header::new(size, 0)
    })
}

fn has_alpha_channel(color: ColorType) -> bool {
    matches!(color, ColorType::GrayscaleAlpha | ColorType::Rgba)
}

pub fn resolution(bytes: &[u8]) -> Option<Resolution> {
    let (&[across, down], &[unit]) = chunks::contents(bytes, b"pHYs")?.as_chunks() else {
        return None;
    };
    let units_per_inch = (unit == 1).then_some(METRES_PER_INCH);
    Resolution::new(
        u32::from_be_bytes(across).into(),
        u32::from_be_bytes(down).into(),
        units_per_inch,
    )
}

pub fn decode(bytes: &[u8], size: Size, keeps_alpha: bool) -> Result<Decoded, Cause> {
    depth::with_fitting_scale(Sample::Unsigned(16), |scale| {
        decode_with_scale(bytes, size, keeps_alpha, scale)
    })
}

fn decode_with_scale(
    bytes: &[u8],
    size: Size,
    keeps_alpha: bool,
    scale: &mut Scale,
) -> Result<Decoded, Cause> {
    let mut decoded = Decoded::blank(size, keeps_alpha)?;
    if read_rows(bytes, Checksums::Check, scale, &mut decoded, &mut 0).is_ok() {
        return Ok(decoded);
    }

    let mut usable = bytes;
    if keeps_alpha {
        usable = before_garbled_pixels(bytes, size)?;
        drop(decoded);
        decoded = Decoded::blank(size, true)?;
    }
    let mut rows = 0;
    match read_rows(usable, Checksums::Ignore, scale, &mut decoded, &mut rows) {
        Err(_) if rows == 0 && usable.len() < bytes.len() => Err(super::LOST_ALPHA.into()),
        Err(cause) if rows == 0 => Err(cause),
        _ => Ok(Decoded {
            flaw: Some(Flaw::Damaged),
            ..decoded
        }),
    }
}

/// The file up to the chunk in which its pixels go wrong, if they do. Garbled alpha would uncover what was erased.
fn before_garbled_pixels(bytes: &[u8], size: Size) -> Result<&[u8], Cause> {
    let pixel_chunks = || chunks::chunks(bytes).filter(|chunk| chunk.name == b"IDAT");
    let Some(first_wrong) = pixel_chunks().find(chunks::Chunk::has_wrong_checksum) else {
        return Ok(bytes);
    };

    // The compressed stream has a checksum of its own, which tells whether only the chunk's is wrong.
    let stream = memory::joined(
        &pixel_chunks()
            .map(|chunk| chunk.contents)
            .collect::<Vec<_>>(),
    )?;
    let most_len = MOST_BYTES_PER_PIXEL.saturating_mul(size.area() as u64);
    let len = io::copy(
        &mut ZlibDecoder::new(&stream[..]).take(most_len),
        &mut io::sink(),
    );
    let is_sound = len.is_ok_and(|len| len < most_len);
    Ok(if is_sound {
        bytes
    } else {
        &bytes[..first_wrong.start]
    })
}

/// Fills `target` until the end or an error, and counts the `rows` that were read.
fn read_rows(
    bytes: &[u8],
    checksums: Checksums,
    scale: &mut Scale,
    target: &mut Decoded,
    rows: &mut usize,
) -> Result<(), Cause> {
    let mut reader = reader(bytes, checksums)?;
    let (color, depth) = reader.output_color_type();
    let channels = color.samples();
    let mut to_rgb = |samples: &[u8], rgb: &mut [u8]| match depth {
        BitDepth::Sixteen => {
            let to_byte = |pair| scale.byte(u16::from_be_bytes(pair).into());
            pixels::to_rgb(samples.as_chunks().0, channels, rgb, to_byte);
        }
        _ => pixels::bytes_to_rgb(samples, channels, rgb),
    };
    let to_alpha = |samples: &[u8], alpha: &mut [u8]| match depth {
        _ if !has_alpha_channel(color) => alpha.fill(u8::MAX),
        BitDepth::Sixteen => pixels::to_alpha(
            samples.as_chunks().0,
            channels,
            alpha,
            |[high, _]: [u8; 2]| high,
        ),
        _ => pixels::to_alpha(samples, channels, alpha, |opacity| opacity),
    };

    let width = target.image.width() as usize;
    let pixel_len = channels * (depth as usize / 8);
    // In a damaged file, each pixel also stands in for those of the later passes.
    let spread = if checksums == Checksums::Check {
        png::expand_interlaced_row
    } else {
        png::splat_interlaced_row
    };
    let mut pass_row = Vec::new();
    while let Some(row) = reader.next_interlaced_row()? {
        if let InterlaceInfo::Adam7(pass) = row.interlace() {
            let count = row.data().len() / pixel_len;
            pass_row.resize(3 * count, 0);
            to_rgb(row.data(), &mut pass_row);
            spread(&mut target.image, 3 * width, &pass_row, pass, 24);
            if let Some(alpha) = &mut target.alpha {
                to_alpha(row.data(), &mut pass_row[..count]);
                spread(alpha, width, &pass_row[..count], pass, 8);
            }
        } else {
            to_rgb(
                row.data(),
                &mut target.image.as_mut()[*rows * 3 * width..][..3 * width],
            );
            if let Some(alpha) = &mut target.alpha {
                to_alpha(row.data(), &mut alpha.as_mut()[*rows * width..][..width]);
            }
        }
        *rows += 1;
    }
    Ok(())
}
