//! Tells what a file is from its first bytes.

use std::fmt;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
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

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WebP => f.write_str("WebP"),
            Self::JpegXl => f.write_str("JPEG XL"),
            other => f.write_str(&format!("{other:?}").to_uppercase()),
        }
    }
}

pub const RAW: &str = "camera RAW";

const RAW_ENDINGS: &str = "3fr arw cr2 cr3 crw dcr dng erf iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf srw x3f";
const OTHER_ENDINGS: &str = "jpg jpeg jpe jfif mpo png apng tif tiff webp bmp dib gif heic heif hif jxl pbm pgm ppm pnm pam \
                             avif avifs jp2 j2k psd tga exr ico qoi";

fn ends_in(path: &Path, endings: &str) -> bool {
    path.extension().is_some_and(|ending| {
        endings
            .split(' ')
            .any(|known| ending.eq_ignore_ascii_case(known))
    })
}

/// In lower case, also those of kinds that are not read.
pub fn image_endings() -> impl Iterator<Item = &'static str> {
    OTHER_ENDINGS.split(' ').chain(raw_endings())
}

/// Those of cameras' RAW files.
pub fn raw_endings() -> impl Iterator<Item = &'static str> {
    RAW_ENDINGS.split(' ')
}

/// Whether a file's name says that it is an image, of a kind that is read or not.
pub fn has_image_ending(path: &Path) -> bool {
    ends_in(path, OTHER_ENDINGS) || ends_in(path, RAW_ENDINGS)
}

/// Whether a file's first 64 bytes say that it is an image, of a kind that is read or not.
pub fn starts_like_an_image(head: &[u8]) -> bool {
    recognize(head).is_some()
}

/// The format, or the name of one that is not read.
fn recognize(bytes: &[u8]) -> Option<Result<Format, &'static str>> {
    let at = |offset: usize, text: &[u8]| {
        bytes
            .get(offset..)
            .is_some_and(|rest| rest.starts_with(text))
    };
    let any = |texts: &[&[u8]]| texts.iter().any(|text| at(0, text));
    let brands = match bytes {
        [0, 0, 0, len, b'f', b't', b'y', b'p', rest @ ..] => {
            &rest[..usize::from(*len).saturating_sub(8).min(rest.len())]
        }
        _ => &[],
    };
    let brand = |names: &[&[u8; 4]]| {
        brands
            .as_chunks()
            .0
            .iter()
            .any(|brand| names.contains(&brand))
    };
    Some(match bytes {
        [0xff, 0xd8, 0xff, ..] => Ok(Format::Jpeg),
        _ if at(0, b"\x89PNG") => Ok(Format::Png),
        _ if any(&[
            b"FUJIFILM",
            b"IIRO",
            b"IIRS",
            b"MMOR",
            b"IIU\0",
            b"\0MRM",
            b"FOVb",
        ]) || brand(&[b"crx "]) =>
        {
            Err(RAW)
        }
        _ if at(0, b"II") && (at(8, b"CR\x02") || at(6, b"HEAPCCDR")) => Err(RAW),
        _ if any(&[b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"]) => Ok(Format::Tiff),
        _ if at(0, b"RIFF") && at(8, b"WEBP") => Ok(Format::WebP),
        _ if at(0, b"BM") && at(15, b"\0\0\0") => Ok(Format::Bmp),
        _ if any(&[b"GIF87a", b"GIF89a"]) => Ok(Format::Gif),
        _ if brand(&[b"avif", b"avis"]) => Ok(Format::Avif),
        _ if brand(&[b"heic", b"heix", b"heim", b"heis", b"mif1"]) => Ok(Format::Heic),
        _ if any(&[b"\xff\x0a", b"\0\0\0\x0cJXL "]) => Ok(Format::JpegXl),
        [
            b'P',
            b'1'..=b'7',
            b'\n' | b'\r' | b' ',
            b'#' | b'\n' | b'W' | b'0'..=b'9',
            ..,
        ] => Ok(Format::Pnm),
        _ if any(&[b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51"]) => Err("JPEG 2000"),
        _ if at(0, b"8BPS") => Err("Photoshop"),
        _ if at(0, b"\x76\x2f\x31\x01") => Err("OpenEXR"),
        _ if at(0, b"qoif") => Err("QOI"),
        _ => return None,
    })
}

pub fn unsupported(name: &str) -> String {
    format!("{name} files are not supported; convert it to JPEG or PNG")
}

impl Format {
    pub fn of(bytes: &[u8], path: &Path) -> Result<Self, String> {
        match recognize(bytes) {
            _ if bytes.is_empty() => Err("the file is empty".into()),
            // Most RAW files are TIFFs whose first image is a thumbnail, which would pass for the photo.
            Some(Ok(Self::Tiff)) | None if ends_in(path, RAW_ENDINGS) => Err(unsupported(RAW)),
            Some(format) => format.map_err(unsupported),
            None => Err("this is not an image in a format that faceloc reads".into()),
        }
    }
}
