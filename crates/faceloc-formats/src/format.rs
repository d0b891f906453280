//! Tells what a file is from its first bytes.

use std::fmt;
use std::path::Path;

use crate::endings::has_raw_ending;

/// What messages call the files that hold a sensor's own values.
pub const RAW: &str = "camera RAW";

/// The starts of the RAW files that have a signature of their own.
const RAW_SIGNATURES: &[&[u8]] = &[
    b"FUJIFILM",
    b"IIRO",
    b"IIRS",
    b"MMOR",
    b"IIU\0",
    b"\0MRM",
    b"FOVb",
];

/// A format that faceloc reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum InputFormat {
    Jpeg,
    Png,
    Tiff,
    WebP,
    Bmp,
    Gif,
    Heic,
    Avif,
    JpegXl,
    Pnm,
}

impl InputFormat {
    /// Tells the format of a file. The error says why it is none that faceloc reads.
    pub fn of(bytes: &[u8], path: &Path) -> Result<Self, String> {
        if bytes.is_empty() {
            return Err("the file is empty".into());
        }
        let head = Head(bytes);
        if head.is_raw() {
            return Err(unsupported(RAW));
        }
        if let Some(format) = head.format() {
            // Most RAW files are TIFFs that start with a thumbnail, which would pass for the photo.
            if format == Self::Tiff && has_raw_ending(path) {
                return Err(unsupported(RAW));
            }
            return Ok(format);
        }
        match head.unread_format() {
            Some(name) => Err(unsupported(name)),
            None if has_raw_ending(path) => Err(unsupported(RAW)),
            None => Err("this is not an image in a format that faceloc reads".into()),
        }
    }

    /// What messages call the format.
    pub fn name(self) -> &'static str {
        match self {
            Self::Jpeg => "JPEG",
            Self::Png => "PNG",
            Self::Tiff => "TIFF",
            Self::WebP => "WebP",
            Self::Bmp => "BMP",
            Self::Gif => "GIF",
            Self::Heic => "HEIC",
            Self::Avif => "AVIF",
            Self::JpegXl => "JPEG XL",
            Self::Pnm => "PNM",
        }
    }

    /// Whether the turn is a part of the image, so that viewers apply it whatever a sidecar says.
    pub fn has_built_in_turn(self) -> bool {
        matches!(self, Self::Heic | Self::Avif | Self::JpegXl)
    }
}

impl fmt::Display for InputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Whether a file's first 64 bytes say that it is an image, even of a kind that is not read.
pub fn starts_like_an_image(head: &[u8]) -> bool {
    let head = Head(head);
    head.is_raw() || head.format().is_some() || head.unread_format().is_some()
}

/// The message for a format that faceloc knows by this name, and does not read.
pub fn unsupported(name: &str) -> String {
    format!("{name} files are not supported; convert it to JPEG or PNG")
}

/// The first bytes of a file.
#[derive(Clone, Copy)]
struct Head<'a>(&'a [u8]);

impl Head<'_> {
    /// Some RAW files also start as a TIFF or a HEIC does, so this is asked first.
    fn is_raw(self) -> bool {
        let is_canons =
            self.has_at(0, b"II") && (self.has_at(8, b"CR\x02") || self.has_at(6, b"HEAPCCDR"));
        is_canons || self.starts_with_any(RAW_SIGNATURES) || self.has_any_brand(&[b"crx "])
    }

    fn format(self) -> Option<InputFormat> {
        let format = if self.has_at(0, b"\xff\xd8\xff") {
            InputFormat::Jpeg
        } else if self.has_at(0, b"\x89PNG") {
            InputFormat::Png
        } else if self.starts_with_any(&[b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"]) {
            InputFormat::Tiff
        } else if self.has_at(0, b"RIFF") && self.has_at(8, b"WEBP") {
            InputFormat::WebP
        } else if self.has_at(0, b"BM") && self.has_at(15, b"\0\0\0") {
            InputFormat::Bmp
        } else if self.starts_with_any(&[b"GIF87a", b"GIF89a"]) {
            InputFormat::Gif
        } else if self.has_any_brand(&[b"avif", b"avis"]) {
            InputFormat::Avif
        } else if self.has_any_brand(&[b"heic", b"heix", b"heim", b"heis", b"mif1"]) {
            InputFormat::Heic
        } else if self.starts_with_any(&[b"\xff\x0a", b"\0\0\0\x0cJXL "]) {
            InputFormat::JpegXl
        } else if self.is_pnm() {
            InputFormat::Pnm
        } else {
            return None;
        };
        Some(format)
    }

    /// A PNM starts with its kind and white space, and goes on with a comment or with its width.
    fn is_pnm(self) -> bool {
        let &[b'P', b'1'..=b'7', space, next, ..] = self.0 else {
            return false;
        };
        matches!(space, b'\n' | b'\r' | b' ') && matches!(next, b'#' | b'\n' | b'W' | b'0'..=b'9')
    }

    /// The name of the file's format, if that is one that faceloc knows and does not read.
    fn unread_format(self) -> Option<&'static str> {
        const SIGNATURES: [(&[u8], &str); 5] = [
            (b"\0\0\0\x0cjP  ", "JPEG 2000"),
            (b"\xff\x4f\xff\x51", "JPEG 2000"),
            (b"8BPS", "Photoshop"),
            (b"\x76\x2f\x31\x01", "OpenEXR"),
            (b"qoif", "QOI"),
        ];
        let (_, name) = SIGNATURES
            .into_iter()
            .find(|(signature, _)| self.has_at(0, signature))?;
        Some(name)
    }

    fn has_at(self, offset: usize, text: &[u8]) -> bool {
        self.0
            .get(offset..)
            .is_some_and(|rest| rest.starts_with(text))
    }

    fn starts_with_any(self, texts: &[&[u8]]) -> bool {
        texts.iter().any(|text| self.0.starts_with(text))
    }

    /// Whether the file starts with an `ftyp` box that lists one of these brands.
    fn has_any_brand(self, names: &[&[u8; 4]]) -> bool {
        const BOX_HEADER_BYTES: usize = 8;
        let [0, 0, 0, box_len, b'f', b't', b'y', b'p', rest @ ..] = self.0 else {
            return false;
        };
        let len = usize::from(*box_len).saturating_sub(BOX_HEADER_BYTES);
        let (brands, _) = rest[..len.min(rest.len())].as_chunks();
        brands.iter().any(|brand| names.contains(&brand))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_contents_decide_and_not_the_name() {
        let format = InputFormat::of(b"\x89PNG\r\n", Path::new("a.jpg"));
        assert_eq!(format, Ok(InputFormat::Png));
        let format = InputFormat::of(b"\0\0\0\x14ftypmif1\0\0\0\0avif", Path::new("a.heic"));
        assert_eq!(format, Ok(InputFormat::Avif));
    }

    #[test]
    fn a_tiff_with_the_ending_of_a_raw_file_is_one() {
        let tiff = b"II*\0\x08\0\0\0";
        assert_eq!(
            InputFormat::of(tiff, Path::new("a.tif")),
            Ok(InputFormat::Tiff)
        );
        assert_eq!(
            InputFormat::of(tiff, Path::new("a.NEF")),
            Err(unsupported(RAW))
        );
    }
}
