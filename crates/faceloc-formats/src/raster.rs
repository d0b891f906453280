//! Pixels with their transparency, as a copy of an image needs them.

use image::{GrayImage, RgbImage};

/// An image and its transparency.
#[derive(Clone, Debug, PartialEq)]
pub struct Raster {
    /// The colours, which are not multiplied by alpha. Where alpha is 0, they may still show what
    /// was erased.
    pub image: RgbImage,
    /// The opacity of each pixel, unless all are opaque.
    pub alpha: Option<GrayImage>,
}

impl Raster {
    /// The image as it looks on white.
    pub fn flattened(mut self) -> RgbImage {
        if let Some(alpha) = &self.alpha {
            lay_on(u8::MAX, &mut self.image, alpha);
        }
        self.image
    }
}

/// Changes an image to what it looks like on a background of the gray `ground`.
pub fn lay_on(ground: u8, image: &mut RgbImage, alpha: &GrayImage) {
    for (pixel, &opacity) in image.pixels_mut().zip(alpha.as_raw()) {
        let showing_through = u16::from(ground) * u16::from(u8::MAX - opacity);
        for value in &mut pixel.0 {
            *value = ((u16::from(*value) * u16::from(opacity) + showing_through) / 255) as u8;
        }
    }
}
