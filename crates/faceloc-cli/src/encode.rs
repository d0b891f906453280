//! A picture as the bytes of a file, with its transparency and its colour profile.

use std::borrow::Cow;
use std::io::{self, Cursor, Write};
use std::path::Path;

use anyhow::Result;
use image::codecs::bmp::BmpEncoder;
use image::codecs::gif::GifEncoder;
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::codecs::pnm::{PnmEncoder, PnmSubtype, SampleEncoding};
use image::codecs::webp::WebPEncoder;
use image::{ExtendedColorType, GrayImage, ImageEncoder, ImageError, Rgb, RgbImage, imageops};
use tiff::encoder::{Compression, DeflateLevel, TiffEncoder, colortype};
use tiff::tags::Tag;

const JPEG_QUALITY: u8 = 92;

/// Where an ICC profile names the kind of colour that it is for.
const PROFILE_KIND: std::ops::Range<usize> = 16..20;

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
}

/// All that a saved picture keeps.
pub struct Picture<'a> {
    pub image: &'a mut RgbImage,
    pub alpha: Option<GrayImage>,
    pub profile: Option<Vec<u8>>,
}

/// `target` is named in a warning.
pub fn encode(picture: Picture<'_>, format: Format, target: &Path) -> Result<Vec<u8>> {
    let Picture { image, mut alpha, profile } = picture;
    if let Some(alpha) = alpha.take_if(|_| !matches!(format, Format::Png | Format::WebP | Format::Gif)) {
        lay_on(u8::MAX, image, &alpha);
    }

    let kind = profile.as_ref().and_then(|profile| profile.get(PROFILE_KIND));
    let is_gray =
        format == Format::Pgm || (kind == Some(b"GRAY") && matches!(format, Format::Jpeg | Format::Png | Format::Tiff));
    let (color, values): (_, Cow<'_, [u8]>) = match alpha {
        Some(alpha) => (ExtendedColorType::Rgba8, with_alpha(image, &alpha)?.into()),
        None if is_gray => (ExtendedColorType::L8, imageops::grayscale(image).into_raw().into()),
        None => (ExtendedColorType::Rgb8, image.as_raw().into()),
    };
    // A profile of inks says nothing of the red, green and blue that they became.
    let fits = kind == Some(if color == ExtendedColorType::L8 { b"GRAY" } else { b"RGB " });
    if fits && matches!(format, Format::Gif | Format::Bmp | Format::Ppm) {
        log::warn!("{}: this format keeps no colour profile, so its colours may be off", target.display());
    }
    let pixels = Pixels {
        values: &values,
        width: image.width(),
        height: image.height(),
        color,
        profile: profile.filter(|_| fits),
    };
    pixels.encode(format)
}

/// Whether a profile is one for red, green and blue.
pub fn is_for_rgb(profile: &[u8]) -> bool {
    profile.get(PROFILE_KIND) == Some(b"RGB ")
}

/// Shows the image as it looks on a gray `ground`.
pub fn lay_on(ground: u8, image: &mut RgbImage, alpha: &GrayImage) {
    for (pixel, &opacity) in image.pixels_mut().zip(alpha.as_raw()) {
        let through = u16::from(ground) * u16::from(!opacity);
        pixel.0 = pixel.0.map(|value| ((u16::from(value) * u16::from(opacity) + through) / 255) as u8);
    }
}

/// What lay unseen behind full transparency becomes black.
fn with_alpha(image: &RgbImage, alpha: &GrayImage) -> io::Result<Vec<u8>> {
    let mut values = Vec::new();
    values.try_reserve_exact(4 * alpha.len())?;
    for (&Rgb([red, green, blue]), &opacity) in image.pixels().zip(alpha.as_raw()) {
        values.extend(if opacity == 0 { [0; 4] } else { [red, green, blue, opacity] });
    }
    Ok(values)
}

struct Pixels<'a> {
    values: &'a [u8],
    width: u32,
    height: u32,
    color: ExtendedColorType,
    profile: Option<Vec<u8>>,
}

impl Pixels<'_> {
    fn encode(self, format: Format) -> Result<Vec<u8>> {
        let mut bytes = FallibleBuffer(Vec::new());
        let pnm = |to, subtype: fn(SampleEncoding) -> PnmSubtype| {
            PnmEncoder::new(to).with_subtype(subtype(SampleEncoding::Binary))
        };
        match format {
            Format::Jpeg => self.write(JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))?,
            Format::Png => {
                self.write(PngEncoder::new_with_quality(&mut bytes, CompressionType::Fast, FilterType::Adaptive))?
            }
            Format::WebP => self.write(WebPEncoder::new_lossless(&mut bytes))?,
            Format::Gif => {
                GifEncoder::new_with_speed(&mut bytes, 10).encode(self.values, self.width, self.height, self.color)?
            }
            Format::Bmp => self.write(BmpEncoder::new(&mut bytes))?,
            Format::Ppm => self.write(pnm(&mut bytes, PnmSubtype::Pixmap))?,
            Format::Pgm => self.write(pnm(&mut bytes, PnmSubtype::Graymap))?,
            Format::Tiff if self.color == ExtendedColorType::L8 => return self.tiff::<colortype::Gray8>(),
            Format::Tiff => return self.tiff::<colortype::RGB8>(),
        }
        Ok(bytes.0)
    }

    fn write(self, mut encoder: impl ImageEncoder) -> Result<()> {
        // The formats that refuse a profile have no place for one.
        let _ = self.profile.map(|profile| encoder.set_icc_profile(profile));
        match encoder.write_image(self.values, self.width, self.height, self.color) {
            // A shortage is told by the error's type.
            Err(ImageError::IoError(error)) => Err(error.into()),
            written => Ok(written?),
        }
    }

    fn tiff<Color: colortype::ColorType<Inner = u8>>(self) -> Result<Vec<u8>> {
        let mut bytes = Cursor::new(Vec::new());
        let mut file = TiffEncoder::new(&mut bytes)?.with_compression(Compression::Deflate(DeflateLevel::Fast));
        let mut page = file.new_image::<Color>(self.width, self.height)?;
        if let Some(profile) = &self.profile {
            page.encoder().write_tag(Tag::IccProfile, &profile[..])?;
        }
        page.write_data(self.values)?;
        Ok(bytes.into_inner())
    }
}

/// Gives an error where a `Vec` would abort the process.
struct FallibleBuffer(Vec<u8>);

impl Write for FallibleBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.try_reserve(bytes.len())?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
