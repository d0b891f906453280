//! AV1, the coding of an AVIF's pictures. They are decoded into the planes that HEVC gives too.

use std::panic::{AssertUnwindSafe, catch_unwind};

use faceloc_av1::pixel::YUVRange;
use faceloc_av1::{Decoder, Error, Picture, PixelLayout, PlanarImageComponent, Settings};
use heifer::heifer_hevc_dec::recon::Frame;

use crate::error::Cause;
use crate::flaw::Flaw;
use crate::memory;

/// Two flags in the first byte of a unit of the stream: whether a second byte follows, and whether
/// a length follows that.
const HAS_EXTENSION: u8 = 4;
const HAS_LENGTH: u8 = 2;

/// A unit's length has seven bits in each byte, the lowest first. The eighth bit says that more
/// bytes follow.
const MORE_DIGITS: u8 = 0x80;
const MOST_DIGITS: usize = 8;

/// The decoder takes more stack than a caller's thread may have, so it gets a stack of this size.
const STACK_BYTES: usize = 4 << 20;

/// Only the strict decoder checks that the data ends where the picture does, which shows nearly any
/// damage.
#[derive(Clone, Copy, PartialEq)]
enum Strictness {
    Strict,
    Lenient,
}

/// Decodes a picture of at most `most_pixels`, whose bytes are all there.
pub fn decode(data: &[u8], most_pixels: usize) -> Result<(Frame, Option<Flaw>), Cause> {
    match decode_with(memory::joined(&[data])?, most_pixels, Strictness::Strict) {
        Ok(frame) => Ok((frame, None)),
        Err(cause) if memory::is_shortage(&cause) => Err(cause),
        Err(_) => {
            let frame = decode_with(memory::joined(&[data])?, most_pixels, Strictness::Lenient)?;
            Ok((frame, Some(Flaw::Damaged)))
        }
    }
}

/// Decodes a picture that is cut short, with the byte `filler` in the place of what is missing.
pub fn decode_filled_up(data: &[u8], filler: u8, most_pixels: usize) -> Result<Frame, Cause> {
    // Made-up bytes are not compressed, so it takes more of them than the file had.
    let filled_up = filled_up(data, filler, 2 * most_pixels)?;
    decode_with(filled_up, most_pixels, Strictness::Lenient)
}

fn decode_with(data: Vec<u8>, most_pixels: usize, strictness: Strictness) -> Result<Frame, Cause> {
    if data.is_empty() {
        return Err("its picture is empty".into());
    }
    let mut settings = Settings::new();
    settings.set_n_threads(1);
    settings.set_max_frame_delay(1);
    // Only the finest layer of a progressive file is wanted.
    settings.set_all_layers(false);
    settings.set_frame_size_limit(most_pixels.try_into().unwrap_or(u32::MAX));
    settings.set_strict_std_compliance(strictness == Strictness::Strict);
    match stacker::grow(STACK_BYTES, || picture(data, &settings)) {
        Ok(picture) => frame(&picture),
        Err(Error::NotEnoughMemory) => Err(memory::shortage(most_pixels * 3).into()),
        Err(Error::UnsupportedBitstream) => {
            Err("it uses a part of AV1 that is not supported".into())
        }
        Err(_) => Err("its picture is damaged".into()),
    }
}

fn picture(data: Vec<u8>, settings: &Settings) -> Result<Picture, Error> {
    let mut decoder = Decoder::with_settings(settings)?;
    let decode = || match decoder.send_data(data, None, None, None) {
        Ok(()) | Err(Error::Again) => decoder.get_picture(),
        Err(error) => Err(error),
    };
    // On damaged data the decoder's numbers overflow, which panics in a build that checks for that.
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or(Err(Error::InvalidArgument))
}

fn frame(picture: &Picture) -> Result<Frame, Cause> {
    let layout = picture.pixel_layout();
    // HEVC numbers the layouts so.
    let chroma_format = match layout {
        PixelLayout::I400 => 0,
        PixelLayout::I420 => 1,
        PixelLayout::I422 => 2,
        PixelLayout::I444 => 3,
    };
    // So many pixels across and down share one sample of colour.
    let [across, down] = match layout {
        PixelLayout::I400 | PixelLayout::I444 => [1, 1],
        PixelLayout::I420 => [2, 2],
        PixelLayout::I422 => [2, 1],
    };
    // HEVC has no half samples of colour, so an odd side gets one more pixel, which is not shown.
    let width = picture.width().next_multiple_of(across);
    let height = picture.height().next_multiple_of(down);
    let mut frame = Frame {
        widths: [width, width / across, width / across],
        heights: [height, height / down, height / down],
        planes: Default::default(),
        bit_depth: [picture.bit_depth() as u8; 2],
        chroma_format,
        full_range: picture.color_range() == YUVRange::Full,
        matrix_coeffs: picture.matrix_coefficients() as u8,
    };
    let is_gray = matches!(layout, PixelLayout::I400);
    let components = [
        PlanarImageComponent::Y,
        PlanarImageComponent::U,
        PlanarImageComponent::V,
    ];
    for (index, component) in components.into_iter().enumerate() {
        let plane_width = frame.widths[index] as usize;
        let mut plane = memory::zeroed(plane_width * frame.heights[index] as usize)?;
        if index > 0 && is_gray {
            let neutral = 1 << (picture.bit_depth() - 1);
            plane.fill(neutral);
        } else {
            copy_plane(picture, component, plane_width, &mut plane);
        }
        frame.planes[index] = plane;
    }
    Ok(frame)
}

fn copy_plane(picture: &Picture, component: PlanarImageComponent, width: usize, plane: &mut [u16]) {
    let stored = picture.plane(component);
    let stored_rows = stored.chunks(picture.stride(component) as usize);
    for (row, stored_row) in plane.chunks_mut(width).zip(stored_rows) {
        if picture.bit_depth() == 8 {
            for (value, &byte) in row.iter_mut().zip(stored_row) {
                *value = byte.into();
            }
        } else {
            for (value, &pair) in row.iter_mut().zip(stored_row.as_chunks().0) {
                *value = u16::from_ne_bytes(pair);
            }
        }
    }
}

/// Copies a stream that is cut short, and lets its last unit go on with `len` times `filler`.
fn filled_up(data: &[u8], filler: u8, len: usize) -> Result<Vec<u8>, Cause> {
    let mut start = 0;
    loop {
        let unit = Unit::parse(&data[start..]).ok_or("it ends before its picture")?;
        let body = &data[start + unit.body_start..];
        if unit.body_len > body.len() {
            // The unit loses its length, and so goes on to the end of the stream.
            let before_length = &data[..start + unit.header_len];
            let mut filled = memory::filled_up(&[before_length, body], filler, len)?;
            filled[start] &= !HAS_LENGTH;
            return Ok(filled);
        }
        start += unit.body_start + unit.body_len;
    }
}

/// The layout of one unit of the stream: a header, perhaps a length, and a body.
struct Unit {
    header_len: usize,
    body_start: usize,
    body_len: usize,
}

impl Unit {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let flags = *bytes.first()?;
        let header_len = if flags & HAS_EXTENSION == 0 { 1 } else { 2 };
        let rest = bytes.get(header_len..)?;
        if flags & HAS_LENGTH == 0 {
            return Some(Self {
                header_len,
                body_start: header_len,
                body_len: usize::MAX,
            });
        }
        let last_digit = rest
            .iter()
            .take(MOST_DIGITS)
            .position(|digit| digit & MORE_DIGITS == 0)?;
        let digits = &rest[..=last_digit];
        let body_len = digits.iter().rev().fold(0, |len, digit| {
            (len << 7) | usize::from(digit & !MORE_DIGITS)
        });
        Some(Self {
            header_len,
            body_start: header_len + digits.len(),
            body_len,
        })
    }
}
