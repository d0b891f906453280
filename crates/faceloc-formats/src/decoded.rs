//! What a decoder gives: an image as it is stored, before it is turned upright.

use faceloc_tensor::Size;
use image::metadata::Orientation;
use image::{GrayImage, RgbImage, RgbaImage};

use crate::error::Cause;
use crate::flaw::Flaw;
use crate::raster::Raster;
use crate::{orientation, pixels};

/// What an image is decoded for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A search takes the stored colours alone, as Pillow gives them.
    Search,
    /// A copy takes the image as it looks: with its transparency, and with inks converted by their
    /// profile.
    Copy,
}

/// An image as it is stored, and what its decoder found wrong with the file.
pub struct Decoded {
    pub image: RgbImage,
    /// The opacity of each pixel, which is decoded only for a copy.
    pub alpha: Option<GrayImage>,
    pub flaw: Option<Flaw>,
}

impl Decoded {
    /// An image that has no transparency, or whose transparency is not wanted.
    pub fn opaque(image: RgbImage, flaw: Option<Flaw>) -> Self {
        Self {
            image,
            alpha: None,
            flaw,
        }
    }

    /// An image for a decoder to fill. What a damaged file lacks stays black and transparent.
    pub fn blank(size: Size, has_alpha: bool) -> Result<Self, Cause> {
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

    /// Splits an image into its colours and its alpha.
    pub fn from_rgba(rgba: &RgbaImage, flaw: Option<Flaw>) -> Result<Self, Cause> {
        let size = pixels::size_of(rgba);
        let mut image: RgbImage = pixels::black(size)?;
        let mut alpha: GrayImage = pixels::black(size)?;
        pixels::bytes_to_rgb(rgba, 4, &mut image);
        pixels::bytes_to_alpha(rgba, 4, &mut alpha);
        Ok(Self {
            image,
            alpha: Some(alpha),
            flaw,
        })
    }

    /// Restores the colours of a file that stores them multiplied by their alpha.
    pub fn divide_by_alpha(&mut self) {
        let Some(alpha) = &self.alpha else { return };
        for (pixel, &opacity) in self.image.pixels_mut().zip(alpha.as_raw()) {
            let opacity = u32::from(opacity.max(1));
            for value in &mut pixel.0 {
                let rounded = (u32::from(*value) * 255 + opacity / 2) / opacity;
                *value = rounded.min(255) as u8;
            }
        }
    }

    /// Turns the image upright, and drops its alpha if that is opaque everywhere.
    pub fn into_upright(self, orientation: Orientation) -> Result<Raster, Cause> {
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
