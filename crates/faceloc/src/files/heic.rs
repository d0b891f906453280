//! HEIC. Its rotation, mirroring and crop are properties of the image, which the decoder applies; the format says to
//! ignore the EXIF orientation, which only repeats them.

use faceloc_tensor::Size;
use heifer::heifer_isobmff::{HeifFile, boxes::Property};
use image::RgbImage;
use image::metadata::Orientation;

use super::{Cause, Header};

pub fn header(bytes: &[u8]) -> Result<Header, Cause> {
    let file = HeifFile::parse(bytes)?;
    let (width, height) = file.image_size(file.primary_id)?.ok_or("it has no size")?;
    let coded = Size::new(width as usize, height as usize);
    let side = |(over, under): (u32, u32)| (f64::from(over) / f64::from(under.max(1))).round() as usize;
    let size = file.item_properties(file.primary_id)?.fold(coded, |size, property| match *property {
        Property::CleanAperture { width, height, .. } => {
            Size::new(side(width).min(size.width), side(height).min(size.height))
        }
        Property::Rotation(1 | 3) => Size::new(size.height, size.width),
        _ => size,
    });
    Ok(Header { size, orientation: Orientation::NoTransforms, warning: None })
}

pub fn decode(bytes: &[u8], size: Size) -> Result<RgbImage, Cause> {
    let image = heifer::decode_rgba8(
        bytes,
        &heifer::Options { max_threads: 1, max_pixels: 2 * size.area() as u64 + (1 << 22) },
    )?;
    super::rgb(Size::new(image.width as usize, image.height as usize), image.into_rgb8())
}
