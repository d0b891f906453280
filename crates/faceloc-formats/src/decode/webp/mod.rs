//! WebP, still and animated.

mod bare_file;
mod chunks;

use bare_file::BareFile;
use chunks::{ALPHA, ALPHA_FLAG, Chunk, EXTENDED_HEADER, FRAME, LOSSLESS, LOSSY, contents};
use faceloc_tensor::Size;

use crate::codec::{Codec, DecodeRequest};
use crate::contents::Contents;
use crate::decoded::Decoded;
use crate::error::Cause;
use crate::flaw::Flaw;
use crate::header::Header;
use crate::metadata::{self, Metadata};
use crate::patch::{Delay, Disposal, Patch, Patches};
use crate::{orientation, pixels};

/// The byte of a lossless picture, and the bit in it, which say that the picture uses its alpha.
const USES_ALPHA_AT: usize = 4;
const USES_ALPHA: u8 = 0x10;

/// Where the extended header has the canvas's width and height, each less one.
const CANVAS_SIZE: std::ops::Range<usize> = 4..10;

/// A frame has five numbers and its flags before its chunks.
const FRAME_HEADER_BYTES: usize = 16;
const DOES_NOT_BLEND: u8 = 2;
const IS_CLEARED: u8 = 1;

/// What the decoder takes for each pixel of each kind of picture.
const LOSSY_BYTES_PER_PIXEL: usize = 2;
const LOSSLESS_BYTES_PER_PIXEL: usize = 5;
const FRAME_BYTES_PER_PIXEL: usize = 11;

/// Salvaging a picture that is cut short takes a second image, and the filling.
const SALVAGE_BYTES_PER_PIXEL: usize = 8;

/// Alpha takes the decoder's four samples, twice if the file is cut short, and the work on a lossy
/// picture's alpha.
const ALPHA_BYTES_PER_PIXEL: usize = 13;

/// About how many copies of a picture's coded bytes are in memory while it is decoded.
const CODED_COPIES: usize = 4;

pub struct WebP;

impl Codec for WebP {
    fn header(&self, bytes: &mut Vec<u8>) -> Result<Header, Cause> {
        let picture = first_picture(bytes)?;
        let is_frame = picture.name == FRAME;
        let size = if is_frame {
            canvas(bytes)?
        } else {
            BareFile::of_colors(picture).size()?
        };
        let mut header = Header::new(size);
        header.decoder_bytes = decoder_bytes(picture, size);
        header.orientation = orientation::find(contents(bytes, b"EXIF"), contents(bytes, b"XMP "));
        if has_alpha(bytes, picture) {
            header.alpha_bytes_per_pixel = Some(ALPHA_BYTES_PER_PIXEL);
        }
        if is_frame {
            header.contents = Contents::of_frames(frames(bytes).count());
        }
        if !picture.is_whole() || !chunks::has_its_length(bytes) {
            header.flaw = Some(Flaw::CutShort);
        }
        Ok(header)
    }

    fn decode(&self, request: &DecodeRequest<'_>) -> Result<Decoded, Cause> {
        let bytes = request.bytes;
        let size = request.header.size;
        let picture = first_picture(bytes)?;
        let is_frame = picture.name == FRAME;
        if request.keeps_alpha() {
            let file = if is_frame {
                BareFile::of_frame(picture, size, flags(bytes) | ALPHA_FLAG)
            } else {
                BareFile::with_alpha(picture, size, contents(bytes, ALPHA))?
            };
            return file.decode_with_alpha(size);
        }
        let file = if is_frame {
            BareFile::of_frame(picture, size, flags(bytes))
        } else {
            BareFile::of_colors(picture)
        };
        file.decode_colors(size)
    }

    fn metadata<'a>(&self, bytes: &'a [u8]) -> Metadata<'a> {
        let exif = contents(bytes, b"EXIF").and_then(metadata::exif_in);
        Metadata {
            xmp: contents(bytes, b"XMP ").map(Into::into),
            exif: exif.map(Into::into),
            ..Metadata::default()
        }
    }

    fn color_profile(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        contents(bytes, b"ICCP").map(<[u8]>::to_vec)
    }

    fn plays(&self, bytes: &[u8]) -> u32 {
        match contents(bytes, b"ANIM") {
            Some(&[_blue, _green, _red, _alpha, low, high, ..]) => {
                u16::from_le_bytes([low, high]).into()
            }
            _ => 0,
        }
    }

    fn patches<'a>(&self, bytes: &'a [u8], canvas: Size) -> Result<Patches<'a>, Cause> {
        let patches = frames(bytes).map(move |frame| patch(frame.contents, canvas));
        Ok(Box::new(patches))
    }
}

/// The still picture, or the first frame.
fn first_picture(bytes: &[u8]) -> Result<Chunk<'_>, Cause> {
    let picture =
        chunks::in_file(bytes).find(|chunk| matches!(chunk.name, LOSSY | LOSSLESS | FRAME));
    picture.ok_or_else(|| "it is cut short before its picture".into())
}

fn frames(bytes: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    chunks::in_file(bytes).filter(|chunk| chunk.name == FRAME)
}

fn flags(bytes: &[u8]) -> u8 {
    match contents(bytes, EXTENDED_HEADER) {
        Some(&[flags, ..]) => flags,
        _ => 0,
    }
}

fn canvas(bytes: &[u8]) -> Result<Size, Cause> {
    let header = contents(bytes, EXTENDED_HEADER).unwrap_or_default();
    let fields = header.get(CANVAS_SIZE).unwrap_or_default();
    let &[width, height] = fields.as_chunks().0 else {
        return Err("it has no size".into());
    };
    Ok(pixels::size(
        chunks::number(width) + 1,
        chunks::number(height) + 1,
    ))
}

fn decoder_bytes(picture: Chunk<'_>, size: Size) -> usize {
    let mut bytes_per_pixel = match picture.name {
        LOSSY => LOSSY_BYTES_PER_PIXEL,
        LOSSLESS => LOSSLESS_BYTES_PER_PIXEL,
        _ => FRAME_BYTES_PER_PIXEL,
    };
    if !picture.is_whole() {
        bytes_per_pixel += SALVAGE_BYTES_PER_PIXEL;
    }
    size.area().saturating_mul(bytes_per_pixel) + CODED_COPIES * picture.contents.len()
}

/// Any sign of alpha counts, since programs that strip metadata get the flags wrong.
fn has_alpha(bytes: &[u8], picture: Chunk<'_>) -> bool {
    match picture.name {
        LOSSY => contents(bytes, ALPHA).is_some(),
        LOSSLESS => {
            let own_flags = picture.contents.get(USES_ALPHA_AT).copied().unwrap_or(0);
            flags(bytes) & ALPHA_FLAG != 0 || own_flags & USES_ALPHA != 0
        }
        _ => true,
    }
}

fn patch(frame: &[u8], canvas: Size) -> Result<Patch, Cause> {
    let (header, list) = frame
        .split_at_checked(FRAME_HEADER_BYTES)
        .unwrap_or_default();
    let (&[half_left, half_top, _width, _height, milliseconds], &[flags]) = header.as_chunks()
    else {
        return Err("a frame's header is damaged".into());
    };
    let picture = chunks::in_list(list)
        .find(|chunk| matches!(chunk.name, LOSSY | LOSSLESS))
        .ok_or("a frame has no picture")?;
    let size = BareFile::of_colors(picture).size()?;
    if size.width > canvas.width || size.height > canvas.height {
        return Err("a frame is larger than its image".into());
    }

    let alpha = chunks::in_list(list)
        .find(|chunk| chunk.name == ALPHA)
        .map(|chunk| chunk.contents);
    let pixels = if picture.name == LOSSLESS || alpha.is_some() {
        BareFile::with_alpha(picture, size, alpha)?.decode_with_alpha(size)?
    } else {
        BareFile::of_colors(picture).decode_colors(size)?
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
