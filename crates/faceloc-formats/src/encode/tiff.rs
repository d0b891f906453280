//! TIFF, one page at a time.

use std::io::{Seek, Write};
use std::path::Path;

use tiff::encoder::{Compression, DeflateLevel, Rational, TiffEncoder, colortype};
use tiff::tags::{ExtraSamples, ResolutionUnit, Tag};

use super::error::Result;
use super::format::Format;
use super::picture::{Picture, Tags};
use super::samples::{Channels, Samples};
use crate::metadata::XMP_TAG;

/// A resolution is written as a fraction with this denominator.
const RESOLUTION_PARTS: u32 = 1000;

/// Writes the pages of a TIFF. The file is whole after each page.
pub struct PageWriter<W: Write + Seek>(TiffEncoder<W>);

impl<W: Write + Seek> PageWriter<W> {
    /// Writes the file's header.
    pub fn new(to: W) -> Result<Self> {
        let compression = Compression::Deflate(DeflateLevel::Fast);
        Ok(Self(TiffEncoder::new(to)?.with_compression(compression)))
    }

    /// Adds a page.
    pub fn add(&mut self, mut picture: Picture<'_>, tags: &Tags, target: &Path) -> Result<()> {
        let samples = Samples::of(&mut picture, tags, Format::Tiff, target)?;
        self.add_samples(&samples, tags)
    }

    pub(super) fn add_samples(&mut self, samples: &Samples<'_>, tags: &Tags) -> Result<()> {
        match samples.canvas.channels {
            Channels::Gray => self.write::<colortype::Gray8>(samples, tags),
            Channels::Rgb => self.write::<colortype::RGB8>(samples, tags),
            Channels::Rgba => self.write::<colortype::RGBA8>(samples, tags),
        }
    }

    fn write<Color: colortype::ColorType<Inner = u8>>(
        &mut self,
        samples: &Samples<'_>,
        tags: &Tags,
    ) -> Result<()> {
        let canvas = &samples.canvas;
        let mut page = self.0.new_image::<Color>(canvas.width, canvas.height)?;
        let directory = page.encoder();
        if canvas.has_alpha() {
            directory.write_tag(Tag::ExtraSamples, ExtraSamples::UnassociatedAlpha.to_u16())?;
        }
        if let Some(profile) = &canvas.profile {
            directory.write_tag(Tag::IccProfile, &profile[..])?;
        }
        if let Some(xmp) = &tags.xmp {
            directory.write_tag(Tag::Unknown(XMP_TAG), xmp.as_bytes())?;
        }
        if let Some(resolution) = tags.resolution {
            let unit = if resolution.is_per_inch {
                ResolutionUnit::Inch
            } else {
                ResolutionUnit::None
            };
            directory.write_tag(Tag::XResolution, fraction(resolution.across))?;
            directory.write_tag(Tag::YResolution, fraction(resolution.down))?;
            directory.write_tag(Tag::ResolutionUnit, unit.to_u16())?;
        }
        Ok(page.write_data(&samples.values)?)
    }
}

fn fraction(dots: f64) -> Rational {
    Rational {
        n: (dots * f64::from(RESOLUTION_PARTS)).round() as u32,
        d: RESOLUTION_PARTS,
    }
}
