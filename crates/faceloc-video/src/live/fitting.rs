//! Makes a live frame ready to be searched. Only the frames that are searched pay for this.

use image::{RgbImage, imageops};

use crate::error::Result;
use crate::ffmpeg::{FrameLayout, SHAPE_TOLERANCE};
use crate::frame_image::FrameImage;
use crate::resize::resized;

/// Deinterlaces a frame, and scales it to the size in which the stream's `first` frame is shown. A
/// frame of another shape gets black bars. Only a frame that needs any of this becomes RGB.
pub fn fitted(image: FrameImage, layout: FrameLayout, first: FrameLayout) -> Result<FrameImage> {
    let [width, height] = first.shown_size();
    let widening = layout.shape() / first.shape();
    let has_same_shape = (widening - 1.0).abs() < SHAPE_TOLERANCE;
    if has_same_shape && !layout.is_interlaced && image.dimensions() == (width, height) {
        return Ok(image);
    }

    let mut frame = image.into_rgb()?;
    if layout.is_interlaced {
        keep_one_field(&mut frame, 3 * layout.width as usize);
    }
    if has_same_shape {
        return Ok(scaled_to(frame, width, height)?.into());
    }

    let shrunk = |side: u32, share: f64| ((f64::from(side) * share.min(1.0)).round() as u32).max(1);
    let inner_width = shrunk(width, widening);
    let inner_height = shrunk(height, widening.recip());
    let inner = scaled_to(frame, inner_width, inner_height)?;
    let left = (width - inner_width) / 2;
    let top = (height - inner_height) / 2;
    let mut with_bars = RgbImage::new(width, height);
    imageops::replace(&mut with_bars, &inner, left.into(), top.into());
    Ok(with_bars.into())
}

/// Replaces every other row by the mean of its neighbours. ffmpeg's own filters would hold each
/// frame back until the next has come.
fn keep_one_field(pixels: &mut [u8], row_bytes: usize) {
    let row_count = pixels.len() / row_bytes;
    for row in (1..row_count).step_by(2) {
        let start = row * row_bytes;
        let above = start - row_bytes;
        let is_last = row + 1 == row_count;
        let below = if is_last { above } else { start + row_bytes };
        for x in 0..row_bytes {
            pixels[start + x] = pixels[above + x].midpoint(pixels[below + x]);
        }
    }
}

fn scaled_to(frame: RgbImage, width: u32, height: u32) -> Result<RgbImage> {
    if frame.dimensions() == (width, height) {
        return Ok(frame);
    }
    Ok(resized(&frame, width, height)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(width: u32, height: u32) -> FrameLayout {
        FrameLayout {
            width,
            height,
            pixel_aspect: [1, 1],
            is_interlaced: false,
        }
    }

    #[test]
    fn a_narrower_frame_gets_bars_and_is_not_stretched() {
        let white = RgbImage::from_pixel(4, 4, [255; 3].into());
        let frame = fitted(white.into(), layout(4, 4), layout(4, 2)).unwrap();
        let frame = frame.into_rgb().unwrap();
        let reds: Vec<u8> = frame.pixels().map(|pixel| pixel[0]).collect();
        assert_eq!(reds, [0, 255, 255, 0, 0, 255, 255, 0]);
    }

    #[test]
    fn the_second_field_is_made_from_the_first() {
        let mut rows = [10, 99, 30, 99];
        keep_one_field(&mut rows, 1);
        assert_eq!(rows, [10, 20, 30, 30]);
    }
}
