//! PNG, row by row.

mod chunks;

use std::io::Cursor;

pub use chunks::metadata;
use faceloc_tensor::Size;
use png::{BitDepth, DecodeOptions, Decoder, InterlaceInfo, Limits, Reader, Transformations};

use super::depth::{self, Sample, Scale};
use super::{Cause, Decoded, Flaw, Header, orientation, pixels};

/// What the decoder may allocate for chunks and rows.
const MOST_DECODER_BYTES: usize = 256 << 20;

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
    decoder.set_limits(Limits { bytes: MOST_DECODER_BYTES });
    decoder.set_transformations(Transformations::EXPAND);
    Ok(decoder.read_info()?)
}

pub fn header(bytes: &[u8]) -> Result<Header, Cause> {
    let mut decoder = Decoder::new(Cursor::new(bytes));
    decoder.ignore_checksums(true);
    let info = decoder.read_header_info()?;
    let size = pixels::size(info.width, info.height);

    let is_whole = chunks::contents(bytes, b"IEND").is_some();
    Ok(Header {
        orientation: orientation::find(chunks::exif(bytes).as_deref(), chunks::xmp(bytes).as_deref()),
        flaw: (!is_whole).then_some(Flaw::CutShort),
        // It holds a few rows.
        decoder_bytes: 8 * info.bytes_per_pixel().max(4) * size.width,
        ..Header::new(size, 0)
    })
}

pub fn decode(bytes: &[u8], size: Size) -> Result<Decoded, Cause> {
    depth::with_fitting_scale(Sample::Unsigned(16), |scale| {
        let mut image = pixels::black(size)?;
        if read_rows(bytes, Checksums::Check, scale, &mut image, &mut 0).is_ok() {
            return Ok(Decoded { image, flaw: None });
        }
        let mut rows = 0;
        match read_rows(bytes, Checksums::Ignore, scale, &mut image, &mut rows) {
            Err(cause) if rows == 0 => Err(cause),
            _ => Ok(Decoded { image, flaw: Some(Flaw::Damaged) }),
        }
    })
}

/// Fills `image` until the end or an error, and counts the `rows` that were read.
fn read_rows(
    bytes: &[u8],
    checksums: Checksums,
    scale: &mut Scale,
    image: &mut image::RgbImage,
    rows: &mut usize,
) -> Result<(), Cause> {
    let mut reader = reader(bytes, checksums)?;
    let (color, depth) = reader.output_color_type();
    let mut to_rgb = |samples: &[u8], rgb: &mut [u8]| match depth {
        BitDepth::Sixteen => {
            let to_byte = |pair| scale.byte(u16::from_be_bytes(pair).into());
            pixels::to_rgb(samples.as_chunks().0, color.samples(), rgb, to_byte);
        }
        _ => pixels::bytes_to_rgb(samples, color.samples(), rgb),
    };
    let (row_len, pixel_len) = (3 * image.width() as usize, color.samples() * (depth as usize / 8));
    // In a damaged file, each pixel also stands in for those of the later passes.
    let spread = if checksums == Checksums::Check { png::expand_interlaced_row } else { png::splat_interlaced_row };
    let mut pass_row = Vec::new();
    while let Some(row) = reader.next_interlaced_row()? {
        if let InterlaceInfo::Adam7(pass) = row.interlace() {
            pass_row.resize(row.data().len() / pixel_len * 3, 0);
            to_rgb(row.data(), &mut pass_row);
            spread(image, row_len, &pass_row, pass, 24);
        } else {
            to_rgb(row.data(), &mut image.as_mut()[*rows * row_len..][..row_len]);
        }
        *rows += 1;
    }
    Ok(())
}
