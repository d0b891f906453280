//! Pixels with their transparency, as a copy of an image needs them.

use faceloc_tensor::Size;
use image::metadata::Orientation;
use image::{GrayImage, RgbImage, RgbaImage};

use super::{Cause, Flaw, orientation, pixels};

/// What an image is decoded for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The stored colours alone, as Pillow gives them.
    Search,
    /// The image as it looks: with its transparency, and with inks converted by their profile.
    Copy,
}

/// An image and its transparency.
#[derive(Clone, Debug, PartialEq)]
pub struct Raster {
    /// The colours, which are not multiplied by alpha. Where alpha is 0 they may be what was erased.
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

/// Shows the image as it looks on a gray `ground`.
pub fn lay_on(ground: u8, image: &mut RgbImage, alpha: &GrayImage) {
    for (pixel, &opacity) in image.pixels_mut().zip(alpha.as_raw()) {
        let through = u16::from(ground) * u16::from(!opacity);
        pixel.0 = pixel
            .0
            .map(|value| ((u16::from(value) * u16::from(opacity) + through) / 255) as u8);
    }
}

/// An image as it is stored, and what its decoder found wrong with the file.
pub struct Decoded {
    pub image: RgbImage,
    /// Only for a copy.
    pub alpha: Option<GrayImage>,
    pub flaw: Option<Flaw>,
}

impl Decoded {
    /// An image that has no transparency, or whose transparency is not wanted.
    pub(super) fn opaque(image: RgbImage, flaw: Option<Flaw>) -> Self {
        Self {
            image,
            alpha: None,
            flaw,
        }
    }

    /// An image for a decoder to fill. What a damaged file lacks stays black, and transparent if there is alpha.
    pub(super) fn blank(size: Size, has_alpha: bool) -> Result<Self, Cause> {
        let alpha = if has_alpha {
            Some(pixels::black(size)?)
        } else {
            None
        };
        Ok(Self {
            image: pixels::black(size)?,
            alpha,
            flaw: None,
        })
    }

    pub(super) fn from_rgba(rgba: &RgbaImage, flaw: Option<Flaw>) -> Result<Self, Cause> {
        let size = pixels::size_of(rgba);
        let mut image: RgbImage = pixels::black(size)?;
        let mut alpha: GrayImage = pixels::black(size)?;
        pixels::bytes_to_rgb(rgba, 4, &mut image);
        pixels::to_alpha(rgba, 4, &mut alpha, |opacity| opacity);
        Ok(Self {
            image,
            alpha: Some(alpha),
            flaw,
        })
    }

    /// For a file whose colours are stored multiplied by their alpha.
    pub(super) fn divide_by_alpha(&mut self) {
        let Some(alpha) = &self.alpha else { return };
        for (pixel, &opacity) in self.image.pixels_mut().zip(alpha.as_raw()) {
            let opacity = u32::from(opacity.max(1));
            pixel.0 = pixel
                .0
                .map(|value| ((u32::from(value) * 255 + opacity / 2) / opacity).min(255) as u8);
        }
    }

    pub(super) fn into_upright(self, orientation: Orientation) -> Result<Raster, Cause> {
        let image = orientation::apply(self.image, orientation)?;
        let alpha = match self.alpha {
            Some(alpha) if alpha.iter().any(|&opacity| opacity != u8::MAX) => {
                Some(orientation::apply(alpha, orientation)?)
            }
            _ => None,
        };
        Ok(Raster { image, alpha })
    }
}
