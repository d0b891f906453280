//! AV1, the coding of an AVIF's pictures.

use std::panic::{AssertUnwindSafe, catch_unwind};

use faceloc_av1::pixel::YUVRange;
use faceloc_av1::{Decoder, Error, Picture, PixelLayout, PlanarImageComponent, Settings};
use heifer::heifer_hevc_dec::recon::Frame;

use crate::{Cause, Flaw, memory, salvage};

/// In the first byte of a unit of the stream: whether another byte follows, and whether a length follows that.
const HAS_EXTENSION: u8 = 4;
const HAS_LENGTH: u8 = 2;

/// The decoder takes more stack than a caller's thread may have, so it runs on one of its own, of this size.
const STACK_BYTES: usize = 4 << 20;

/// Decodes a picture of at most `most_pixels`, into the planes that HEVC gives too.
pub fn decode(data: &[u8], most_pixels: usize) -> Result<(Frame, Option<Flaw>), Cause> {
    // Only the strict decoder checks that the data ends where the picture does, which shows nearly any damage.
    match decode_with(memory::joined(&[data])?, most_pixels, true) {
        Ok(frame) => Ok((frame, None)),
        Err(cause) if memory::is_shortage(&cause) => Err(cause),
        Err(_) => Ok((
            decode_leniently(memory::joined(&[data])?, most_pixels)?,
            Some(Flaw::Damaged),
        )),
    }
}

pub fn decode_leniently(data: Vec<u8>, most_pixels: usize) -> Result<Frame, Cause> {
    decode_with(data, most_pixels, false)
}

fn decode_with(data: Vec<u8>, most_pixels: usize, is_strict: bool) -> Result<Frame, Cause> {
    if data.is_empty() {
        return Err("its picture is empty".into());
    }
    let mut settings = Settings::new();
    settings.set_n_threads(1);
    settings.set_max_frame_delay(1);
    // Of a progressive file, only the finest layer.
    settings.set_all_layers(false);
    settings.set_frame_size_limit(most_pixels.try_into().unwrap_or(u32::MAX));
    settings.set_strict_std_compliance(is_strict);
    match stacker::grow(STACK_BYTES, || picture(data, &settings)) {
        Ok(picture) => frame(&picture),
        Err(Error::NotEnoughMemory) => Err(memory::shortage(most_pixels * 3)),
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
    // On damaged data its numbers overflow, which is a panic in a build that checks for that.
    catch_unwind(AssertUnwindSafe(decode)).unwrap_or(Err(Error::InvalidArgument))
}

fn frame(picture: &Picture) -> Result<Frame, Cause> {
    let (chroma_format, across, down) = match picture.pixel_layout() {
        PixelLayout::I400 => (0, 1, 1),
        PixelLayout::I420 => (1, 2, 2),
        PixelLayout::I422 => (2, 2, 1),
        PixelLayout::I444 => (3, 1, 1),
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
    let components = [
        PlanarImageComponent::Y,
        PlanarImageComponent::U,
        PlanarImageComponent::V,
    ];
    for (index, component) in components.into_iter().enumerate() {
        let width = frame.widths[index] as usize;
        let height = frame.heights[index] as usize;
        let mut plane = memory::zeroed(width * height)?;
        if index > 0 && chroma_format == 0 {
            plane.fill(1 << (picture.bit_depth() - 1));
        } else {
            copy_plane(picture, component, width, &mut plane);
        }
        frame.planes[index] = plane;
    }
    Ok(frame)
}

fn copy_plane(picture: &Picture, component: PlanarImageComponent, width: usize, plane: &mut [u16]) {
    let stored = picture.plane(component);
    let rows = stored.chunks(picture.stride(component) as usize);
    for (to, from) in plane.chunks_mut(width).zip(rows) {
        if picture.bit_depth() == 8 {
            to.iter_mut()
                .zip(from)
                .for_each(|(to, &from)| *to = from.into());
        } else {
            to.iter_mut()
                .zip(from.as_chunks().0)
                .for_each(|(to, &from)| *to = u16::from_ne_bytes(from));
        }
    }
}

/// A stream that is cut short, whose last unit goes on with `len` times `filler`.
pub fn filled_up(data: &[u8], filler: u8, len: usize) -> Result<Vec<u8>, Cause> {
    let mut start = 0;
    loop {
        let (header_len, body, body_len) =
            unit(&data[start..]).ok_or("it ends before its picture")?;
        if body_len > data.len() - start - body {
            // A unit that gives no length goes on to the end.
            let mut filled = salvage::filled_up(
                &[&data[..start + header_len], &data[start + body..]],
                filler,
                len,
            )?;
            filled[start] &= !HAS_LENGTH;
            return Ok(filled);
        }
        start += body + body_len;
    }
}

/// The length of a unit's header, where its body starts, and the length of that.
fn unit(bytes: &[u8]) -> Option<(usize, usize, usize)> {
    let first = *bytes.first()?;
    let header_len = if first & HAS_EXTENSION == 0 { 1 } else { 2 };
    let rest = bytes.get(header_len..)?;
    if first & HAS_LENGTH == 0 {
        return Some((header_len, header_len, usize::MAX));
    }
    // Seven bits to a byte, lowest first.
    let digits = &rest[..=rest.iter().take(8).position(|digit| digit & 0x80 == 0)?];
    let body_len = digits
        .iter()
        .rev()
        .fold(0, |len, digit| len << 7 | usize::from(digit & 0x7f));
    Some((header_len, header_len + digits.len(), body_len))
}
