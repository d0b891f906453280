//! The decoders, a folder for each format, and the table that leads from a format to its decoder.

mod depth;
mod gif;
#[cfg(any(feature = "avif", feature = "heic"))]
mod heif;
mod inks;
pub mod jpeg;
#[cfg(feature = "jxl")]
mod jxl;
mod named_colors;
mod plain;
mod png;
mod salvage;
#[cfg(feature = "tiff")]
pub mod tiff;
mod webp;

use crate::codec::Codec;
use crate::error::ReadErrorKind;
use crate::format::InputFormat;

/// The decoder of a format, unless the format's cargo feature is off.
pub fn codec_of(format: InputFormat) -> Result<&'static dyn Codec, ReadErrorKind> {
    /// The decoder if the feature is on, and otherwise the error that names the feature.
    macro_rules! optional {
        ($feature:literal, $codec:expr) => {{
            #[cfg(feature = $feature)]
            return Ok($codec);
            #[cfg(not(feature = $feature))]
            return Err(ReadErrorKind::LeftOut {
                format: format.name(),
                feature: $feature,
            });
        }};
    }

    match format {
        InputFormat::Bmp => Ok(&plain::Plain::Bmp),
        InputFormat::Gif => Ok(&gif::Gif),
        InputFormat::Jpeg => Ok(&jpeg::Jpeg),
        InputFormat::Png => Ok(&png::Png),
        InputFormat::Pnm => Ok(&plain::Plain::Pnm),
        InputFormat::WebP => Ok(&webp::WebP),
        InputFormat::Avif => optional!("avif", &heif::Heif),
        InputFormat::Heic => optional!("heic", &heif::Heif),
        InputFormat::JpegXl => optional!("jxl", &jxl::JpegXl),
        InputFormat::Tiff => optional!("tiff", &tiff::Tiff),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_has_a_decoder_or_an_error_that_names_its_feature() {
        for (format, feature, is_on) in [
            (InputFormat::Avif, "`avif`", cfg!(feature = "avif")),
            (InputFormat::Heic, "`heic`", cfg!(feature = "heic")),
            (InputFormat::JpegXl, "`jxl`", cfg!(feature = "jxl")),
            (InputFormat::Tiff, "`tiff`", cfg!(feature = "tiff")),
        ] {
            let message = codec_of(format).err().map(|error| error.to_string());
            assert_eq!(message.is_none(), is_on, "{format}");
            if let Some(message) = message {
                assert!(message.contains(format.name()), "{message}");
                assert!(message.contains(feature), "{message}");
            }
        }
    }
}
