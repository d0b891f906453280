//! A picture as the bytes of a file, with its transparency and its colour profile.

mod animation;
mod colors;
mod error;
mod gif;
mod palette;
mod png;
mod simple;
mod tiff;
mod webp;

use std::borrow::Cow;
use std::io::{self, Cursor, Seek, SeekFrom, Write};
use std::path::Path;

pub use self::tiff::PageWriter;
use crate::{ColorChunk, Resolution, lay_on};
pub use animation::{Animation, AnimationWriter, Timing};
use colors::Colors;
pub use colors::is_for_rgb;
use error::Result;
pub use error::WriteError;
use image::{ExtendedColorType, GrayImage, Rgb, RgbImage, imageops};

/// A format that photos are written in.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Jpeg,
    Png,
    WebP,
    Tiff,
    Gif,
    Bmp,
    Ppm,
    Pgm,
}

impl Format {
    /// The one that a name asks for.
    pub fn of(path: &Path) -> Option<Self> {
        Some(match &*path.extension()?.to_str()?.to_ascii_lowercase() {
            "jpg" | "jpeg" | "jpe" | "jfif" | "mpo" => Self::Jpeg,
            "png" | "apng" => Self::Png,
            "webp" => Self::WebP,
            "tif" | "tiff" => Self::Tiff,
            "gif" => Self::Gif,
            "bmp" | "dib" => Self::Bmp,
            "ppm" | "pnm" => Self::Ppm,
            "pgm" => Self::Pgm,
            _ => return None,
        })
    }

    pub fn holds_animation(self) -> bool {
        matches!(self, Self::Png | Self::WebP | Self::Gif)
    }

    fn holds_alpha(self) -> bool {
        !matches!(self, Self::Jpeg | Self::Ppm | Self::Pgm)
    }
}

/// What every saved picture has.
pub struct Picture<'a> {
    pub image: &'a mut RgbImage,
    pub alpha: Option<GrayImage>,
    pub profile: Option<Vec<u8>>,
}

/// What a copy also tells of itself, where its format has a place for it.
#[derive(Clone, Default)]
pub struct Tags {
    pub resolution: Option<Resolution>,
    /// A packet that fits one segment of a JPEG.
    pub xmp: Option<String>,
    /// A PNG gets these in place of the profile that was made from them.
    pub png_color_chunks: Vec<ColorChunk>,
}

/// `target` is named in a warning.
pub fn encode(picture: Picture<'_>, format: Format, target: &Path) -> Result<Vec<u8>> {
    encode_copy(picture, None, &Tags::default(), format, target)
}

/// As [`encode`], for a changed copy of an `original`. A GIF favours the colours of the pixels that are unchanged.
pub fn encode_copy(
    mut picture: Picture<'_>,
    original: Option<&RgbImage>,
    tags: &Tags,
    format: Format,
    target: &Path,
) -> Result<Vec<u8>> {
    let mut bytes = FallibleBuffer::default();
    let pixels = Pixels::of(&mut picture, tags, format, target)?;
    match format {
        Format::Jpeg => return simple::jpeg(&pixels, tags),
        Format::Bmp => return simple::bmp(&pixels, tags),
        Format::Ppm | Format::Pgm => simple::pnm(&mut bytes, &pixels)?,
        Format::Png => png::write_still(&mut bytes, &pixels, tags)?,
        Format::WebP => webp::write_still(&mut bytes, &pixels, tags)?,
        Format::Gif => gif::write_still(&mut bytes, &pixels, original, tags)?,
        Format::Tiff => PageWriter::new(&mut bytes)?.add_pixels(&pixels, tags)?,
    }
    Ok(bytes.into_bytes())
}

/// A picture's values as a format takes them.
struct Pixels<'a> {
    values: Cow<'a, [u8]>,
    width: u32,
    height: u32,
    /// Gray, RGB or RGBA, of 8 bits.
    color: ExtendedColorType,
    profile: Option<Vec<u8>>,
}

impl<'a> Pixels<'a> {
    fn of(
        picture: &'a mut Picture<'_>,
        tags: &Tags,
        format: Format,
        target: &Path,
    ) -> Result<Self> {
        let keeps_alpha = picture.alpha.is_some() && format.holds_alpha();
        let may_be_gray =
            !keeps_alpha && matches!(format, Format::Jpeg | Format::Png | Format::Tiff);
        let colors = Colors::new(picture.profile.take(), may_be_gray, tags, format, target);
        let image = &mut *picture.image;
        colors.convert(image)?;
        if let Some(alpha) = picture.alpha.take_if(|_| !keeps_alpha) {
            lay_on(u8::MAX, image, &alpha);
        }

        // Scans are often gray, and would take three times the room.
        let is_gray_page =
            || format == Format::Tiff && colors.profile.is_none() && has_no_color(image);
        let (color, values) = if keeps_alpha {
            (
                ExtendedColorType::Rgba8,
                to_rgba(image, picture.alpha.as_ref())?.into(),
            )
        } else if format == Format::Pgm || colors.is_gray() || is_gray_page() {
            (
                ExtendedColorType::L8,
                imageops::grayscale(image).into_raw().into(),
            )
        } else {
            (ExtendedColorType::Rgb8, image.as_raw().into())
        };
        Ok(Self {
            values,
            width: image.width(),
            height: image.height(),
            color,
            profile: colors.profile,
        })
    }

    fn has_alpha(&self) -> bool {
        self.color == ExtendedColorType::Rgba8
    }
}

fn has_no_color(image: &RgbImage) -> bool {
    image
        .pixels()
        .all(|&Rgb([red, green, blue])| red == green && green == blue)
}

/// What lay unseen behind full transparency becomes black.
fn to_rgba(image: &RgbImage, alpha: Option<&GrayImage>) -> io::Result<Vec<u8>> {
    let mut values = Vec::new();
    values.try_reserve_exact(4 * image.pixels().len())?;
    for (index, &Rgb([red, green, blue])) in image.pixels().enumerate() {
        let opacity = alpha.map_or(u8::MAX, |alpha| alpha.as_raw()[index]);
        values.extend(if opacity == 0 {
            [0; 4]
        } else {
            [red, green, blue, opacity]
        });
    }
    Ok(values)
}

/// Gives an error where a `Vec` would abort the process.
#[derive(Default)]
struct FallibleBuffer(Cursor<Vec<u8>>);

impl FallibleBuffer {
    fn into_bytes(self) -> Vec<u8> {
        self.0.into_inner()
    }
}

impl Write for FallibleBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.get_mut().try_reserve(bytes.len())?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for FallibleBuffer {
    fn seek(&mut self, place: SeekFrom) -> io::Result<u64> {
        self.0.seek(place)
    }
}
