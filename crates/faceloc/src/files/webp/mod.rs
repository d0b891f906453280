//! WebP, and of an animation the first frame.
//!
//! The decoder refuses a file whose flags promise a chunk that it lacks, as when a program has removed the metadata.
//! So it is given a file of nothing but the picture.

use std::io::Cursor;

use image::RgbImage;
use image_webp::WebPDecoder;

use super::metadata::{self, Metadata};
use super::{Cause, Decoded, Flaw, Header, memory, orientation, pixels, salvage};

/// Of the flags in `VP8X`, those for alpha and for animation.
const PICTURE_FLAGS: u8 = 0x12;

/// Enough of a picture's chunk to tell its size.
const PICTURE_HEADER_BYTES: usize = 64;

#[derive(Clone, Copy)]
struct Chunk<'a> {
    name: &'a [u8; 4],
    /// As far as the file goes.
    contents: &'a [u8],
    len: usize,
}

impl Chunk<'_> {
    fn is_whole(&self) -> bool {
        self.contents.len() == self.len
    }
}

fn length(field: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*field.first_chunk()?) as usize)
}

fn chunks(bytes: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    let mut rest = bytes.get(12..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (name, len) = (rest.first_chunk()?, length(rest.get(4..)?)?);
        let contents = &rest[8..][..len.min(rest.len() - 8)];
        rest = rest.get(8 + len.next_multiple_of(2)..).unwrap_or_default();
        Some(Chunk { name, contents, len })
    })
}

fn contents<'a>(bytes: &'a [u8], name: &[u8; 4]) -> Option<&'a [u8]> {
    chunks(bytes).find(|chunk| chunk.name == name).map(|chunk| chunk.contents)
}

fn picture(bytes: &[u8]) -> Result<Chunk<'_>, Cause> {
    let picture = chunks(bytes).find(|chunk| matches!(chunk.name, b"VP8 " | b"VP8L" | b"ANMF"));
    picture.ok_or_else(|| "it is cut short before its picture".into())
}

/// A file of one picture, whose chunk is cut or filled up to `len` bytes.
fn bare_file(bytes: &[u8], picture: Chunk<'_>, len: usize, filler: u8) -> Result<Vec<u8>, Cause> {
    let mut head = b"RIFF\xff\xff\xff\x7fWEBP".to_vec();
    if picture.name == b"ANMF" {
        let canvas = contents(bytes, b"VP8X").and_then(<[u8]>::first_chunk::<10>).ok_or("it has no size")?;
        head.extend(b"VP8X\x0a\0\0\0");
        head.push(canvas[0] & PICTURE_FLAGS);
        head.extend(&canvas[1..]);
        head.extend(b"ANIM\x06\0\0\0\0\0\0\0\0\0");
    }
    head.extend(picture.name);
    head.extend(u32::try_from(len.max(picture.len))?.to_le_bytes());
    let kept = &picture.contents[..len.min(picture.contents.len())];
    salvage::filled_up(&[&head, kept], filler, len - kept.len())
}

pub fn header(bytes: &[u8]) -> Result<Header, Cause> {
    let picture = picture(bytes)?;
    let (width, height) = match contents(bytes, b"VP8X") {
        Some(&[_, _, _, _, w0, w1, w2, h0, h1, h2]) if picture.name == b"ANMF" => {
            (u32::from_le_bytes([w0, w1, w2, 0]) + 1, u32::from_le_bytes([h0, h1, h2, 0]) + 1)
        }
        _ => {
            let start = bare_file(bytes, picture, PICTURE_HEADER_BYTES.min(picture.contents.len()), 0)?;
            WebPDecoder::new(Cursor::new(start))?.dimensions()
        }
    };
    let bytes_per_pixel = match picture.name {
        b"VP8 " => 2,
        b"VP8L" => 5,
        _ => 11,
    };
    // Salvage takes a second image, and the filling.
    let for_salvage = if picture.is_whole() { 0 } else { 8 };
    let mut header = Header::new(pixels::size(width, height), bytes_per_pixel + for_salvage);
    header.decoder_bytes += 4 * picture.contents.len();
    header.orientation = orientation::find(contents(bytes, b"EXIF"), contents(bytes, b"XMP "));
    // Some writers count a last byte of padding that they leave out.
    let is_whole = picture.is_whole() && length(&bytes[4..]).is_some_and(|len| len + 7 <= bytes.len());
    header.flaw = (!is_whole).then_some(Flaw::CutShort);
    Ok(header)
}

pub fn metadata(bytes: &[u8]) -> Metadata<'_> {
    Metadata {
        xmp: contents(bytes, b"XMP ").map(Into::into),
        exif: contents(bytes, b"EXIF").and_then(metadata::exif_in).map(Into::into),
        ..Metadata::default()
    }
}

pub fn decode(bytes: &[u8]) -> Result<Decoded, Cause> {
    let picture = picture(bytes)?;
    if picture.is_whole() {
        return Ok(Decoded { image: decode_bare(bare_file(bytes, picture, picture.len, 0)?)?, flaw: None });
    }
    // Made-up bytes are not compressed, so it takes more of them than the file had.
    let bytes_per_pixel = if picture.name == b"VP8L" { 4 } else { 1 };
    let len = picture.contents.len() + bytes_per_pixel * header(bytes)?.size.area();
    let image = salvage::rows_before_the_cut(|filler| decode_bare(bare_file(bytes, picture, len, filler)?))?;
    Ok(Decoded { image, flaw: Some(Flaw::CutShort) })
}

fn decode_bare(file: Vec<u8>) -> Result<RgbImage, Cause> {
    let mut decoder = WebPDecoder::new(Cursor::new(file))?;
    let (width, height) = decoder.dimensions();
    let (size, channels) = (pixels::size(width, height), if decoder.has_alpha() { 4 } else { 3 });
    let mut samples = memory::zeroed(size.area() * channels)?;
    decoder.read_image(&mut samples)?;
    pixels::from_bytes(size, samples, channels)
}
