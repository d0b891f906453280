//! WebP, still and animated.

mod chunks;
mod picture;

use chunks::{Chunk, contents};
use faceloc_tensor::Size;
use picture::{ALPHA_FLAG, Bare};

use super::animation::{Delay, Disposal, Patch, Patches};
use super::metadata::{self, Metadata};
use super::{Cause, Contents, Decoded, Flaw, Header, orientation, pixels};

/// The bit of a lossless picture's fifth byte which says that it uses its alpha.
const USES_ALPHA: u8 = 0x10;

/// What a frame has before its chunks: five numbers, and these flags.
const FRAME_HEADER_BYTES: usize = 16;
const DOES_NOT_BLEND: u8 = 2;
const IS_CLEARED: u8 = 1;

/// The decoder's four samples, twice for a file that is cut short, and its work on a lossy picture's alpha.
const ALPHA_BYTES_PER_PIXEL: usize = 13;

fn first_picture(bytes: &[u8]) -> Result<Chunk<'_>, Cause> {
    let picture =
        chunks::in_file(bytes).find(|chunk| matches!(chunk.name, b"VP8 " | b"VP8L" | b"ANMF"));
    picture.ok_or_else(|| "it is cut short before its picture".into())
}

fn frames(bytes: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    chunks::in_file(bytes).filter(|chunk| chunk.name == b"ANMF")
}

fn flags(bytes: &[u8]) -> u8 {
    contents(bytes, b"VP8X")
        .and_then(<[u8]>::first)
        .copied()
        .unwrap_or(0)
}

fn canvas(bytes: &[u8]) -> Result<Size, Cause> {
    let fields = contents(bytes, b"VP8X")
        .and_then(|header| header.get(4..10))
        .unwrap_or_default();
    let &[width, height] = fields.as_chunks().0 else {
        return Err("it has no size".into());
    };
    Ok(pixels::size(
        chunks::number(width) + 1,
        chunks::number(height) + 1,
    ))
}

/// Any sign of alpha counts, since programs that strip metadata get the flags wrong.
fn has_alpha(bytes: &[u8], picture: Chunk<'_>) -> bool {
    match picture.name {
        b"VP8 " => contents(bytes, b"ALPH").is_some(),
        b"VP8L" => {
            flags(bytes) & ALPHA_FLAG != 0
                || picture
                    .contents
                    .get(4)
                    .is_some_and(|bits| bits & USES_ALPHA != 0)
        }
        _ => true,
    }
}

pub fn header(bytes: &[u8]) -> Result<Header, Cause> {
    let picture = first_picture(bytes)?;
    let is_frame = picture.name == b"ANMF";
    let size = if is_frame {
        canvas(bytes)?
    } else {
        Bare::colors(picture).size()?
    };
    let bytes_per_pixel = match picture.name {
        b"VP8 " => 2,
        b"VP8L" => 5,
        _ => 11,
    };
    // Salvage takes a second image, and the filling.
    let for_salvage = if picture.is_whole() { 0 } else { 8 };
    let mut header = Header::new(size, bytes_per_pixel + for_salvage);
    header.decoder_bytes += 4 * picture.contents.len();
    header.alpha_bytes_per_pixel = has_alpha(bytes, picture).then_some(ALPHA_BYTES_PER_PIXEL);
    header.orientation = orientation::find(contents(bytes, b"EXIF"), contents(bytes, b"XMP "));
    if is_frame {
        header.contents = Contents::of_frames(frames(bytes).count());
    }
    // Some writers count a last byte of padding that they leave out.
    let is_whole =
        picture.is_whole() && chunks::length(&bytes[4..]).is_some_and(|len| len + 7 <= bytes.len());
    header.flaw = (!is_whole).then_some(Flaw::CutShort);
    Ok(header)
}

pub fn metadata(bytes: &[u8]) -> Metadata<'_> {
    Metadata {
        xmp: contents(bytes, b"XMP ").map(Into::into),
        exif: contents(bytes, b"EXIF")
            .and_then(metadata::exif_in)
            .map(Into::into),
        ..Metadata::default()
    }
}

pub fn color_profile(bytes: &[u8]) -> Option<Vec<u8>> {
    contents(bytes, b"ICCP").map(<[u8]>::to_vec)
}

pub fn plays(bytes: &[u8]) -> u32 {
    match contents(bytes, b"ANIM") {
        Some(&[_, _, _, _, low, high, ..]) => u16::from_le_bytes([low, high]).into(),
        _ => 0,
    }
}

/// The picture, or the first frame.
pub fn decode(bytes: &[u8], size: Size, keeps_alpha: bool) -> Result<Decoded, Cause> {
    let picture = first_picture(bytes)?;
    match (picture.name, keeps_alpha) {
        (b"ANMF", false) => Bare::first_frame(picture, size, flags(bytes)).decode_colors(size),
        (b"ANMF", true) => {
            Bare::first_frame(picture, size, flags(bytes) | ALPHA_FLAG).decode_with_alpha(size)
        }
        (_, false) => Bare::colors(picture).decode_colors(size),
        (_, true) => {
            Bare::with_alpha(picture, size, contents(bytes, b"ALPH"))?.decode_with_alpha(size)
        }
    }
}

pub fn patches(bytes: &[u8], canvas: Size) -> Patches<'_> {
    Box::new(frames(bytes).map(move |frame| patch(frame.contents, canvas)))
}

fn patch(frame: &[u8], canvas: Size) -> Result<Patch, Cause> {
    let (header, list) = frame
        .split_at_checked(FRAME_HEADER_BYTES)
        .unwrap_or_default();
    let (&[half_left, half_top, _width, _height, milliseconds], &[flags]) = header.as_chunks()
    else {
        return Err("a frame's header is damaged".into());
    };
    let picture = chunks::in_list(list).find(|chunk| matches!(chunk.name, b"VP8 " | b"VP8L"));
    let picture = picture.ok_or("a frame has no picture")?;
    let size = Bare::colors(picture).size()?;
    if size.width > canvas.width || size.height > canvas.height {
        return Err("a frame is larger than its image".into());
    }

    let alpha = chunks::in_list(list)
        .find(|chunk| chunk.name == b"ALPH")
        .map(|chunk| chunk.contents);
    let pixels = if picture.name == b"VP8L" || alpha.is_some() {
        Bare::with_alpha(picture, size, alpha)?.decode_with_alpha(size)?
    } else {
        Bare::colors(picture).decode_colors(size)?
    };
    Ok(Patch {
        left: 2 * chunks::number(half_left),
        top: 2 * chunks::number(half_top),
        pixels,
        blends: flags & DOES_NOT_BLEND == 0,
        disposal: if flags & IS_CLEARED == 0 {
            Disposal::Keep
        } else {
            Disposal::Clear
        },
        delay: Delay {
            ticks: chunks::number(milliseconds),
            ticks_per_second: 1000,
        },
    })
}
