//! Makes the chip or the canvas of a [`Cut`] on the host. A device makes the same bytes.
//!
//! | Module | Job |
//! |---|---|
//! | `warp` | Samples the chip of SFace and ArcFace |
//! | `halve`, `bilinear` | Shrink and then sample the chip of dlib's encoder |
//! | `resize` | Draws an image on one of SCRFD's canvases |

mod bilinear;
mod buffer;
mod halve;
#[cfg(all(test, feature = "wgpu"))]
mod on_gpu_tests;
pub mod resize;
mod warp;

pub use buffer::{black, copy_of, download, into_image, rows_mut};
use faceloc_cpu::RgbBuffer;
use faceloc_tensor::{Cut, Halved, Pixels, Size, Warp};

use crate::error::Error;

/// The image of this `size` that a cut takes from `image`.
pub fn cut(image: Pixels<'_>, cut: &Cut, size: Size) -> Result<RgbBuffer, Error> {
    if matches!(cut, Cut::Warp(Warp::IDENTITY)) && image.size() == size {
        return copy_of(image);
    }
    let mut result = black(size)?;
    match cut {
        Cut::Warp(cut) => warp::fill(&mut result, image, cut),
        Cut::Halved(cut) if cut.window.size().area() == 0 => {}
        Cut::Halved(cut) => bilinear::fill(&mut result, &last_half(image, cut)?, cut),
        Cut::Resized(cut) => {
            let rows = result.bytes_mut().chunks_mut(3 * size.width);
            resize::draw(image, cut, 0, rows);
        }
    }
    Ok(result)
}

/// A cut's window after all its halvings.
fn last_half(image: Pixels<'_>, cut: &Halved) -> Result<RgbBuffer, Error> {
    let window = image.window(&cut.window);
    if cut.halvings == 0 {
        return copy_of(window);
    }
    // The first halving reads the image in place, which spares a copy at the full size.
    let mut half = halve::halve(window)?;
    for _ in 1..cut.halvings {
        half = halve::halve(half.pixels())?;
    }
    Ok(half)
}
