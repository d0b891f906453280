//! What a copy of an image, or a sidecar, needs beside the colours. The search uses none of it.

use image::metadata::Orientation;

use crate::contents::Contents;
use crate::decoded::Purpose;
use crate::error::{Cause, LOST_ALPHA, ReadError, guarded};
use crate::ifd::Directory;
use crate::metadata::{ColorChunk, Metadata};
use crate::raster::Raster;
use crate::resolution::Resolution;
use crate::stored::StoredImage;
use crate::{icc, pixels};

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
        default_on_panic(|| self.codec.metadata(&self.bytes).completed())
    }

    /// The ICC profile of the stored colours. If the file describes them in another way, a profile
    /// is made for it.
    pub fn color_profile(&self) -> Option<Vec<u8>> {
        default_on_panic(|| self.codec.color_profile(&self.bytes))
    }

    /// The chunks in which a PNG without a profile describes its colours.
    pub fn png_color_chunks(&self) -> Vec<ColorChunk> {
        self.codec.color_chunks(&self.bytes)
    }

    /// The resolution of the upright image, if the file tells it.
    pub fn resolution(&self) -> Option<Resolution> {
        let stored = default_on_panic(|| {
            let own = self.codec.resolution(&self.bytes);
            own.or_else(|| self.resolution_in_exif())
        })?;
        Some(
            stored
                .turned(self.header.orientation)
                .turned(self.header.decoder_turn),
        )
    }

    fn resolution_in_exif(&self) -> Option<Resolution> {
        let exif = self.metadata().exif?;
        Resolution::in_directory(Directory::first(&exif)?)
    }

    /// Whether [`Self::decode`] may give something other than what the image looks like.
    pub fn needs_decoding_for_copy(&self) -> bool {
        let may_have_alpha = self.header.alpha_bytes_per_pixel.is_some();
        may_have_alpha
            || self
                .color_profile()
                .as_deref()
                .is_some_and(icc::is_for_inks)
    }

    /// Decodes the upright image as it looks: with its transparency, and with inks converted to
    /// sRGB by their profile.
    ///
    /// In a file with transparency, whatever is missing or garbled becomes transparent.
    pub fn decode_for_copy(&self) -> Result<Raster, ReadError> {
        guarded(|| self.raster()).map_err(|cause| self.undecodable(cause))
    }

    fn raster(&self) -> Result<Raster, Cause> {
        let decoded = self.decode_as_stored(self.header.size, Purpose::Copy)?;
        self.note(decoded.flaw);
        let is_blank = decoded.alpha.as_deref().is_some_and(pixels::is_transparent);
        if is_blank && decoded.flaw.is_some() {
            return Err(LOST_ALPHA.into());
        }
        decoded.into_upright(self.header.orientation)
    }
}

/// Runs a reader of metadata. If the file makes it panic, that metadata counts as missing.
fn default_on_panic<T: Default>(read: impl FnOnce() -> T) -> T {
    guarded(|| Ok(read())).unwrap_or_default()
}
