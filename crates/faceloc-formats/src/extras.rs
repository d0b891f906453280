//! What a copy of an image or a sidecar needs beside the colours. The search uses none of it.

use image::metadata::Orientation;

use super::ifd::Directory;
use super::{
    ColorChunk, Contents, Format, LOST_ALPHA, Metadata, Purpose, Raster, Resolution, StoredImage,
    bmp, gif, guarded, heif, inks, jpeg, jxl, png, tiff, webp,
};
use crate::ReadError;

impl StoredImage {
    /// The EXIF number of the turn that makes the stored image upright.
    pub fn orientation(&self) -> u8 {
        match self.header.decoder_turn {
            Orientation::NoTransforms => self.header.orientation.to_exif(),
            turn => turn.to_exif(),
        }
    }

    /// Whether there are more frames or pages than the image that is searched.
    pub fn contents(&self) -> Contents {
        self.header.contents
    }

    /// The XMP, EXIF and IPTC within the file. A block that cannot be read counts as missing.
    pub fn metadata(&self) -> Metadata<'_> {
        let bytes = &self.bytes[..];
        let read = || match self.format {
            Format::Jpeg => jpeg::metadata(bytes),
            Format::Png => png::metadata(bytes),
            Format::Tiff => Metadata {
                exif: Some(bytes.into()),
                ..Metadata::default()
            },
            Format::WebP => webp::metadata(bytes),
            Format::Gif => gif::metadata(bytes),
            Format::Heic | Format::Avif => heif::metadata(bytes),
            Format::JpegXl => jxl::metadata(bytes),
            Format::Bmp | Format::Pnm => Metadata::default(),
        };
        guarded(|| Ok(read().completed())).unwrap_or_default()
    }

    /// The ICC profile of the stored colours. A file that describes them in another way gets one made for it.
    pub fn color_profile(&self) -> Option<Vec<u8>> {
        let bytes = &self.bytes[..];
        let read = || match self.format {
            Format::Jpeg => jpeg::color_profile(bytes),
            Format::Png => png::color_profile(bytes),
            Format::Tiff => tiff::first_page(bytes).ok()?.color_profile(),
            Format::WebP => webp::color_profile(bytes),
            Format::Gif => gif::color_profile(bytes),
            Format::Bmp => bmp::color_profile(bytes),
            Format::Heic | Format::Avif => heif::color_profile(bytes),
            Format::JpegXl => jxl::color_profile(bytes),
            Format::Pnm => None,
        };
        guarded(|| Ok(read())).ok().flatten()
    }

    /// The chunks in which a PNG without a profile describes its colours.
    pub fn png_color_chunks(&self) -> Vec<ColorChunk> {
        if self.format == Format::Png {
            png::color_chunks(&self.bytes)
        } else {
            Vec::new()
        }
    }

    /// That of the upright image, if the file tells it.
    pub fn resolution(&self) -> Option<Resolution> {
        let bytes = &self.bytes[..];
        let own = || match self.format {
            Format::Jpeg => jpeg::resolution(bytes),
            Format::Png => png::resolution(bytes),
            Format::Tiff => tiff::first_page(bytes).ok()?.resolution(),
            Format::Gif => gif::resolution(bytes),
            Format::Bmp => bmp::resolution(bytes),
            Format::Heic | Format::Avif => heif::resolution(bytes),
            Format::WebP | Format::JpegXl | Format::Pnm => None,
        };
        let in_exif = || Resolution::in_directory(Directory::first(&self.metadata().exif?)?);
        let stored = guarded(|| Ok(own().or_else(in_exif))).ok()??;
        Some(
            stored
                .turned(self.header.orientation)
                .turned(self.header.decoder_turn),
        )
    }

    /// Whether [`StoredImage::decode`] may give something else than what the image looks like.
    pub fn needs_decoding_for_copy(&self) -> bool {
        let has_inks = || {
            self.color_profile()
                .is_some_and(|profile| inks::is_for_inks(&profile))
        };
        self.header.alpha_bytes_per_pixel.is_some() || has_inks()
    }

    /// The upright image as it looks: with its transparency, and with inks converted to sRGB by their profile.
    ///
    /// In a file with transparency, what is missing or garbled is transparent.
    pub fn decode_for_copy(&self) -> Result<Raster, ReadError> {
        let decode = || {
            let decoded = self.decode_as_stored(self.header.size, Purpose::Copy)?;
            self.note(decoded.flaw);
            let is_blank = decoded
                .alpha
                .as_ref()
                .is_some_and(|alpha| alpha.iter().all(|&opacity| opacity == 0));
            if is_blank && decoded.flaw.is_some() {
                return Err(LOST_ALPHA.into());
            }
            decoded.into_upright(self.header.orientation)
        };
        guarded(decode).map_err(|cause| self.undecodable(cause))
    }
}
