//! RGB images, and the rows that go into them.

use faceloc_tensor::Size;
use image::RgbImage;

use super::{Cause, memory};

/// A black image. What a damaged file lacks stays so.
pub fn black(size: Size) -> Result<RgbImage, Cause> {
    image(size, memory::zeroed(size.area().saturating_mul(3))?)
}

pub fn image(size: Size, bytes: Vec<u8>) -> Result<RgbImage, Cause> {
    RgbImage::from_raw(size.width as u32, size.height as u32, bytes).ok_or_else(|| "there are too few pixels".into())
}

pub fn size(width: u32, height: u32) -> Size {
    Size::new(width as usize, height as usize)
}

pub fn size_of(image: &RgbImage) -> Size {
    size(image.width(), image.height())
}

/// Fills `rgb` from pixels of gray or RGB, each with or without alpha, as far as both go.
pub fn to_rgb<T: Copy>(samples: &[T], channels: usize, rgb: &mut [u8], mut to_byte: impl FnMut(T) -> u8) {
    let pixels = rgb.as_chunks_mut::<3>().0.iter_mut().zip(samples.chunks_exact(channels));
    if channels < 3 {
        pixels.for_each(|(to, from)| *to = [to_byte(from[0]); 3]);
    } else {
        pixels.for_each(|(to, from)| *to = [to_byte(from[0]), to_byte(from[1]), to_byte(from[2])]);
    }
}

/// As [`to_rgb`], for samples of 8 bits.
pub fn bytes_to_rgb(samples: &[u8], channels: usize, rgb: &mut [u8]) {
    if channels == 3 {
        let len = samples.len().min(rgb.len());
        rgb[..len].copy_from_slice(&samples[..len]);
    } else {
        to_rgb(samples, channels, rgb, |sample| sample);
    }
}

/// The image of a decoder's whole output, which has samples of 8 bits.
pub fn from_bytes(size: Size, samples: Vec<u8>, channels: usize) -> Result<RgbImage, Cause> {
    if channels == 3 {
        return image(size, samples);
    }
    let mut image = black(size)?;
    bytes_to_rgb(&samples, channels, &mut image);
    Ok(image)
}
