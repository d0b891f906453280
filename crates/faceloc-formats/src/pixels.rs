//! Images of 8 bits, and the rows that go into them.

use faceloc_tensor::Size;
use image::{ImageBuffer, Pixel, RgbImage};

use crate::error::Cause;
use crate::memory;

/// An image of gray, RGB or RGBA pixels that owns its bytes.
pub type Image<P> = ImageBuffer<P, Vec<u8>>;

/// An image of zeros, which is black, or transparent if it is used as alpha.
pub fn black<P: Pixel<Subpixel = u8>>(size: Size) -> Result<Image<P>, Cause> {
    let len = size.area().saturating_mul(P::CHANNEL_COUNT.into());
    image(size, memory::zeroed(len)?)
}

/// Takes bytes as an image of this size.
pub fn image<P: Pixel<Subpixel = u8>>(size: Size, bytes: Vec<u8>) -> Result<Image<P>, Cause> {
    ImageBuffer::from_raw(size.width as u32, size.height as u32, bytes)
        .ok_or_else(|| "there are too few pixels".into())
}

pub fn size(width: u32, height: u32) -> Size {
    Size::new(width as usize, height as usize)
}

pub fn size_of<P: Pixel<Subpixel = u8>>(image: &Image<P>) -> Size {
    size(image.width(), image.height())
}

/// Fills `rgb` from pixels of gray or RGB, with or without alpha, until either runs out.
pub fn to_rgb<T: Copy>(
    samples: &[T],
    channels: usize,
    rgb: &mut [u8],
    mut to_byte: impl FnMut(T) -> u8,
) {
    let (targets, _) = rgb.as_chunks_mut::<3>();
    let pairs = targets.iter_mut().zip(samples.chunks_exact(channels));
    if channels < 3 {
        for (to, from) in pairs {
            *to = [to_byte(from[0]); 3];
        }
    } else {
        for (to, from) in pairs {
            *to = [to_byte(from[0]), to_byte(from[1]), to_byte(from[2])];
        }
    }
}

/// Does what [`to_rgb`] does, for samples of 8 bits.
pub fn bytes_to_rgb(samples: &[u8], channels: usize, rgb: &mut [u8]) {
    if channels == 3 {
        let len = samples.len().min(rgb.len());
        rgb[..len].copy_from_slice(&samples[..len]);
    } else {
        to_rgb(samples, channels, rgb, |sample| sample);
    }
}

/// Fills `alpha` from the last sample of each pixel, until either runs out.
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

/// Does what [`to_alpha`] does, for samples of 8 bits.
pub fn bytes_to_alpha(samples: &[u8], channels: usize, alpha: &mut [u8]) {
    to_alpha(samples, channels, alpha, |opacity| opacity);
}

/// Whether every pixel is wholly transparent.
pub fn is_transparent(alpha: &[u8]) -> bool {
    alpha.iter().all(|&opacity| opacity == 0)
}

/// Makes an RGB image of a decoder's whole output, which has samples of 8 bits.
pub fn from_bytes(size: Size, samples: Vec<u8>, channels: usize) -> Result<RgbImage, Cause> {
    if channels == 3 {
        return image(size, samples);
    }
    let mut image: RgbImage = black(size)?;
    bytes_to_rgb(&samples, channels, &mut image);
    Ok(image)
}

/// Converts a pixel of JPEG's YCbCr, which is BT.601 in full range, to RGB.
pub fn from_ycbcr([luma, blue, red]: [u8; 3]) -> [u8; 3] {
    let luma = f32::from(luma);
    let blue = f32::from(blue) - 128.0;
    let red = f32::from(red) - 128.0;
    let rgb = [
        luma + 1.402 * red,
        luma - 0.344_136 * blue - 0.714_136 * red,
        luma + 1.772 * blue,
    ];
    rgb.map(|value| (value + 0.5) as u8)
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

/// The share of white's light that an sRGB value stands for.
pub fn light_of_srgb(value: u8) -> f32 {
    let encoded = f32::from(value) / 255.0;
    if encoded > 0.040_45 {
        ((encoded + 0.055) / 1.055).powf(2.4)
    } else {
        encoded / 12.92
    }
}
