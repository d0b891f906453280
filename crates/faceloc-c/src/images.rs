//! Images that the library makes, from files and from a program's pixels.

use std::ffi::c_char;

use faceloc::image::RgbImage;
use faceloc::internal::log_warning;
use faceloc::{Error, ImageFile, Loader};

use crate::arguments::{input_list, os_str};
use crate::pixels::{FacelocPixels, view_of};
use crate::status::{FacelocStatus, deliver, free};

/// What messages call a file that has no name.
pub(crate) const IN_MEMORY: &str = "the image in memory";

/// An image that the library has made: a decoded file, a copy of pixels, or a face's chip.
pub struct FacelocImage(pub(crate) RgbImage);

/// Decodes an image file.
///
/// With 1 for `orient`, the image is turned upright by its EXIF orientation. With 0 it stays as it
/// is stored, and a phone's photo may then lie on its side.
///
/// # Safety
/// `path` ends in a zero byte. On Windows it is UTF-8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_image_load(
    path: *const c_char,
    orient: i32,
    image: Option<&mut *mut FacelocImage>,
) -> FacelocStatus {
    deliver(image, || {
        // SAFETY: the caller's promise.
        let path = unsafe { os_str(path) }?;
        let loader = Loader::new().ignore_orientation(orient == 0);
        decode(&loader.open(path)?)
    })
}

/// Decodes the contents of an image file, as `faceloc_image_load` does a file.
///
/// An image of more than `max_pixels` is refused before it is decoded. Pass 0 for the default,
/// which is 268,435,456.
///
/// # Safety
/// `length` bytes can be read at `data`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_image_load_bytes(
    data: *const u8,
    length: usize,
    orient: i32,
    max_pixels: u64,
    image: Option<&mut *mut FacelocImage>,
) -> FacelocStatus {
    deliver(image, || {
        let mut loader = Loader::new().ignore_orientation(orient == 0);
        if max_pixels != 0 {
            loader = loader.max_pixels(max_pixels);
        }
        // SAFETY: the caller's promise.
        let contents = unsafe { input_list(data, length) }?;
        decode(&loader.open_slice(contents, IN_MEMORY)?)
    })
}

fn decode(file: &ImageFile) -> Result<FacelocImage, Error> {
    let image = file.decode()?;
    // This comes last, since some damage shows only in decoding.
    log_warning(file);
    Ok(FacelocImage(image))
}

/// Copies any pixels into an image. It has the very red, green and blue that a search of them sees.
///
/// # Safety
/// The pixels can be read, and do not change, during the call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_image_from_pixels(
    pixels: Option<&FacelocPixels>,
    image: Option<&mut *mut FacelocImage>,
) -> FacelocStatus {
    deliver(image, || {
        // SAFETY: the caller's promise.
        let view = unsafe { view_of(pixels) }?;
        view.to_rgb().map(FacelocImage)
    })
}

/// An image's pixels, which are RGB. They are valid until `image` is freed.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_image_pixels(image: Option<&FacelocImage>) -> FacelocPixels {
    let mut pixels = FacelocPixels::NULL;
    if let Some(FacelocImage(image)) = image {
        pixels.data = image.as_ptr();
        pixels.length = image.len();
        pixels.stride = 3 * image.width() as usize;
        pixels.width = image.width();
        pixels.height = image.height();
    }
    pixels
}

/// Frees an image.
///
/// # Safety
/// `image` is null, or is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_image_free(image: *mut FacelocImage) {
    // SAFETY: the caller's promise.
    unsafe { free(image) }
}
