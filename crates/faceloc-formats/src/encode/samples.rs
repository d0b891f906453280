//! A picture's pixels as an encoder takes them.

use std::borrow::Cow;
use std::io;
use std::path::Path;

use image::{ExtendedColorType, GrayImage, Rgb, RgbImage, imageops};

use super::colors::ColorHandling;
use super::error::Result;
use super::format::Format;
use super::picture::{Picture, Tags};
use crate::raster::lay_on;

/// The samples that a pixel has. Each has 8 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Channels {
    Gray,
    Rgb,
    Rgba,
}

impl Channels {
    pub fn of_color(has_alpha: bool) -> Self {
        if has_alpha { Self::Rgba } else { Self::Rgb }
    }

    pub fn count(self) -> usize {
        match self {
            Self::Gray => 1,
            Self::Rgb => 3,
            Self::Rgba => 4,
        }
    }

    pub fn color_type(self) -> ExtendedColorType {
        match self {
            Self::Gray => ExtendedColorType::L8,
            Self::Rgb => ExtendedColorType::Rgb8,
            Self::Rgba => ExtendedColorType::Rgba8,
        }
    }
}

/// What a file says of its pixels before it gives them.
pub struct Canvas {
    pub width: u32,
    pub height: u32,
    pub channels: Channels,
    pub profile: Option<Vec<u8>>,
}

impl Canvas {
    pub fn has_alpha(&self) -> bool {
        self.channels == Channels::Rgba
    }
}

/// A canvas and its pixels, row by row.
pub struct Samples<'a> {
    pub canvas: Canvas,
    pub values: Cow<'a, [u8]>,
}

impl<'a> Samples<'a> {
    /// Brings a picture into the form that `format` holds.
    pub fn of(
        picture: &'a mut Picture<'_>,
        tags: &Tags,
        format: Format,
        target: &Path,
    ) -> Result<Self> {
        let keeps_alpha = picture.alpha.is_some() && format.holds_alpha();
        let may_be_gray = !keeps_alpha && format.holds_gray_profile();
        let colors = ColorHandling::new(picture.profile.take(), may_be_gray, tags, format, target);
        let image = &mut *picture.image;
        colors.convert(image)?;
        if !keeps_alpha && let Some(alpha) = picture.alpha.take() {
            lay_on(u8::MAX, image, &alpha);
        }

        // Scans are often gray, and would take three times the room as RGB.
        let is_gray_page =
            || format == Format::Tiff && colors.profile.is_none() && has_no_color(image);
        let channels = if keeps_alpha {
            Channels::Rgba
        } else if format == Format::Pgm || colors.has_gray_profile() || is_gray_page() {
            Channels::Gray
        } else {
            Channels::Rgb
        };
        let canvas = Canvas {
            width: image.width(),
            height: image.height(),
            channels,
            profile: colors.profile,
        };
        let values = match channels {
            Channels::Gray => imageops::grayscale(image).into_raw().into(),
            Channels::Rgb => image.as_raw().into(),
            Channels::Rgba => to_rgba(image, picture.alpha.as_ref())?.into(),
        };
        Ok(Self { canvas, values })
    }
}

fn has_no_color(image: &RgbImage) -> bool {
    image
        .pixels()
        .all(|&Rgb([red, green, blue])| red == green && green == blue)
}

/// Joins colours and alpha. Whatever lay unseen behind full transparency becomes black.
pub fn to_rgba(image: &RgbImage, alpha: Option<&GrayImage>) -> io::Result<Vec<u8>> {
    let mut values = Vec::new();
    values.try_reserve_exact(4 * image.pixels().len())?;
    for (index, &Rgb([red, green, blue])) in image.pixels().enumerate() {
        match alpha.map_or(u8::MAX, |alpha| alpha.as_raw()[index]) {
            0 => values.extend([0; 4]),
            opacity => values.extend([red, green, blue, opacity]),
        }
    }
    Ok(values)
}
