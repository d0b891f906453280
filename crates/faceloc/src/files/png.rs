//! PNG, row by row.

use std::io::{Cursor, Read};

use faceloc_tensor::Size;
use flate2::read::ZlibDecoder;
use png::{BitDepth, DecodeOptions, Decoder, InterlaceInfo, Limits, Reader, Transformations};

use super::depth::{self, Sample, Scale};
use super::{Cause, Decoded, Flaw, Header, orientation, pixels};

/// What the decoder may allocate for chunks and rows.
const MOST_DECODER_BYTES: usize = 256 << 20;

/// The most of a text that is read. The orientation comes early in it.
const MOST_TEXT_BYTES: u64 = 1 << 20;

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

    // The decoder sees only the chunks before the pixels, and some writers put these after them.
    let own_exif = chunks(bytes).find(|(name, _)| name == b"eXIf").map(|(_, contents)| contents);
    let old_exif = raw_profile(bytes, "exif").or_else(|| raw_profile(bytes, "APP1"));
    let xmp = text(bytes, "XML:com.adobe.xmp").or_else(|| raw_profile(bytes, "xmp"));
    let is_whole = chunks(bytes).any(|(name, _)| name == b"IEND");
    Ok(Header {
        orientation: orientation::find(own_exif.or(old_exif.as_deref()), xmp.as_deref()),
        flaw: (!is_whole).then_some(Flaw::CutShort),
        // It holds a few rows.
        decoder_bytes: 8 * info.bytes_per_pixel().max(4) * size.width,
        ..Header::new(size, 0)
    })
}

/// The name and contents of each chunk that is there whole.
fn chunks(bytes: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut rest = bytes.get(8..).unwrap_or_default();
    std::iter::from_fn(move || {
        let len = u32::from_be_bytes(*rest.first_chunk()?) as usize;
        let chunk = rest.split_off(..len.checked_add(12)?)?;
        Some((&chunk[4..8], &chunk[8..][..len]))
    })
}

/// The text of this keyword, from any of the three kinds of chunk.
fn text(bytes: &[u8], keyword: &str) -> Option<Vec<u8>> {
    let (is_packed, stored) = chunks(bytes).find_map(|(name, contents)| {
        let rest = contents.strip_prefix(keyword.as_bytes())?.strip_prefix(b"\0")?;
        match name {
            b"tEXt" => Some((false, rest)),
            b"zTXt" => Some((true, rest.get(1..)?)),
            // A language and a translated keyword come before the text.
            b"iTXt" => Some((*rest.first()? == 1, rest.get(2..)?.splitn(3, |&byte| byte == 0).nth(2)?)),
            _ => None,
        }
    })?;
    let source: &mut dyn Read = if is_packed { &mut ZlibDecoder::new(stored) } else { &mut &*stored };
    let mut text = Vec::new();
    source.take(MOST_TEXT_BYTES).read_to_end(&mut text).ok()?;
    Some(text)
}

/// ImageMagick's and GIMP's older form of metadata: a text of a name, a length, and the block in hexadecimal.
fn raw_profile(bytes: &[u8], kind: &str) -> Option<Vec<u8>> {
    let text = String::from_utf8(text(bytes, &format!("Raw profile type {kind}"))?).ok()?;
    let digits: Vec<u32> =
        text.split_whitespace().skip(2).flat_map(str::chars).map_while(|digit| digit.to_digit(16)).collect();
    Some(digits.as_chunks().0.iter().map(|[high, low]| (high << 4 | low) as u8).collect())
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
