//! Makes the pixels of a crop or a thumbnail.

use std::io;

use faceloc_rows::BoxedError;
use fast_image_resize::images::{TypedCroppedImageMut, TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{ResizeOptions, Resizer};
use image::{GenericImage, RgbImage, imageops};

use super::framing::{Canvas, Framing, Span, Window};

/// A length is multiplied by this, since the scaler refuses one that rounding takes past the edge.
const JUST_UNDER_ONE: f64 = 1.0 - 1e-9;

/// Makes the picture that `framing` describes. What lies beyond the image is black.
pub fn cut(image: &RgbImage, framing: Framing) -> Result<RgbImage, BoxedError> {
    let Framing { window, canvas, .. } = framing;
    let across = Overlap::of(window.across, canvas.width, image.width());
    let down = Overlap::of(window.down, canvas.height, image.height());
    let mut picture = black(canvas.width, canvas.height)?;
    if across.is_unscaled() && down.is_unscaled() {
        copy_into(&mut picture, image, across, down)?;
    } else if across.count > 0 && down.count > 0 {
        scale_into(&mut picture, image, across, down)?;
    }
    turned(picture, framing.quarter_turns)
}

/// The square of an image that has this `middle` and this `length` of side, in a picture of so many
/// `pixels` each way. It is turned clockwise by `quarter_turns`.
pub fn square_around(
    image: &RgbImage,
    middle: [f64; 2],
    length: f64,
    pixels: u32,
    quarter_turns: u8,
) -> Result<RgbImage, BoxedError> {
    let [across, down] = middle.map(|middle| Span {
        start: middle - length / 2.0,
        length,
    });
    let canvas = Canvas {
        width: pixels,
        height: pixels,
    };
    let framing = Framing {
        window: Window { across, down },
        canvas,
        quarter_turns,
    };
    cut(image, framing)
}

/// Along one axis, the pixels of a picture that lie inside the image, and what they show of it.
#[derive(Clone, Copy)]
struct Overlap {
    /// The first of those pixels.
    first: u32,
    count: u32,
    shown: Span,
}

impl Overlap {
    fn of(window: Span, picture_side: u32, image_side: u32) -> Self {
        let picture_side = f64::from(picture_side);
        let image_side = f64::from(image_side);
        let scale = window.length / picture_side;
        let in_picture = |at: f64| {
            ((at - window.start) / scale)
                .round()
                .clamp(0.0, picture_side)
        };
        let in_image = |pixel: f64| (window.start + pixel * scale).clamp(0.0, image_side);

        let first = in_picture(0.0);
        let end = in_picture(image_side);
        Self {
            first: first as u32,
            count: (end - first) as u32,
            shown: Span {
                start: in_image(first),
                length: in_image(end) - in_image(first),
            },
        }
    }

    /// Whether there are such pixels, and each is exactly one of the image's.
    fn is_unscaled(self) -> bool {
        self.count > 0
            && self.shown.length == f64::from(self.count)
            && self.shown.start.fract() == 0.0
    }
}

fn copy_into(
    picture: &mut RgbImage,
    image: &RgbImage,
    across: Overlap,
    down: Overlap,
) -> Result<(), BoxedError> {
    let left = across.shown.start as u32;
    let top = down.shown.start as u32;
    let part = imageops::crop_imm(image, left, top, across.count, down.count);
    Ok(picture.copy_from(&*part, across.first, down.first)?)
}

fn scale_into(
    picture: &mut RgbImage,
    image: &RgbImage,
    across: Overlap,
    down: Overlap,
) -> Result<(), BoxedError> {
    // The scaler aborts the process if it cannot have the memory between its two passes, so ask for
    // that much first.
    let most_width = across.count.max(across.shown.length as u32);
    let most_height = down.count.max(down.shown.length as u32);
    std::hint::black_box(black(most_width, most_height)?);

    let source = TypedImageRef::<U8x3>::from_buffer(image.width(), image.height(), image)?;
    let whole = TypedImage::<U8x3>::from_buffer(picture.width(), picture.height(), picture)?;
    let mut target =
        TypedCroppedImageMut::new(whole, across.first, down.first, across.count, down.count)?;
    let options = ResizeOptions::new().crop(
        across.shown.start,
        down.shown.start,
        across.shown.length * JUST_UNDER_ONE,
        down.shown.length * JUST_UNDER_ONE,
    );
    Ok(Resizer::new().resize_typed(&source, &mut target, &options)?)
}

fn turned(mut picture: RgbImage, quarter_turns: u8) -> Result<RgbImage, BoxedError> {
    if quarter_turns >= 2 {
        imageops::rotate180_in_place(&mut picture);
    }
    if quarter_turns.is_multiple_of(2) {
        return Ok(picture);
    }
    let mut turned = black(picture.height(), picture.width())?;
    imageops::rotate90_in(&picture, &mut turned)?;
    Ok(turned)
}

/// A black image, or an error where there is no memory for it.
fn black(width: u32, height: u32) -> io::Result<RgbImage> {
    let bytes = bytemuck::allocation::try_zeroed_vec(3 * width as usize * height as usize).ok();
    let image = bytes.and_then(|bytes| RgbImage::from_raw(width, height, bytes));
    image.ok_or_else(|| io::ErrorKind::OutOfMemory.into())
}

#[cfg(test)]
mod tests {
    use image::Rgb;

    use super::*;

    #[test]
    fn what_lies_beyond_the_image_is_black_and_the_picture_is_turned() {
        let span = |start, length| Span { start, length };
        let framing = Framing {
            window: Window {
                across: span(-1.0, 2.0),
                down: span(0.0, 1.0),
            },
            canvas: Canvas {
                width: 2,
                height: 1,
            },
            quarter_turns: 1,
        };
        let picture = cut(&RgbImage::from_pixel(4, 4, Rgb([9; 3])), framing).unwrap();
        assert_eq!(picture.dimensions(), (1, 2));
        assert_eq!(picture.into_raw(), [0, 0, 0, 9, 9, 9]);
    }
}
