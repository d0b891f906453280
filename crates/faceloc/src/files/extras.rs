//! What a copy of an image needs beside its pixels. The search uses none of it.

use std::io::Cursor;

use image::codecs::gif::GifDecoder;
use image::codecs::png::PngDecoder;
use image::codecs::webp::WebPDecoder;
use image::metadata::Orientation;
use image::{AnimationDecoder, DynamicImage, GrayImage, ImageDecoder, ImageResult};

use super::{Format, ImageFile, Metadata, gif, guarded, heif, jpeg, jxl, memory, pixels, png, tiff, webp};
use crate::Error;

/// What reading transparency takes for each pixel, at 16 bits and with a turn.
const ALPHA_BYTES: usize = 14;

/// For the command. These may change in any release.
#[doc(hidden)]
impl ImageFile {
    /// The EXIF number of the turn that makes the stored image upright.
    pub fn orientation(&self) -> u8 {
        match self.header.decoder_turn {
            Orientation::NoTransforms => self.header.orientation.to_exif(),
            turn => turn.to_exif(),
        }
    }

    /// The XMP, EXIF and IPTC within the file. A block that cannot be read counts as missing.
    pub fn metadata(&self) -> Metadata<'_> {
        let bytes = &self.bytes[..];
        let read = || match self.format {
            Format::Jpeg => jpeg::metadata(bytes),
            Format::Png => png::metadata(bytes),
            Format::Tiff => Metadata { exif: Some(bytes.into()), ..Metadata::default() },
            Format::WebP => webp::metadata(bytes),
            Format::Gif => gif::metadata(bytes),
            Format::Heic | Format::Avif => heif::metadata(bytes),
            Format::JpegXl => jxl::metadata(bytes),
            Format::Bmp | Format::Pnm => Metadata::default(),
        };
        guarded(|| Ok(read().completed())).unwrap_or_default()
    }

    /// The ICC profile of the stored colours, if the file has one that can be read.
    pub fn color_profile(&self) -> Option<Vec<u8>> {
        let bytes = &self.bytes[..];
        let read = || match self.format {
            Format::Jpeg => jpeg::color_profile(bytes),
            Format::Tiff => tiff::color_profile(bytes),
            Format::Heic | Format::Avif => heif::color_profile(bytes),
            Format::JpegXl => jxl::color_profile(bytes),
            _ => self.web_decoder()?.ok()?.icc_profile().ok()?,
        };
        guarded(|| Ok(read())).ok().flatten()
    }

    /// The upright opacity of a PNG, WebP or GIF, unless that is all opaque or is damaged.
    pub fn alpha(&self) -> Result<Option<GrayImage>, Error> {
        let Some(Ok(decoder)) = self.web_decoder() else { return Ok(None) };
        let (width, height) = decoder.dimensions();
        if !decoder.color_type().has_alpha() || pixels::size(width, height) != self.header.size {
            return Ok(None);
        }
        let _claim = memory::claim(self.header.size.area() * ALPHA_BYTES).map_err(|cause| self.undecodable(cause))?;
        let Ok(mut image) = guarded(|| Ok(DynamicImage::from_decoder(decoder)?)) else { return Ok(None) };
        image.apply_orientation(self.header.orientation);
        let values: Vec<u8> = image.into_rgba8().pixels().map(|pixel| pixel[3]).collect();
        let is_opaque = values.iter().all(|&value| value == u8::MAX);
        Ok(GrayImage::from_raw(self.width(), self.height(), values).filter(|_| !is_opaque))
    }

    /// Whether a PNG, WebP, GIF, HEIC or AVIF has more frames than the one that is read.
    pub fn is_animated(&self) -> bool {
        let bytes = Cursor::new(&self.bytes[..]);
        let read = || match self.format {
            Format::Png => Ok(PngDecoder::new(bytes)?.is_apng()?),
            Format::WebP => Ok(WebPDecoder::new(bytes)?.has_animation()),
            Format::Gif => Ok(GifDecoder::new(bytes)?.into_frames().nth(1).is_some()),
            // The brand of a sequence.
            Format::Heic | Format::Avif => {
                Ok([&b"avis"[..], b"msf1"].contains(&self.bytes.get(8..12).unwrap_or_default()))
            }
            _ => Ok(false),
        };
        guarded(read).unwrap_or(false)
    }

    fn web_decoder(&self) -> Option<ImageResult<Box<dyn ImageDecoder + '_>>> {
        let bytes = Cursor::new(&self.bytes[..]);
        Some(match self.format {
            Format::Png => PngDecoder::new(bytes).map(|decoder| Box::new(decoder) as _),
            Format::WebP => WebPDecoder::new(bytes).map(|decoder| Box::new(decoder) as _),
            Format::Gif => GifDecoder::new(bytes).map(|decoder| Box::new(decoder) as _),
            _ => return None,
        })
    }
}
