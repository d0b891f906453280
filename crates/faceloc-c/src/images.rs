//! Pixels on their way in, and files.

use std::ffi::c_char;

use faceloc::image::RgbImage;
use faceloc::{ChannelOrder, Error, ImageFile, ImageView, Loader};

use crate::arguments::{invalid, list, os_text};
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

/// The pixels of a decoded file.
pub struct FacelocImage(RgbImage);

/// 8-bit pixels in rows, from the top down.
#[repr(C)]
pub struct FacelocPixels {
    /// The first row.
    pub data: *const u8,
    /// How many bytes can be read at `data`.
    pub length: usize,
    /// Bytes from the start of one row to the start of the next.
    pub stride: usize,
    /// Columns.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// `FACELOC_RGB` or one of its kin.
    pub order: u32,
}

impl FacelocPixels {
    /// # Safety
    /// `length` bytes can be read at `data`, and do not change, for as long as the view lives.
    pub(crate) unsafe fn view(&self) -> Result<ImageView<'_>, Error> {
        if self.data.is_null() {
            return Err(invalid("the pixels are null"));
        }
        if isize::try_from(self.stride).is_err() {
            return Err(invalid(
                "the stride is negative, and rows have to be stored from the top down",
            ));
        }
        let order = match self.order {
            FACELOC_RGB => ChannelOrder::Rgb,
            FACELOC_BGR => ChannelOrder::Bgr,
            FACELOC_RGBA => ChannelOrder::Rgba,
            FACELOC_BGRA => ChannelOrder::Bgra,
            FACELOC_GRAY => ChannelOrder::Gray,
            other => return Err(invalid(format!("{other} is not an order of channels"))),
        };
        // SAFETY: the caller's promise.
        ImageView::new(
            unsafe { list(self.data, self.length) }?,
            self.width,
            self.height,
            self.stride,
            order,
        )
    }
}

/// Decodes an image file. With 1 for `orient` it is turned upright by its EXIF orientation. With 0 it stays as it is
/// stored, and a phone's photo may then lie on its side.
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
        let path = unsafe { os_text(path) }?;
        decode(&Loader::new().ignore_orientation(orient == 0).open(path)?)
    })
}

/// As `faceloc_image_load`, for a file's contents. An image of more than `max_pixels` is refused before it is decoded. 0 is
/// the default of 268,435,456.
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
        let loader = if max_pixels == 0 {
            Loader::new()
        } else {
            Loader::new().max_pixels(max_pixels)
        };
        // SAFETY: the caller's promise.
        decode(
            &loader
                .ignore_orientation(orient == 0)
                .open_slice(unsafe { list(data, length) }?, IN_MEMORY)?,
        )
    })
}

fn decode(file: &ImageFile) -> Result<FacelocImage, Error> {
    // Some damage shows only in decoding.
    file.decode()
        .inspect(|_| faceloc::internal::log_warning(file))
        .map(FacelocImage)
}

/// The pixels, valid until `image` is freed.
#[unsafe(no_mangle)]
pub extern "C" fn faceloc_image_pixels(image: Option<&FacelocImage>) -> FacelocPixels {
    let (data, length) = image.map_or((std::ptr::null(), 0), |image| {
        (image.0.as_ptr(), image.0.len())
    });
    let (width, height) = image.map_or((0, 0), |image| image.0.dimensions());
    FacelocPixels {
        data,
        length,
        stride: 3 * width as usize,
        width,
        height,
        order: FACELOC_RGB,
    }
}

/// # Safety
/// `image` is null, or is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn faceloc_image_free(image: *mut FacelocImage) {
    // SAFETY: the caller's promise.
    unsafe { free(image) }
}
