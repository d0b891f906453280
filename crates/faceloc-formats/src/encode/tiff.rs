//! TIFF, a page at a time.

use std::io::{Seek, Write};
use std::path::Path;

use super::error::Result;
use image::ExtendedColorType;
use tiff::TiffError;
use tiff::encoder::{Compression, DeflateLevel, Rational, TiffEncoder, colortype};
use tiff::tags::{ExtraSamples, ResolutionUnit, Tag};

use super::{Format, Picture, Pixels, Tags};

const XMP_TAG: Tag = Tag::Unknown(700);

/// A resolution is written in so many parts of a dot.
const RESOLUTION_PARTS: u32 = 1000;

pub struct PageWriter<W: Write + Seek>(TiffEncoder<W>);

impl<W: Write + Seek> PageWriter<W> {
    pub fn new(to: W) -> Result<Self> {
        let encoder = TiffEncoder::new(to)?;
        Ok(Self(encoder.with_compression(Compression::Deflate(
            DeflateLevel::Fast,
        ))))
    }

    /// `target` is named in a warning.
    pub fn add(&mut self, mut picture: Picture<'_>, tags: &Tags, target: &Path) -> Result<()> {
        self.add_pixels(&Pixels::of(&mut picture, tags, Format::Tiff, target)?, tags)
    }

    pub(super) fn add_pixels(&mut self, pixels: &Pixels<'_>, tags: &Tags) -> Result<()> {
        let written = match pixels.color {
            ExtendedColorType::L8 => self.write::<colortype::Gray8>(pixels, tags),
            ExtendedColorType::Rgba8 => self.write::<colortype::RGBA8>(pixels, tags),
            _ => self.write::<colortype::RGB8>(pixels, tags),
        };
        written.map_err(Into::into)
    }

    fn write<Color: colortype::ColorType<Inner = u8>>(
        &mut self,
        pixels: &Pixels<'_>,
        tags: &Tags,
    ) -> Result<(), TiffError> {
        let mut page = self.0.new_image::<Color>(pixels.width, pixels.height)?;
        let directory = page.encoder();
        if pixels.has_alpha() {
            directory.write_tag(Tag::ExtraSamples, ExtraSamples::UnassociatedAlpha.to_u16())?;
        }
        if let Some(profile) = &pixels.profile {
            directory.write_tag(Tag::IccProfile, &profile[..])?;
        }
        if let Some(xmp) = &tags.xmp {
            directory.write_tag(XMP_TAG, xmp.as_bytes())?;
        }
        if let Some(resolution) = tags.resolution {
            let fraction = |dots: f64| Rational {
                n: (dots * f64::from(RESOLUTION_PARTS)).round() as u32,
                d: RESOLUTION_PARTS,
            };
            let unit = if resolution.is_per_inch {
                ResolutionUnit::Inch
            } else {
                ResolutionUnit::None
            };
            directory.write_tag(Tag::XResolution, fraction(resolution.across))?;
            directory.write_tag(Tag::YResolution, fraction(resolution.down))?;
            directory.write_tag(Tag::ResolutionUnit, unit.to_u16())?;
        }
        page.write_data(&pixels.values)
    }
}
