//! Stretches a picture whose pixels are not square, or whose size is not the one wanted.

use std::io;

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{ResizeOptions, Resizer};
use image::RgbImage;

/// The whole of `image` in another size, which need not have the same shape.
pub fn resized(image: &RgbImage, width: u32, height: u32) -> io::Result<RgbImage> {
    let mut result = RgbImage::new(width, height);
    let source = TypedImageRef::<U8x3>::from_buffer(image.width(), image.height(), image)
        .map_err(io::Error::other)?;
    let mut target =
        TypedImage::<U8x3>::from_buffer(width, height, &mut result).map_err(io::Error::other)?;
    Resizer::new()
        .resize_typed(&source, &mut target, &ResizeOptions::new())
        .map_err(io::Error::other)?;
    Ok(result)
}
