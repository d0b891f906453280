//! Makes and walks images of packed red, green and blue.

use faceloc_cpu::RgbBuffer;
use faceloc_tensor::{DeviceImage, Pixels, Size, Window};
use image::RgbImage;

use crate::error::Error;

pub fn black(size: Size) -> Result<RgbBuffer, Error> {
    RgbBuffer::black(size).ok_or_else(|| Error::no_memory_for(size))
}

/// A copy of an image as packed red, green and blue.
pub fn copy_of(image: Pixels<'_>) -> Result<RgbBuffer, Error> {
    let mut copy = black(image.size())?;
    let row_bytes = 3 * image.size().width.max(1);
    for (y, row) in copy.bytes_mut().chunks_mut(row_bytes).enumerate() {
        image.copy_rgb_row(y, row);
    }
    Ok(copy)
}

/// A copy of a device's image in the host's memory.
pub fn download(image: &dyn DeviceImage) -> Result<RgbImage, Error> {
    let mut copy = Err(Error::no_memory_for(image.size()));
    let whole = [Window::whole(image.size())];
    match image.read(&whole, &mut |_, pixels| copy = copy_of(pixels)) {
        Ok(()) => copy.map(into_image),
        Err(error) if error.is_out_of_memory() => Err(Error::OutOfMemory(error.with_fix())),
        Err(error) => Err(Error::Device(format!(
            "a frame in GPU memory cannot be read: {}",
            error.with_fix()
        ))),
    }
}

pub fn into_image(buffer: RgbBuffer) -> RgbImage {
    let Size { width, height } = buffer.pixels().size();
    RgbImage::from_raw(width as u32, height as u32, buffer.into_bytes()).expect("it has this size")
}

/// The pixels of each row, from the top down. The image has to be at least one pixel wide.
pub fn rows_mut(image: &mut RgbBuffer) -> impl Iterator<Item = &mut [[u8; 3]]> {
    let width = image.pixels().size().width;
    let (pixels, _) = image.bytes_mut().as_chunks_mut();
    pixels.chunks_exact_mut(width)
}
