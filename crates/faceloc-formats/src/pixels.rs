//! Images of 8 bits, and the rows that go into them.

use faceloc_tensor::Size;
use image::{ImageBuffer, Pixel, RgbImage};

use super::{Cause, memory};

/// An image of zeros: black, or as alpha transparent. What a damaged file lacks stays so.
pub fn black<P: Pixel<Subpixel = u8>>(size: Size) -> Result<ImageBuffer<P, Vec<u8>>, Cause> {
    image(
        size,
        memory::zeroed(size.area().saturating_mul(P::CHANNEL_COUNT.into()))?,
    )
}

pub fn image<P: Pixel<Subpixel = u8>>(
    size: Size,
    bytes: Vec<u8>,
) -> Result<ImageBuffer<P, Vec<u8>>, Cause> {
    ImageBuffer::from_raw(size.width as u32, size.height as u32, bytes)
        .ok_or_else(|| "there are too few pixels".into())
}

pub fn size(width: u32, height: u32) -> Size {
    Size::new(width as usize, height as usize)
}

pub fn size_of<P: Pixel<Subpixel = u8>>(image: &ImageBuffer<P, Vec<u8>>) -> Size {
    size(image.width(), image.height())
}

/// Fills `rgb` from pixels of gray or RGB, each with or without alpha, as far as both go.
pub fn to_rgb<T: Copy>(
    samples: &[T],
    channels: usize,
    rgb: &mut [u8],
    mut to_byte: impl FnMut(T) -> u8,
) {
    let pixels = rgb
        .as_chunks_mut::<3>()
        .0
        .iter_mut()
        .zip(samples.chunks_exact(channels));
    if channels < 3 {
        pixels.for_each(|(to, from)| *to = [to_byte(from[0]); 3]);
    } else {
        pixels.for_each(|(to, from)| *to = [to_byte(from[0]), to_byte(from[1]), to_byte(from[2])]);
    }
}

/// Fills `alpha` from the last sample of each pixel, as far as both go.
pub fn to_alpha<T: Copy>(
    samples: &[T],
    channels: usize,
    alpha: &mut [u8],
    to_byte: impl Fn(T) -> u8,
) {
    for (opacity, pixel) in alpha.iter_mut().zip(samples.chunks_exact(channels)) {
        *opacity = to_byte(pixel[channels - 1]);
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
    let mut image: RgbImage = black(size)?;
    bytes_to_rgb(&samples, channels, &mut image);
    Ok(image)
}

pub fn from_ycbcr([y, blue, red]: [u8; 3]) -> [u8; 3] {
    let y = f32::from(y);
    let blue = f32::from(blue) - 128.0;
    let red = f32::from(red) - 128.0;
    [
        y + 1.402 * red,
        y - 0.344_136 * blue - 0.714_136 * red,
        y + 1.772 * blue,
    ]
    .map(|value| (value + 0.5) as u8)
}

/// The sRGB value for this share of white's light.
pub fn srgb_of_light(linear: f32) -> u8 {
    let encoded = if linear > 0.003_130_8 {
        1.055 * linear.powf(1.0 / 2.4) - 0.055
    } else {
        12.92 * linear
    };
    (encoded * 255.0 + 0.5) as u8
}
