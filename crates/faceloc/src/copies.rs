//! Shrunk and turned copies of an image, and the way back from a face that was found in one.

use faceloc_tensor::{Pixels, Size};
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};

use crate::Error;
use crate::face::Detection;

/// Rows that are turned together, so that each line of the cache is written whole.
const TURNED_ROWS: usize = 32;

/// Packed red, green and blue.
pub struct Copy {
    bytes: Vec<u8>,
    size: Size,
}

impl Copy {
    fn black(size: Size) -> Result<Self, Error> {
        let bytes = bytemuck::allocation::try_zeroed_vec(3 * size.area())
            .map_err(|()| Error::no_memory_for(size))?;
        Ok(Self { bytes, size })
    }

    pub fn of(pixels: Pixels<'_>) -> Result<Self, Error> {
        let mut copy = Self::black(pixels.size())?;
        copy.bytes
            .chunks_mut(3 * pixels.size().width)
            .enumerate()
            .for_each(|(y, row)| pixels.copy_rgb_row(y, row));
        Ok(copy)
    }

    /// About as blurred as that level of a full pyramid would be.
    pub fn shrunk(pixels: Pixels<'_>, size: Size) -> Result<Self, Error> {
        let Some(bytes) = pixels.as_packed_rgb() else {
            return Self::shrunk(Self::of(pixels)?.pixels(), size);
        };
        let from = pixels.size();
        let mut small = Self::black(size)?;
        // The resizer cannot fail gracefully, so the image between its two passes is tried first.
        std::hint::black_box(Self::black(Size::new(from.width, size.height))?);

        let failed = |error: &dyn std::error::Error| {
            Error::InvalidInput(format!("the image cannot be shrunk: {error}"))
        };
        let source =
            TypedImageRef::<U8x3>::from_buffer(from.width as u32, from.height as u32, bytes);
        let dest = TypedImage::<U8x3>::from_buffer(
            size.width as u32,
            size.height as u32,
            &mut small.bytes,
        );
        let source = source.map_err(|error| failed(&error))?;
        let mut dest = dest.map_err(|error| failed(&error))?;
        let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Gaussian));
        Resizer::new()
            .resize_typed(&source, &mut dest, &options)
            .map_err(|error| failed(&error))?;
        Ok(small)
    }

    /// A quarter turn clockwise.
    pub fn turned(&self) -> Result<Self, Error> {
        let Size { width, height } = self.size;
        let mut turned = Self::black(Size::new(height, width))?;
        let from = self.bytes.as_chunks::<3>().0;
        let to = turned.bytes.as_chunks_mut::<3>().0;
        for first in (0..height).step_by(TURNED_ROWS) {
            for x in 0..width {
                for y in first..height.min(first + TURNED_ROWS) {
                    to[x * height + height - 1 - y] = from[y * width + x];
                }
            }
        }
        Ok(turned)
    }

    pub fn pixels(&self) -> Pixels<'_> {
        Pixels::rgb(&self.bytes, self.size).expect("the bytes were made for this size")
    }
}

/// A face in a shrunk image of size `small`, in the pixels of the `original`.
pub fn enlarge(found: Detection, small: Size, original: Size) -> Detection {
    let across = original.width as f64 / small.width as f64;
    let down = original.height as f64 / small.height as f64;
    found.moved(|[x, y]| [x * across, y * down])
}

/// A face in an image that was turned clockwise `quarters` times, in the pixels of the `upright` one.
pub fn turn_back(found: Detection, quarters: u8, upright: Size) -> Detection {
    let width = upright.width as f64;
    let height = upright.height as f64;
    Detection {
        quarter_turns: quarters,
        ..found
    }
    .moved(|[x, y]| match quarters {
        1 => [y, height - x],
        2 => [width - x, height - y],
        3 => [width - y, x],
        _ => [x, y],
    })
}
