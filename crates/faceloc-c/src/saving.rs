//! Encodes pixels as the contents of an image file.

use std::io::Cursor;

use faceloc::Error;
use faceloc::image::{self, ColorType, ImageFormat};

use crate::arguments::{input_list, invalid};
use crate::images::{
    FACELOC_BGR, FACELOC_BGRA, FACELOC_GRAY, FACELOC_RGB, FacelocPixels, pixels_of, view_of,
};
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
        let pixels = pixels_of(pixels)?;
        let format = match format {
            FACELOC_PNG => ImageFormat::Png,
            FACELOC_JPEG => ImageFormat::Jpeg,
            FACELOC_BMP => ImageFormat::Bmp,
            other => return Err(invalid(format!("{other} is not a format"))),
        };
        // SAFETY: the caller's promise.
        let (samples, color) = unsafe { gray_or_rgb(pixels) }?;
        let FacelocPixels { width, height, .. } = *pixels;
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
unsafe fn gray_or_rgb(pixels: &FacelocPixels) -> Result<(Vec<u8>, ColorType), Error> {
    // Making a view checks the order of the channels, and that the rows lie within the bytes.
    // SAFETY: the caller's promise.
    unsafe { view_of(Some(pixels)) }?;
    // SAFETY: the caller's promise.
    let bytes = unsafe { input_list(pixels.data, pixels.length) }?;
    if pixels.width == 0 || pixels.height == 0 {
        return Err(invalid("an image without pixels cannot be encoded"));
    }
    let (color, offsets): (ColorType, &[usize]) = match pixels.order {
        FACELOC_GRAY => (ColorType::L8, &[0]),
        FACELOC_BGR | FACELOC_BGRA => (ColorType::Rgb8, &[2, 1, 0]),
        _ => (ColorType::Rgb8, &[0, 1, 2]),
    };
    let pixel_size = match pixels.order {
        FACELOC_GRAY => 1,
        FACELOC_RGB | FACELOC_BGR => 3,
        _ => 4,
    };
    let width = pixels.width as usize;
    let height = pixels.height as usize;

    let mut samples = Vec::new();
    let sample_count = width * height * offsets.len();
    if samples.try_reserve_exact(sample_count).is_err() {
        return Err(Error::OutOfMemory(format!(
            "there is not enough memory for a copy of {width}×{height} pixels"
        )));
    }
    for row in bytes.chunks(pixels.stride).take(height) {
        for pixel in row.chunks_exact(pixel_size).take(width) {
            samples.extend(offsets.iter().map(|&offset| pixel[offset]));
        }
    }
    Ok((samples, color))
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
