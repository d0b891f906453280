//! Shrunk and turned copies of an image, and the way back from a face that was found in one.

use faceloc_cpu::RgbBuffer;
use faceloc_tensor::{Pixels, Size};
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};

use crate::detection::Detection;
use crate::error::Error;
use crate::sampling::{black, copy_of};

/// The rows that are turned together, so that each line of the cache is written whole.
const TURNED_ROWS: usize = 32;

/// A smaller copy of an image, about as blurred as that level of a full pyramid would be.
pub fn shrunk(image: Pixels<'_>, size: Size) -> Result<RgbBuffer, Error> {
    let Some(bytes) = image.as_packed_rgb() else {
        return shrunk(copy_of(image)?.pixels(), size);
    };
    let mut small = black(size)?;
    // The resizer ends the process if it is refused the image between its two passes, so that much
    // memory is tried first.
    std::hint::black_box(black(Size::new(image.size().width, size.height))?);
    resize(bytes, image.size(), small.bytes_mut(), size)
        .map_err(|error| Error::InvalidInput(format!("the image cannot be shrunk: {error}")))?;
    Ok(small)
}

fn resize(
    from: &[u8],
    from_size: Size,
    to: &mut [u8],
    to_size: Size,
) -> Result<(), Box<dyn std::error::Error>> {
    let source =
        TypedImageRef::<U8x3>::from_buffer(from_size.width as u32, from_size.height as u32, from)?;
    let mut result =
        TypedImage::<U8x3>::from_buffer(to_size.width as u32, to_size.height as u32, to)?;
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Gaussian));
    Ok(Resizer::new().resize_typed(&source, &mut result, &options)?)
}

/// A copy of an image that is turned clockwise by a quarter.
pub fn turned(image: Pixels<'_>) -> Result<RgbBuffer, Error> {
    let Some(bytes) = image.as_packed_rgb() else {
        return turned(copy_of(image)?.pixels());
    };
    let Size { width, height } = image.size();
    let mut copy = black(Size::new(height, width))?;
    let (from, _) = bytes.as_chunks::<3>();
    let (to, _) = copy.bytes_mut().as_chunks_mut::<3>();
    for first_row in (0..height).step_by(TURNED_ROWS) {
        for x in 0..width {
            for y in first_row..height.min(first_row + TURNED_ROWS) {
                to[x * height + height - 1 - y] = from[y * width + x];
            }
        }
    }
    Ok(copy)
}

/// A face that was found in a shrunk image of size `small`, in the pixels of the `original`.
pub fn enlarge(found: Detection, small: Size, original: Size) -> Detection {
    let across = original.width as f64 / small.width as f64;
    let down = original.height as f64 / small.height as f64;
    found.moved(|[x, y]| [x * across, y * down])
}

/// A face that was found in an image after some clockwise `quarter_turns`, in the pixels of the
/// image before them, whose size is `unturned`.
pub fn turn_back(found: Detection, quarter_turns: u8, unturned: Size) -> Detection {
    let width = unturned.width as f64;
    let height = unturned.height as f64;
    let marked = Detection {
        quarter_turns,
        ..found
    };
    marked.moved(|[x, y]| match quarter_turns {
        1 => [y, height - x],
        2 => [width - x, height - y],
        3 => [width - y, x],
        _ => [x, y],
    })
}
