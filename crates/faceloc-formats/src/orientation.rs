//! Which way up an image is stored, and turning it upright.

use faceloc_tensor::Size;
use image::metadata::Orientation;
use image::{Pixel, imageops};
use memchr::memmem;

use crate::error::Cause;
use crate::ifd::Directory;
use crate::memory;
use crate::metadata::EXIF_PREFIX;
use crate::pixels::{self, Image};

const ORIENTATION_TAG: u16 = 274;
const XMP_NAME: &[u8] = b"tiff:Orientation";

/// The orientation in a file's EXIF block or, if that has none, in its XMP.
pub fn find(exif: Option<&[u8]>, xmp: Option<&[u8]>) -> Orientation {
    let in_exif = exif.and_then(in_exif);
    from_number(in_exif.or_else(|| in_xmp(xmp?)))
}

/// The orientation of this EXIF number. A missing or unknown number means upright.
pub fn from_number(number: Option<usize>) -> Orientation {
    let known = number.and_then(|number| Orientation::from_exif(number.try_into().ok()?));
    known.unwrap_or(Orientation::NoTransforms)
}

fn in_exif(block: &[u8]) -> Option<usize> {
    let exif = block.strip_prefix(EXIF_PREFIX).unwrap_or(block);
    in_directory(Directory::first(exif)?)
}

/// The orientation's number in a TIFF's or an EXIF block's directory.
pub fn in_directory(directory: Directory<'_>) -> Option<usize> {
    directory.get(ORIENTATION_TAG)
}

/// The orientation's number in an XMP packet.
///
/// Like Pillow, this looks for the name and does not parse the XML, so damaged XML does no harm.
pub fn in_xmp(xmp: &[u8]) -> Option<usize> {
    memmem::find_iter(xmp, XMP_NAME).find_map(|at| digit_after_name(&xmp[at + XMP_NAME.len()..]))
}

/// The first digit in the value of an element or an attribute, from the text after its name.
fn digit_after_name(rest: &[u8]) -> Option<usize> {
    let value = match rest.trim_ascii_start() {
        [b'>', value @ ..] => value,
        [b'=', quoted @ ..] => quoted.trim_ascii_start().get(1..)?,
        _ => return None,
    };
    let first = char::from(*value.trim_ascii_start().first()?);
    Some(first.to_digit(10)? as usize)
}

/// Whether the orientation has a quarter turn, which exchanges width and height.
pub fn swaps_sides(orientation: Orientation) -> bool {
    matches!(
        orientation,
        Orientation::Rotate90
            | Orientation::Rotate270
            | Orientation::Rotate90FlipH
            | Orientation::Rotate270FlipH
    )
}

/// The size of an image once it is turned, or turned back.
pub fn turned(size: Size, orientation: Orientation) -> Size {
    if swaps_sides(orientation) {
        Size::new(size.height, size.width)
    } else {
        size
    }
}

/// Turns an image upright. Only a quarter turn takes the memory of a second image.
pub fn apply<P: Pixel<Subpixel = u8> + 'static>(
    mut image: Image<P>,
    orientation: Orientation,
) -> Result<Image<P>, Cause> {
    if swaps_sides(orientation) {
        let _claim = memory::claim(image.len())?;
        let mut upright = pixels::black(turned(pixels::size_of(&image), orientation))?;
        if matches!(
            orientation,
            Orientation::Rotate90 | Orientation::Rotate90FlipH
        ) {
            imageops::rotate90_in(&image, &mut upright)?;
        } else {
            imageops::rotate270_in(&image, &mut upright)?;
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
