//! Encodes pixels as the contents of an image file.

use std::io::Cursor;

use faceloc::Error;
use faceloc::image::{self, ColorType, ImageFormat};

use crate::arguments::invalid;
use crate::pixels::{FACELOC_GRAY, FacelocFrame, FacelocPixels, frame_of};
use crate::status::{FacelocStatus, deliver, free};

/// PNG.
pub const FACELOC_PNG: u32 = 0;
/// JPEG, at quality 75.
pub const FACELOC_JPEG: u32 = 1;
/// BMP.
pub const FACELOC_BMP: u32 = 2;

/// The contents of an image file.
pub struct FacelocFile(Vec<u8>);

/// Encodes pixels as an image file in memory. `format` is `FACELOC_PNG`, `FACELOC_JPEG` or
/// `FACELOC_BMP`. Gray stays gray, and alpha is left out.
///
/// # Safety
/// The pixels can be read, and do not change, during the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_pixels_encode(
    pixels: Option<&FacelocPixels>,
    format: u32,
    file: Option<&mut *mut FacelocFile>,
) -> FacelocStatus {
    deliver(file, || {
        // SAFETY: the caller's promise.
        let frame = unsafe { frame_of(pixels) }?;
        let format = match format {
            FACELOC_PNG => ImageFormat::Png,
            FACELOC_JPEG => ImageFormat::Jpeg,
            FACELOC_BMP => ImageFormat::Bmp,
            other => return Err(invalid(format!("{other} is not a format"))),
        };
        // SAFETY: the caller's promise.
        let (samples, color) = unsafe { gray_or_rgb(&frame) }?;
        let FacelocFrame { width, height, .. } = frame;
        let mut contents = Cursor::new(Vec::new());
        let written =
            image::write_buffer_with_format(&mut contents, &samples, width, height, color, format);
        if let Err(error) = written {
            let message = format!("{width}×{height} pixels cannot be encoded: {error}");
            return Err(invalid(message));
        }
        Ok(FacelocFile(contents.into_inner()))
    })
}

/// The samples with nothing between the rows, as an encoder takes them.
///
/// # Safety
/// The pixels can be read, and do not change, during the call.
unsafe fn gray_or_rgb(frame: &FacelocFrame) -> Result<(Vec<u8>, ColorType), Error> {
    // SAFETY: the caller's promise.
    let view = unsafe { frame.view() }?;
    if frame.width == 0 || frame.height == 0 {
        return Err(invalid("an image without pixels cannot be encoded"));
    }
    let mut samples = view.to_rgb()?.into_raw();
    if frame.order != FACELOC_GRAY {
        return Ok((samples, ColorType::Rgb8));
    }
    // The three colours of a gray pixel are the same, so the first of them is kept.
    let pixel_count = samples.len() / 3;
    for pixel in 0..pixel_count {
        samples[pixel] = samples[3 * pixel];
    }
    samples.truncate(pixel_count);
    Ok((samples, ColorType::L8))
}

/// A file's bytes, which are valid until it is freed. Their number is written to `length`.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_file_bytes(
    file: Option<&FacelocFile>,
    length: Option<&mut usize>,
) -> *const u8 {
    if let Some(length) = length {
        *length = file.map_or(0, |file| file.0.len());
    }
    file.map_or(std::ptr::null(), |file| file.0.as_ptr())
}

/// Frees a file.
///
/// # Safety
/// `file` is null, or is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_file_free(file: *mut FacelocFile) {
    // SAFETY: the caller's promise.
    unsafe { free(file) }
}
