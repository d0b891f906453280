//! A program's own pixels, and the loading of image files.

use std::ffi::c_char;

use faceloc::image::RgbImage;
use faceloc::internal::log_warning;
use faceloc::{ChannelOrder, Error, ImageFile, ImageView, Loader};

use crate::arguments::{input_list, invalid, os_str};
use crate::status::{FacelocStatus, deliver, free};

/// Red, green, blue.
pub const FACELOC_RGB: u32 = 0;
/// Blue, green, red, as OpenCV and Windows bitmaps have them.
pub const FACELOC_BGR: u32 = 1;
/// Red, green, blue, and a byte that is ignored.
pub const FACELOC_RGBA: u32 = 2;
/// Blue, green, red, and a byte that is ignored.
pub const FACELOC_BGRA: u32 = 3;
/// One byte of brightness.
pub const FACELOC_GRAY: u32 = 4;

/// What messages call a file that has no name.
pub(crate) const IN_MEMORY: &str = "the image in memory";

/// An image that the library has made: a decoded file, or a face's chip.
pub struct FacelocImage(pub(crate) RgbImage);

/// 8-bit pixels in rows, from the top down.
#[repr(C)]
pub struct FacelocPixels {
    /// The start of the first row.
    pub data: *const u8,
    /// How many bytes can be read at `data`.
    pub length: usize,
    /// The bytes from the start of one row to the start of the next.
    pub stride: usize,
    /// The number of columns.
    pub width: u32,
    /// The number of rows.
    pub height: u32,
    /// `FACELOC_RGB`, `FACELOC_BGR`, `FACELOC_RGBA`, `FACELOC_BGRA` or `FACELOC_GRAY`.
    pub order: u32,
}

/// Refuses a pointer to pixels that is null.
pub(crate) fn pixels_of(pixels: Option<&FacelocPixels>) -> Result<&FacelocPixels, Error> {
    match pixels {
        Some(pixels) if !pixels.data.is_null() => Ok(pixels),
        _ => Err(invalid("the pixels are null")),
    }
}

/// Checks a program's pixels, and borrows them.
///
/// # Safety
/// `length` bytes can be read at `data`, and do not change, for as long as the view lives.
pub(crate) unsafe fn view_of(pixels: Option<&FacelocPixels>) -> Result<ImageView<'_>, Error> {
    let pixels = pixels_of(pixels)?;
    if isize::try_from(pixels.stride).is_err() {
        return Err(invalid(
            "the stride is negative, and rows have to be stored from the top down",
        ));
    }
    let order = match pixels.order {
        FACELOC_RGB => ChannelOrder::Rgb,
        FACELOC_BGR => ChannelOrder::Bgr,
        FACELOC_RGBA => ChannelOrder::Rgba,
        FACELOC_BGRA => ChannelOrder::Bgra,
        FACELOC_GRAY => ChannelOrder::Gray,
        other => return Err(invalid(format!("{other} is not an order of channels"))),
    };
    // SAFETY: the caller's promise.
    let bytes = unsafe { input_list(pixels.data, pixels.length) }?;
    ImageView::new(bytes, pixels.width, pixels.height, pixels.stride, order)
}

/// Checks a list of `count` images, and borrows them.
///
/// # Safety
/// The list and the pixels of each image can be read, and do not change, for `'a`.
pub(crate) unsafe fn views_of<'a>(
    images: *const FacelocPixels,
    count: usize,
) -> Result<Vec<ImageView<'a>>, Error> {
    let mut views = Vec::new();
    // SAFETY: the caller's promise.
    for pixels in unsafe { input_list(images, count) }? {
        // SAFETY: the caller's promise.
        views.push(unsafe { view_of(Some(pixels)) }?);
    }
    Ok(views)
}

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

/// An image's pixels, which are RGB. They are valid until `image` is freed.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_image_pixels(image: Option<&FacelocImage>) -> FacelocPixels {
    let mut pixels = FacelocPixels {
        data: std::ptr::null(),
        length: 0,
        stride: 0,
        width: 0,
        height: 0,
        order: FACELOC_RGB,
    };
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
