//! Which way up an image is stored, and turning it upright.

use faceloc_tensor::Size;
use image::metadata::Orientation;
use image::{ImageBuffer, Pixel, imageops};
use memchr::memmem;

use super::ifd::Directory;
use super::{Cause, memory, pixels};

const ORIENTATION_TAG: u16 = 274;

/// What a file's EXIF block says or, if that has no word on it, its XMP. The block may have JPEG's prefix.
pub fn find(exif: Option<&[u8]>, xmp: Option<&[u8]>) -> Orientation {
    let in_exif = exif.and_then(|exif| {
        in_directory(Directory::first(
            exif.strip_prefix(b"Exif\0\0").unwrap_or(exif),
        )?)
    });
    from_number(in_exif.or_else(|| in_xmp(xmp?)))
}

pub fn from_number(number: Option<usize>) -> Orientation {
    number
        .and_then(|number| Orientation::from_exif(number.try_into().ok()?))
        .unwrap_or(Orientation::NoTransforms)
}

pub fn in_directory(directory: Directory<'_>) -> Option<usize> {
    directory.get(ORIENTATION_TAG)
}

/// XMP has it as an attribute or as an element. Like Pillow, we look for the name, so damaged XML does no harm.
pub fn in_xmp(xmp: &[u8]) -> Option<usize> {
    const NAME: &[u8] = b"tiff:Orientation";
    memmem::find_iter(xmp, NAME).find_map(|at| {
        let value = match xmp[at + NAME.len()..].trim_ascii_start() {
            [b'>', value @ ..] => value,
            [b'=', quoted @ ..] => quoted.trim_ascii_start().get(1..)?,
            _ => return None,
        };
        Some(char::from(*value.trim_ascii_start().first()?).to_digit(10)? as usize)
    })
}

pub fn swaps_sides(orientation: Orientation) -> bool {
    orientation.to_exif() >= 5
}

pub fn turned(size: Size, orientation: Orientation) -> Size {
    if swaps_sides(orientation) {
        Size::new(size.height, size.width)
    } else {
        size
    }
}

/// Only a quarter turn takes a second image.
pub fn apply<P: Pixel<Subpixel = u8> + 'static>(
    mut image: ImageBuffer<P, Vec<u8>>,
    orientation: Orientation,
) -> Result<ImageBuffer<P, Vec<u8>>, Cause> {
    if swaps_sides(orientation) {
        let _claim = memory::claim(image.len())?;
        let mut upright = pixels::black(turned(pixels::size_of(&image), orientation))?;
        match orientation {
            Orientation::Rotate90 | Orientation::Rotate90FlipH => {
                imageops::rotate90_in(&image, &mut upright)?
            }
            _ => imageops::rotate270_in(&image, &mut upright)?,
        }
        image = upright;
    }
    match orientation {
        Orientation::Rotate180 => imageops::rotate180_in_place(&mut image),
        Orientation::FlipVertical => imageops::flip_vertical_in_place(&mut image),
        Orientation::FlipHorizontal | Orientation::Rotate90FlipH | Orientation::Rotate270FlipH => {
            imageops::flip_horizontal_in_place(&mut image);
        }
        Orientation::NoTransforms | Orientation::Rotate90 | Orientation::Rotate270 => {}
    }
    Ok(image)
}
