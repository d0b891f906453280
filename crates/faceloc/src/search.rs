//! At which scales and angles an image is searched.

use faceloc_tensor::{Pixels, Size};
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::RgbImage;

use crate::Error;
use crate::boxes::Detection;
use crate::dat::Mmod;

/// How to search an image. A plain number converts to [`Search::upsample`].
///
/// ```
/// let scans = faceloc::Search::min_face(200).rotations(true);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Search {
    upsample: u32,
    min_face: Option<u32>,
    pub(crate) rotations: bool,
}

impl Search {
    /// Doubles the image this many times first, as dlib does. With 0, faces from about 80 pixels up are found.
    pub fn upsample(times: u32) -> Self {
        Self { upsample: times, ..Self::default() }
    }

    /// Picks the scale for faces this many pixels across and larger. Below 80 the image is upsampled. From 96 on it is
    /// shrunk, which is faster, and the boxes are then close to dlib's and no longer the same.
    pub fn min_face(pixels: u32) -> Self {
        Self { min_face: Some(pixels.max(1)), ..Self::default() }
    }

    /// Also tries the three quarter turns, for scans that lie on their side. It takes four times as long.
    #[must_use]
    pub fn rotations(self, rotations: bool) -> Self {
        Self { rotations, ..self }
    }

    /// The size that an image is shrunk to, and how often it is then upsampled.
    pub(crate) fn scale(self, model: &Mmod, image: Size) -> (Size, usize) {
        let Some(face) = self.min_face else { return (image, self.upsample as usize) };
        let window = model.windows.iter().map(|window| window.size.width.min(window.size.height)).min().unwrap_or(1);
        let factor = f64::from(face) / window as f64;
        if factor < 1.0 {
            return (image, (-factor.log2()).ceil() as usize);
        }
        // Shrinking by whole levels keeps the sizes of box that a full search gives.
        let ratio = model.pyramid.steps as f64 / (model.pyramid.steps as f64 - 1.0);
        let shrink = |side: usize| {
            (0..(factor.log(ratio) + 1e-9) as u32).fold(side, |side, _| (side as f64 / ratio + 1e-9) as usize)
        };
        (Size::new(shrink(image.width), shrink(image.height)), 0)
    }
}

impl From<u32> for Search {
    fn from(upsample: u32) -> Self {
        Self::upsample(upsample)
    }
}

/// A packed copy.
pub fn to_rgb(pixels: Pixels<'_>) -> RgbImage {
    let size = pixels.size();
    let mut image = RgbImage::new(size.width as u32, size.height as u32);
    image.chunks_mut(3 * size.width).enumerate().for_each(|(y, row)| pixels.copy_rgb_row(y, row));
    image
}

/// A smaller copy, about as blurred as that level of a full pyramid would be.
pub fn shrink(pixels: Pixels<'_>, size: Size) -> Result<RgbImage, Error> {
    let (copy, mut small) = (to_rgb(pixels), RgbImage::new(size.width as u32, size.height as u32));
    let failed = |error: &dyn std::error::Error| Error::InvalidInput(format!("the image cannot be shrunk: {error}"));
    let source =
        TypedImageRef::<U8x3>::from_buffer(copy.width(), copy.height(), &copy).map_err(|error| failed(&error))?;
    let mut dest = TypedImage::<U8x3>::from_buffer(size.width as u32, size.height as u32, &mut small)
        .map_err(|error| failed(&error))?;
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Gaussian));
    Resizer::new().resize_typed(&source, &mut dest, &options).map_err(|error| failed(&error))?;
    Ok(small)
}

/// A box in a shrunk image of size `small`, in the pixels of the `original`.
pub fn enlarge(found: Detection, small: Size, original: Size) -> Detection {
    let factors = [original.width as f64 / small.width as f64, original.height as f64 / small.height as f64];
    found.map(|edges| std::array::from_fn(|n| (edges[n] + 0.5) * factors[n % 2] - 0.5))
}

/// A box in an image that was turned clockwise `quarters` times, in the pixels of the `upright` one.
pub fn turn_back(found: Detection, quarters: usize, upright: Size) -> Detection {
    let (last_x, last_y) = (upright.width as f64 - 1.0, upright.height as f64 - 1.0);
    found.map(|[left, top, right, bottom]| match quarters {
        1 => [top, last_y - right, bottom, last_y - left],
        2 => [last_x - right, last_y - bottom, last_x - left, last_y - top],
        3 => [last_x - bottom, left, last_x - top, right],
        _ => [left, top, right, bottom],
    })
}
