//! Makes a live frame ready to be searched. Only the frames that are searched pay for this.

use anyhow::{Context, Result};
use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{ResizeOptions, Resizer};
use image::{RgbImage, imageops};

use super::layout::{Layout, SHAPE_SLACK};

/// `pixels` of packed red, green and blue in this `layout`, deinterlaced and in the size that the `first` frame is
/// shown in. A frame of another shape gets black bars.
pub fn fitted(mut pixels: Vec<u8>, layout: Layout, first: Layout) -> Result<RgbImage> {
    if layout.is_interlaced {
        keep_one_field(&mut pixels, 3 * layout.width as usize);
    }
    let frame = RgbImage::from_raw(layout.width, layout.height, pixels)
        .context("a frame is smaller than it says")?;
    let [width, height] = first.shown_size();
    let widening = layout.shape() / first.shape();
    let shrunk = |side: u32, share: f64| ((f64::from(side) * share).round() as u32).max(1);
    if (widening - 1.0).abs() < SHAPE_SLACK {
        return resized(frame, width, height);
    }
    let inner = resized(
        frame,
        shrunk(width, widening.min(1.0)),
        shrunk(height, widening.recip().min(1.0)),
    )?;
    let left = (width - inner.width()) / 2;
    let top = (height - inner.height()) / 2;
    let mut whole = RgbImage::new(width, height);
    imageops::replace(&mut whole, &inner, left.into(), top.into());
    Ok(whole)
}

/// Replaces every other row by the mean of its neighbours. ffmpeg's own filters would hold each frame back until the
/// next has come.
fn keep_one_field(pixels: &mut [u8], row_bytes: usize) {
    let rows = pixels.len() / row_bytes;
    for row in (1..rows).step_by(2) {
        let above = (row - 1) * row_bytes;
        let below = if row + 1 < rows {
            (row + 1) * row_bytes
        } else {
            above
        };
        for x in 0..row_bytes {
            pixels[row * row_bytes + x] = pixels[above + x].midpoint(pixels[below + x]);
        }
    }
}

fn resized(frame: RgbImage, width: u32, height: u32) -> Result<RgbImage> {
    if frame.dimensions() == (width, height) {
        return Ok(frame);
    }
    let mut result = RgbImage::new(width, height);
    let from = TypedImageRef::<U8x3>::from_buffer(frame.width(), frame.height(), &frame)?;
    let mut to = TypedImage::<U8x3>::from_buffer(width, height, &mut result)?;
    Resizer::new().resize_typed(&from, &mut to, &ResizeOptions::new())?;
    Ok(result)
}
